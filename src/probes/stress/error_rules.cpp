#include <algorithm>

#include "catalog/shared_fixes.hpp"
#include "diagnosis/evidence.hpp"
#include "diagnosis/fixes.hpp"
#include "diagnosis/xids.hpp"
#include "probes/stress/rules.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::stress {
namespace {

using Count = std::optional<std::uint64_t>;

struct Counter {
  const char* measurement;
  const char* family;
  const char* noun;
  Count (*read)(const nvml::GpuState&);
  /// A link may resend a packet now and then: this often, at the bit error rate that PCIe allows.
  double allowed_a_minute;
  Status status;
  const char* fix;
};

template <auto member>
Count nvlink_count(const nvml::GpuState& state) {
  return state.nvlink_errors.map(member).value;
}

constexpr const char* service_nvlinks = fix::of<fix::drain_and_reset, fix::service_links>;

constexpr Counter counters[]{
    {"errors.ecc-uncorrected", "ECC", "uncorrectable ECC error",
     [](const nvml::GpuState& state) { return state.ecc_uncorrected.value; }, 0, Status::fail,
     fix::for_faulty_gpu},
    {"errors.ecc-corrected", "ECC", "corrected ECC error",
     [](const nvml::GpuState& state) { return state.ecc_corrected.value; }, 0, Status::warn,
     "No data was lost. If every run has some, plan to replace the GPU."},
    {"errors.pcie-replays", "PCIe", "PCIe replay",
     [](const nvml::GpuState& state) { return state.pcie_replays.value; }, 31, Status::warn,
     fix::reseat_card},
    {"errors.nvlink-recovery", "NVLink", "NVLink recovery error",
     nvlink_count<&nvml::NvLinkErrors::recovery>, 0, Status::fail, service_nvlinks},
    {"errors.nvlink-replay", "NVLink", "NVLink replay", nvlink_count<&nvml::NvLinkErrors::replay>,
     31, Status::warn, service_nvlinks},
    {"errors.nvlink-crc", "NVLink", "NVLink CRC error", nvlink_count<&nvml::NvLinkErrors::crc>, 31,
     Status::warn, service_nvlinks},
};

/// A counter that has fallen was cleared meanwhile, so all that it holds is new.
Count growth_of(const Counter& counter, const GpuRun& run) {
  const Count before = counter.read(run.before);
  const Count after = counter.read(run.after);
  if (!before || !after) return std::nullopt;
  return *after >= *before ? *after - *before : *after;
}

/// Where only the missing text could tell that an Xid was harmless, the counters decide.
Finding evaluate_xid(const host::XidMessage& xid, const Gpu& gpu, std::string_view verb) {
  const diagnosis::XidClass what = diagnosis::classify(xid);
  const FindingMaker verdict = what.serious() && what.certain ? fail : warn;
  return diagnosis::with_xid(
      verdict("check.errors", "{} {} {} during the run: {}",
              xid.nvswitch ? "an NVSwitch" : gpu.id.label(), verb, xid.name(), what.clause()),
      xid, gpu);
}

/// A finding for each Xid that was logged during the run and that `is_about` picks.
std::vector<Finding> new_xids(const Interval& interval, const Gpu& gpu, auto is_about) {
  if (interval.log_before.error != 0) return {};
  double known_until = -1;
  for (const auto& record : interval.log_before.records) {
    known_until = std::max(known_until, record.last);
  }
  std::vector<Finding> findings;
  for (const host::LogRecord& record : interval.log_after.records) {
    const auto xid = host::parse_xid(record.text);
    if (record.last <= known_until || !xid || !is_about(*xid)) continue;
    findings.push_back(evaluate_xid(*xid, gpu, "logged")
                           .with_evidence(diagnosis::quote(record, interval.log_after)));
  }
  return findings;
}

/// Other MIG instances run programs that are not ours.
bool is_of_another_instance(const host::XidMessage& xid, const GpuRun& run) {
  return run.gpu.is_mig_instance() && diagnosis::classify(xid).fault == catalog::Fault::application;
}

/// A finding for each Xid that NVML announced and the kernel log does not show.
std::vector<Finding> announced_xids(const GpuRun& run, const Interval& interval) {
  std::vector<Finding> findings;
  for (const int number : run.xids.value.value_or(std::vector<int>{})) {
    const host::XidMessage xid{.number = number, .pci_bus_id = run.gpu.id.pci_bus_id};
    const bool logged = !new_xids(interval, run.gpu, [&](const host::XidMessage& other) {
                           return other.number == number && other.pci_bus_id == xid.pci_bus_id;
                         }).empty();
    if (logged || is_of_another_instance(xid, run)) continue;
    findings.push_back(evaluate_xid(xid, run.gpu, "had").with_evidence("NVML announced it"));
  }
  return findings;
}

Finding confirm_no_errors(const GpuRun& run, const Interval& interval) {
  std::vector<std::string> examined;
  std::vector<std::string> tolerated;
  for (const Counter& counter : counters) {
    const Count growth = growth_of(counter, run);
    if (growth) add_once(examined, std::string{counter.family});
    if (counter.read(run.before) && !growth) {
      return warn("check.errors", "NVML no longer counts the {}s of {}", counter.noun,
                  run.gpu.id.label())
          .with_fix(Owner::host, "See what state the run has left it in.", {"cudactl doctor"});
    }
    if (growth > 0U) tolerated.push_back(count_of(*growth, counter.noun));
  }
  const bool has_log = interval.log_before.error == 0 && interval.log_after.error == 0;
  if (has_log || run.xids.value) examined.emplace_back("Xids");
  if (examined.empty()) return skip("check.errors", "no counter and no kernel log can be read");
  return pass("check.errors", "nothing new in {}{}{}", join(examined, ", "),
              tolerated.empty() ? "" : ", but for " + join(tolerated, ", "),
              has_log ? "" : "; the kernel log is unreadable");
}

}  // namespace

nvml::Parts counter_parts() {
  using enum nvml::Part;
  return {ecc_errors, pcie_replays, nvlink_errors, throttle_times};
}

std::vector<Finding> evaluate_errors(const GpuRun& run, const Interval& interval) {
  const GpuId& gpu = run.gpu.id;
  std::vector<Finding> findings = new_xids(interval, run.gpu, [&](const host::XidMessage& xid) {
    return xid.pci_bus_id == gpu.pci_bus_id && !is_of_another_instance(xid, run);
  });
  std::ranges::move(announced_xids(run, interval), std::back_inserter(findings));
  // Waking a link up takes a few replays, however short the run.
  const double minutes = std::max(interval.length.count() / 60, 0.25);
  for (const Counter& counter : counters) {
    const std::uint64_t growth = growth_of(counter, run).value_or(0);
    if (static_cast<double>(growth) <= counter.allowed_a_minute * minutes) continue;
    findings.push_back(FindingMaker{counter.status}("check.errors", "{} had {} during the run",
                                                    gpu.label(), count_of(growth, counter.noun))
                           .with_fix(Owner::host, counter.fix));
  }
  const auto& links_before = run.before.nvlinks.value;
  const auto& links_after = run.after.nvlinks.value;
  if (links_before && links_after && links_after->down.size() > links_before->down.size()) {
    findings.push_back(
        fail("check.errors", "{} lost {} during the run", gpu.label(),
             count_of(links_after->down.size() - links_before->down.size(), "NVLink"))
            .with_fix(Owner::host, service_nvlinks));
  }
  if (findings.empty()) findings.push_back(confirm_no_errors(run, interval));
  return findings;
}

std::vector<Finding> evaluate_switches(const Interval& interval) {
  return new_xids(interval, Gpu{}, [](const host::XidMessage& xid) { return xid.nvswitch; });
}

std::vector<Measurement> count_errors(const GpuRun& run) {
  std::vector<Measurement> counts;
  for (const Counter& counter : counters) {
    if (const Count growth = growth_of(counter, run)) {
      counts.push_back(
          {counter.measurement, run.gpu.id.ordinal, static_cast<double>(*growth), "count"});
    }
  }
  return counts;
}

}  // namespace cudactl::stress
