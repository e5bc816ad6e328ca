#include "commands/devices/smi_query.hpp"

#include <algorithm>

#include "catalog/shared_fixes.hpp"
#include "gpu/sources.hpp"
#include "host/device_files.hpp"
#include "runner/collect.hpp"
#include "runner/jobs.hpp"
#include "runner/listing.hpp"
#include "support/strings.hpp"
#include "support/usage_error.hpp"
#include "support/vectors.hpp"

namespace cudactl::devices {
namespace {

struct SmiRow {
  int smi_index = 0;
  std::vector<nvml::Reading<std::string>> values;  ///< None if the GPU cannot be reached.
  CUDACTL_MEMBERS(smi_index, values)
};

/// Asks the GPUs who they are only if it must, since any of them may hang.
std::vector<std::size_t> choose_gpus(const nvml::Api& api, unsigned count,
                                     const Selection& fallback, std::vector<std::string> typed) {
  const auto pick = [&](const std::vector<GpuId>& ids) {
    return (typed.empty() ? fallback : Selection{typed, "-i"}).pick(ids, Selection::Default::all);
  };
  std::vector<GpuId> ids;
  for (int index = 0; std::cmp_less(index, count); ++index) ids.push_back({.smi_index = index});
  try {
    return pick(ids);
  } catch (const UsageError&) {
    for (GpuId& id : ids) {
      const Gpu gpu = read_nvml_gpu(api, *id.smi_index, {nvml::Part::serial});
      id = gpu.id;
      if (const auto& serial = gpu.readings().serial.value) {
        std::ranges::replace(typed, *serial, std::to_string(*id.smi_index));
      }
    }
    return pick(ids);
  }
}

void send_rows(const Runner& runner, const SmiQuery& query, worker::Channel& channel) {
  const nvml::Api api{&channel};
  const unsigned count = api.nvmlDeviceGetCount_v2.read().value.value_or(0);
  if (count == 0) return;
  for (const std::size_t index : choose_gpus(api, count, runner.devices, query.ids)) {
    SmiRow row{static_cast<int>(index)};
    if (const auto handle =
            api.nvmlDeviceGetHandleByIndex_v2.read(static_cast<unsigned>(index)).value) {
      for (const nvml::SmiField* field : query.fields) {
        row.values.push_back(nvml::read_smi_field(*field, api, *handle, row.smi_index));
      }
    }
    channel.send(row);
  }
}

std::string header_line(const SmiQuery& query) {
  std::vector<std::string> names;
  for (const nvml::SmiField* field : query.fields) {
    names.push_back(field->unit.empty() ? std::string{field->name}
                                        : fmt::format("{} [{}]", field->name, field->unit));
  }
  return join(names, ", ");
}

std::string value_line(const SmiQuery& query, const SmiRow& row, Report& report) {
  std::vector<std::string> texts;
  for (auto field = query.fields.begin(); const auto& reading : row.values) {
    std::string& text = texts.emplace_back(reading.value ? *reading.value
                                                         : nvml::smi_placeholder(*reading.refusal));
    if (reading.value && query.units && !(*field)->unit.empty())
      text.append(" ").append((*field)->unit);
    if (reading.failed()) {
      report.add(warn("nvml.unavailable", "{} of GPU {} cannot be read: NVML error {}",
                      (*field)->name, row.smi_index, *reading.refusal));
    }
    ++field;
  }
  return join(texts, ", ");
}

bool is_lost(const SmiRow& row) {
  return contains(row.values, nvml::gpu_is_lost, &nvml::Reading<std::string>::refusal);
}

bool is_missing(const SmiRow& row) { return row.values.empty() || is_lost(row); }

/// Looks for the cause only where something is missing, since that starts NVML again.
void explain_gaps(const Runner& runner, const SmiQuery& query, const worker::Outcome& outcome,
                  Report& report) {
  if (const auto failure = failure_in(outcome)) {
    report.add(find_cause(runner, {.failure = failure}, {.nvml{.failure = failure}}));
    return;
  }
  const auto rows = outcome.all<SmiRow>();
  const bool wants_all = query.ids.empty() && !runner.devices.narrows();
  const bool incomplete = rows.empty() || std::ranges::any_of(rows, is_missing);
  if (!incomplete && (!wants_all || rows.size() >= host::gpu_files().size())) return;
  const auto causes = list_physical_gpus(runner, {}).findings;
  report.findings.insert(report.findings.begin(), causes.begin(), causes.end());
  if (report.count(Status::fail) > 0) return;
  if (const auto lost = std::ranges::find_if(rows, is_lost); lost != rows.end()) {
    report.add(fail("hardware.lost", "NVML says that nvidia-smi's GPU {} is lost", lost->smi_index)
                   .with_fix({}, fix::find_cause, {"cudactl doctor"}));
  } else if (incomplete) {
    report.add(fail("nvml.unavailable", "NVML did not answer for every GPU that was asked about"));
  }
}

}  // namespace

std::vector<std::string> smi_field_names() {
  std::vector<std::string> names;
  for (const nvml::SmiField& field : nvml::smi_fields()) names.emplace_back(field.name);
  return names;
}

SmiQuery parse_smi_query(const std::vector<std::string>& fields,
                         const std::vector<std::string>& format) {
  SmiQuery query;
  std::vector<std::string> unknown;
  for (const std::string& name : fields) {
    if (query.fields.emplace_back(nvml::find_smi_field(name)) != nullptr) continue;
    const auto guess = closest(name, smi_field_names());
    unknown.push_back(guess ? fmt::format("'{}' (did you mean '{}'?)", name, *guess)
                            : fmt::format("'{}'", name));
  }
  if (!unknown.empty()) {
    throw UsageError{
        "--query-gpu: no field {}. Not all of nvidia-smi's are here; 'cudactl devices --query-gpu "
        "help' lists those that are",
        join(unknown, ", ")};
  }
  for (const std::string& word : format) {
    query.header &= word != "noheader";
    query.units &= word != "nounits";
    if (word != "csv" && word != "noheader" && word != "nounits") {
      throw UsageError{"--format: with --query-gpu it takes csv, noheader and nounits, not '{}'",
                       word};
    }
  }
  return query;
}

Report answer_smi_query(const Runner& runner, const SmiQuery& query) {
  const auto outcome = runner.workers.run([&](worker::Channel& channel) {
    try {
      send_rows(runner, query, channel);
    } catch (const nvml::Error&) {
      return;  // With no rows, the cause is looked for.
    }
  });
  Report report{.findings_are_errors = true};
  std::vector<std::string> lines;
  for (const SmiRow& row : outcome.all<SmiRow>()) {
    if (!row.values.empty()) lines.push_back(value_line(query, row, report));
  }
  if (!lines.empty() && query.header) lines.insert(lines.begin(), header_line(query));
  if (!lines.empty()) report.add(Paragraph{join(lines, "\n"), Paragraph::Style::verbatim});
  explain_gaps(runner, query, outcome, report);
  return report;
}

}  // namespace cudactl::devices
