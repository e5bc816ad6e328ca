#include <algorithm>

#include "commands/devices/views.hpp"
#include "cudactl/properties.hpp"
#include "support/strings.hpp"

namespace cudactl::devices {
namespace {

std::string summary_of(const Value& device) {
  const Value& properties = device["properties"];
  std::vector<std::string> facts{"compute capability " + device["computeCapability"].text()};
  if (const auto count = properties["multiProcessorCount"].integer()) {
    facts.push_back(count_of(*count, "SM"));
  }
  auto memory = properties["totalGlobalMem"].integer();
  if (!memory) memory = device["state"]["memoryTotalBytes"].integer();
  if (memory) facts.push_back(human_bytes(*memory));
  const std::string label = device["ordinal"].is_null()
                                ? "nvidia-smi GPU " + device["state"]["nvidiaSmiIndex"].text()
                                : "Device " + device["ordinal"].text();
  return fmt::format("{}: {} ({})", label, device["name"].text(), join(facts, ", "));
}

Cell cell_of(std::string_view key, const Value& value) {
  const auto mode = key == "computeMode" ? value.integer() : std::nullopt;
  if (!mode) return {value, value.text()};
  return {value, enumeration<CUcomputemode>().name(static_cast<int>(*mode), Spelling::runtime)};
}

/// In the order of the key table, whatever the order of a saved file.
Record record_of(const Value& device, Group group, std::string type_name, std::string heading) {
  Record record{"", std::move(type_name), std::move(heading)};
  for (const Key& key : keys()) {
    if (key.group != group || key.repeats_property) continue;
    record.fields.emplace_back(key.name, cell_of(key.name, device[name_of(group)][key.name]));
  }
  return record;
}

Table peer_matrix(const Value& inventory) {
  const Value::List& devices = inventory["devices"].items();
  Table matrix{.title = "Peer access:", .columns{{"", "from \\ to"}}};
  for (const Value& to : devices) matrix.columns.push_back({"", to["ordinal"].text()});
  for (const Value& from : devices) {
    auto& row = matrix.rows.emplace_back(devices.size() + 1, Cell{nullptr});
    row.front() = from["ordinal"];
    for (const Value& pair : inventory["peers"].items()) {
      if (pair["device"] != from["ordinal"]) continue;
      const auto to = std::ranges::find(devices, pair["peer"],
                                        [](const Value& each) -> auto& { return each["ordinal"]; });
      if (to == devices.end()) continue;
      row[1 + (to - devices.begin())] = pair["accessible"] == Value(true) ? "yes" : "no";
    }
  }
  return matrix;
}

Table flat_rows(const Value& inventory, bool all) {
  const Value::List& devices = inventory["devices"].items();
  const bool physical = !devices.empty() && devices.front()["properties"].is_null();
  Table table{.rows{devices.size(), std::vector<Cell>{}}};
  for (const Key& key : keys()) {
    const bool wanted = all || key.group == Group::top ||
                        key.group == (physical ? Group::state : Group::properties);
    if (!wanted || key.repeats_property) continue;
    table.columns.push_back({query_name(key)});
    for (std::size_t i = 0; i < devices.size(); ++i) {
      table.rows[i].emplace_back(Query{"", &key}.answer(inventory, devices[i]));
    }
  }
  return table;
}

}  // namespace

void show_details(const Value& inventory, bool all, Report& report) {
  for (const Value& device : inventory["devices"].items()) {
    report.add(Paragraph{summary_of(device), Paragraph::Style::heading});
    const bool has_cuda = device["properties"].is_object();
    if (has_cuda) {
      report.add(record_of(device, Group::properties, "cudaDeviceProp", "Device properties:"));
    }
    if (all && device["attributes"].is_object()) {
      report.add(record_of(device, Group::attributes, "CUdevice_attribute", "Other attributes:"));
    }
    if ((all || !has_cuda) && device["state"].is_object()) {
      report.add(record_of(device, Group::state, "DeviceState", "Live state:"));
    }
  }
  if (all && !inventory["devices"].items().empty()) {
    report.add(record_of(inventory, Group::driver, "Driver", "Driver:"));
    if (inventory["peers"].items().empty()) {
      report.add(Paragraph{"Peer access: no second CUDA device to reach."});
    } else {
      report.add(peer_matrix(inventory));
    }
  }
  report.rows = flat_rows(inventory, all);
}

void show_answers(const Value& inventory, std::span<const Query> queries, Report& report) {
  Table table{.key = "devices", .bare = true};
  for (const Query& query : queries) table.columns.push_back({query.typed});
  for (const Value& device : inventory["devices"].items()) {
    auto& row = table.rows.emplace_back();
    for (const Query& query : queries) {
      const Value answer = query.answer(inventory, device);
      row.emplace_back(answer, answer.text());
    }
  }
  report.rows = table;
  report.add(std::move(table));
}

void show_keys(Report& report) {
  Table table{
      "keys", "", {{"key", "Key"}, {"path", ""}, {"unit", ""}, {"meaning", "Meaning (unit)"}}};
  for (const Key& key : keys()) {
    const Cell meaning{key.meaning, fmt::format("{} ({})", key.meaning, key.unit)};
    table.rows.push_back({query_name(key), key.path(), key.unit, meaning});
  }
  report.rows = table;
  report.add(std::move(table));
}

}  // namespace cudactl::devices
