#include "top/health.hpp"

#include <algorithm>

#include "catalog/shared_fixes.hpp"
#include "diagnosis/diagnose.hpp"
#include "diagnosis/xids.hpp"
#include "support/vectors.hpp"

namespace cudactl::top {

std::vector<Finding> findings_on(const WatchedGpu& watched, std::span<const Gpu> others) {
  const Gpu& gpu = watched.gpu;
  std::vector<Finding> findings = diagnosis::health_of(gpu, others);
  if (findings.empty() && gpu.state && gpu.state->unreachable) {
    findings.push_back(warn("nvml.unavailable", "{}", gpu.state->unreachable->message));
  }
  for (const XidCount& seen : watched.xids) {
    // An event has only the number, and for some it is the log's text that tells a fatal case.
    if (const auto what = diagnosis::find_xid(seen.xid); what && what->serious()) {
      findings.push_back(warn("gpu.xid", "Xid {}: {}", seen.xid, what->meaning)
                             .with_fix({}, "Find out what it left behind.", {"cudactl doctor"}));
      findings.back().xid = seen.xid;
    }
  }
  return findings;
}

Finding describe_silence(const GpuId& gpu, const worker::WorkerFailure& trouble, bool overdue) {
  const bool hung = trouble.kind == worker::WorkerFailure::Kind::hung;
  if (hung && trouble.call == proc_call) {
    return warn("process.unreadable", "{}; one of its processes may be stuck", trouble.description);
  }
  Finding finding = (hung && !overdue ? warn : fail)(hung ? "driver.hung" : "driver.crashed", "{}",
                                                     trouble.description);
  if (!gpu.pci_bus_id.empty()) finding.evidence.push_back("this is " + gpu.label());
  return std::move(finding).with_fix({}, fix::find_cause, {"cudactl doctor"});
}

Health health_of(const Gpu& gpu, std::span<const Finding> findings) {
  if (contains(findings, "hardware.lost", &Finding::id)) return Health::lost;
  if (contains(findings, "driver.hung", &Finding::id)) return Health::hung;
  if (contains(findings, "driver.crashed", &Finding::id)) return Health::crashed;
  if (contains(findings, Status::fail, &Finding::status)) return Health::fail;
  if (!gpu.is_reachable()) return Health::unknown;
  return contains(findings, Status::warn, &Finding::status) ? Health::warn : Health::ok;
}

}  // namespace cudactl::top
