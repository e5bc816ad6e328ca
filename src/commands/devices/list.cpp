#include "commands/devices/views.hpp"
#include "support/strings.hpp"

namespace cudactl::devices {
namespace {

/// As much as tells GPUs apart, and as --device and CUDA_VISIBLE_DEVICES need.
constexpr std::size_t uuid_prefix = std::string_view{"GPU-01234567"}.size();
/// What the other columns leave of 100.
constexpr std::size_t longest_name = 44;

Cell shortened(const Value& value, std::size_t length) {
  return value.is_null() ? Cell{value} : Cell{value, value.text().substr(0, length)};
}

std::vector<Cell> row_of(const Value& gpu, const Value& smi_index, const Value& memory) {
  const auto bytes = memory.integer();
  return {gpu["ordinal"],
          smi_index,
          shortened(gpu["uuid"], uuid_prefix),
          gpu["pciBusId"],
          shortened(gpu["name"], longest_name),
          gpu["computeCapability"],
          bytes ? Cell{memory, human_bytes(*bytes)} : Cell{nullptr},
          gpu["reason"]};
}

}  // namespace

void show_list(const Value& inventory, Report& report) {
  Table table{.columns{{"ordinal", "CUDA"},
                       {"nvidiaSmiIndex", "SMI"},
                       {"uuid", "UUID"},
                       {"pciBusId", "PCI address"},
                       {"name", "Name"},
                       {"computeCapability", "CC"},
                       {"memoryBytes", "Memory"},
                       {"hiddenReason", ""}}};
  for (const Value& gpu : inventory["devices"].items()) {
    const Value& state = gpu["state"];
    const bool has_cuda = gpu["properties"].is_object();
    const Value& memory =
        has_cuda ? gpu["properties"]["totalGlobalMem"] : state["memoryTotalBytes"];
    table.rows.push_back(row_of(gpu, state["nvidiaSmiIndex"], memory));
    if (has_cuda) continue;
    for (Value instance : state["migInstances"].items()) {
      if (!instance.is_object()) continue;
      for (const auto* key : {"pciBusId", "computeCapability"}) instance.set(key, gpu[key]);
      table.rows.push_back(row_of(instance, state["nvidiaSmiIndex"], instance["memoryTotalBytes"]));
    }
  }

  std::vector<std::pair<std::string, std::vector<std::string>>> hidden_by_reason;
  for (const Value& gpu : inventory["hidden"].items()) {
    table.rows.push_back(row_of(gpu, gpu["nvidiaSmiIndex"], gpu["memoryTotalBytes"]));
    const std::string reason = gpu["reason"].text();
    if (hidden_by_reason.empty() || hidden_by_reason.back().first != reason) {
      hidden_by_reason.push_back({reason, {}});
    }
    const std::string uuid = gpu["uuid"].text();
    hidden_by_reason.back().second.push_back(uuid.starts_with("MIG-")
                                                 ? uuid.substr(0, uuid_prefix)
                                                 : "SMI " + gpu["nvidiaSmiIndex"].text());
  }
  report.rows = table;
  report.add(std::move(table));
  for (const auto& [reason, gpus] : hidden_by_reason) {
    report.add(Paragraph{fmt::format("Hidden from CUDA: {}", join(gpus, ", ")),
                         Paragraph::Style::heading});
    report.add(Paragraph{reason});
  }
}

}  // namespace cudactl::devices
