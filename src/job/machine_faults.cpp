#include "job/machine_faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "diagnosis/fixes.hpp"
#include "diagnosis/xids.hpp"
#include "host/kernel_log.hpp"
#include "support/vectors.hpp"

namespace cudactl::job {
namespace {

using catalog::Fault;

/// Those of the kernel's log, which has their text but may take privileges; then the rest of
/// NVML's.
std::vector<host::XidMessage> xids_of(const GpuRecord& gpu, const RunRecord& record) {
  std::vector<host::XidMessage> xids;
  for (const host::LogRecord& line : record.kernel_log) {
    auto xid = host::parse_xid(line.text);
    if (xid && (xid->nvswitch || xid->pci_bus_id == gpu.id.pci_bus_id)) xids.push_back(*xid);
  }
  for (const int number : gpu.xids) {
    if (!contains(xids, number, &host::XidMessage::number)) xids.push_back({.number = number});
  }
  return xids;
}

void add_xid(MachineEvents& events, const GpuRecord& gpu, const host::XidMessage& xid,
             bool succeeded) {
  const diagnosis::XidClass what = diagnosis::classify(xid);
  const std::string name = xid.name();
  if (what.fault == Fault::application) {
    // On a GPU that is shared, the bug may be another program's.
    if (gpu.was_used && gpu.shared_seconds == 0) {
      add_once(events.kernel_errors,
               fmt::format("{} on {}: {}", name, gpu.id.label(), what.clause()));
    }
    return;
  }
  if (what.action == diagnosis::XidAction::none || (what.consequence && !what.serious())) return;
  // An Xid that may have been harmless is no fault unless the program failed.
  const bool is_machine =
      (what.fault != Fault::unknown || what.serious()) && (what.certain || !succeeded);
  Finding finding =
      (is_machine ? fail : warn)(what.cause->id, "{}{}: {}", name,
                                 xid.nvswitch ? "" : " on " + gpu.id.label(), what.clause())
          .on_gpu(xid.nvswitch ? GpuId{} : gpu.id)
          .with_evidence(xid.text);
  (is_machine ? events.faults : events.warnings)
      .push_back(diagnosis::with_xid(std::move(finding), xid, {.id = gpu.id}));
}

void add_readings(MachineEvents& events, const GpuRecord& gpu, const RunRecord& record) {
  const auto add = [&](std::vector<Finding>& faults, const Finding& finding) {
    if (finding.status == Status::fail) faults.push_back(Finding{finding}.on_gpu(gpu.id));
  };
  for (const Finding& finding : gpu.earlier_findings) add(events.earlier_faults, finding);
  for (const Finding& finding : gpu.later_findings) {
    add(events.faults, finding);
    if (finding.status == Status::warn && gpu.was_used) {
      events.warnings.push_back(Finding{finding}.on_gpu(gpu.id));
    }
  }
  // A driver that is slow for a moment is no cause, but it is of a hang.
  if (gpu.silence && (gpu.silence->status == Status::fail || record.hang)) {
    Finding silence = *gpu.silence;
    silence.status = Status::fail;
    events.faults.push_back(std::move(silence));
  }
}

}  // namespace

MachineEvents machine_events(const RunRecord& record) {
  MachineEvents events;
  for (const GpuRecord& gpu : record.gpus.gpus()) {
    if (record.gpus.any_used() && !gpu.was_used) continue;
    for (const host::XidMessage& xid : xids_of(gpu, record)) {
      add_xid(events, gpu, xid, record.succeeded());
    }
    add_readings(events, gpu, record);
  }
  // NVML may not even count a GPU that is lost, or may hang at its start.
  for (const Finding& finding : record.gpus.findings()) {
    const bool is_fault = finding.status == Status::fail && finding.exit >= ExitStatus::driver_died;
    if (is_fault && !record.gpus.any_used()) events.earlier_faults.push_back(finding);
  }
  // An Xid and a counter often tell of one fault.
  std::vector<std::pair<std::string, std::string>> seen;
  std::erase_if(events.faults, [&](const Finding& fault) {
    const std::size_t before = seen.size();
    add_once(seen, {fault.id, fault.gpu.pci_bus_id});
    return seen.size() == before;
  });
  std::ranges::stable_sort(events.faults, std::greater{}, &Finding::exit);
  return events;
}

}  // namespace cudactl::job
