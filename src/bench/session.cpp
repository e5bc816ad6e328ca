#include "bench/session.hpp"

#include <algorithm>

#include "bench/context.hpp"
#include "bench/placement.hpp"
#include "bench/workloads.hpp"
#include "catalog/variables.hpp"
#include "gpu/sources.hpp"
#include "host/process_environment.hpp"
#include "runner/collect.hpp"
#include "runner/gpu_watch.hpp"
#include "runner/jobs.hpp"
#include "runner/listing.hpp"
#include "runner/peer_link.hpp"
#include "support/files.hpp"
#include "support/vectors.hpp"

namespace cudactl::bench {
namespace {

/// Returns the physical GPU's state, or null where NVML does not reach it.
const nvml::GpuState* state_of(const Gpu& gpu, const Snapshot& snapshot) {
  const auto* physical = snapshot.inventory.physical_of(gpu.id);
  return physical != nullptr && physical->is_reachable() ? &physical->readings() : nullptr;
}

/// Every other GPU, unless --device names the ones to use.
std::vector<int> other_gpus(const Device& device, const Selection& selection) {
  std::vector<int> ordinals;
  for (const auto picked :
       selection.pick(enumerate_gpus(device.driver()), Selection::Default::all)) {
    if (std::cmp_not_equal(picked, device.ordinal())) ordinals.push_back(static_cast<int>(picked));
  }
  return ordinals;
}

Finding cannot_gate() {
  Finding finding = fail("bench.serialized",
                         "launches wait for their kernels, so the GPU cannot "
                         "be timed apart from the host");
  if (const auto value = variable("CUDA_LAUNCH_BLOCKING"); catalog::reads_as_on(value)) {
    return std::move(finding)
        .with_evidence("CUDA_LAUNCH_BLOCKING=" + *value)
        .because(catalog::cause("env.debug"))
        .with_catalogue_fix(Owner::job, {"unset CUDA_LAUNCH_BLOCKING"});
  }
  return std::move(finding).with_catalogue_fix(Owner::job);
}

void measure_gpu(const Context& context, const Reporter& reporter, const Settings& settings,
                 const Selection& selection, const Snapshot& before) {
  const Device& device = context.device();
  const Gpu gpu = read_cuda_gpu(device);
  const nvml::GpuState* state = state_of(gpu, before);
  const NearGpu placement{gpu.id.pci_bus_id};

  BenchContext bench{context, reporter, settings};
  bench.other_gpus = other_gpus(device, selection);
  if (state != nullptr) {
    bench.link_peak = pcie_peak(*state);
    bench.watch.emplace(device, reporter.channel());
  }
  try {
    for (const Workload& workload : workloads()) {
      if (!contains(settings.workloads, workload.name)) continue;
      workload.measure(bench);
      if (const auto now = bench.watch ? bench.watch->read(parts_during()) : std::nullopt) {
        reporter.channel().send(Reading{ordinal_of(gpu), std::string{workload.name}, *now});
      }
    }
  } catch (const GateStuck&) {
    reporter.add(cannot_gate());
  }
}

void report_conditions(const Gpu& gpu, const Snapshot& before, std::vector<Reading> readings,
                       Report& report) {
  std::erase_if(readings,
                [&](const Reading& reading) { return reading.device != ordinal_of(gpu); });
  for (Finding& finding : evaluate_conditions(state_of(gpu, before), readings)) {
    report.add(std::move(finding).on_device(ordinal_of(gpu)));
  }
}

}  // namespace

Measured measure(const Runner& runner, const Settings& settings, Report& report) {
  // This is read before CUDA starts, so any process that it shows on the GPU is someone else's.
  Snapshot before;
  add_nvml(before, runner.workers.run(nvml_job(parts_before())));
  if (before.nvml.failure && before.nvml.failure->ended_worker()) {
    report.add(find_cause(runner, {.failure = before.nvml.failure}, before));
    return {{settings}};
  }
  const worker::Outcome outcome =
      probe_gpus(runner, report, [&](const Context& context, const Reporter& reporter) {
        measure_gpu(context, reporter, settings, runner.devices, before);
      });

  Run run{.settings = settings,
          .driver_version = before.nvml.driver_version,
          .gpus = outcome.all<Gpu>(),
          .results = outcome.all<Result>()};
  const diagnosis::Attempt attempt = attempt_of(outcome);
  if (attempt.cuda_version) run.cuda_version = to_string(*attempt.cuda_version);
  if (!attempt.failure) {
    // A loss renumbers the GPUs, so these may not be the ones that were meant.
    Listing listing{before};
    listing.snapshot.together = attempt;
    add_losses(runner, run.gpus, listing);
    for (Finding& loss : listing.findings) report.add(std::move(loss));
  }
  for (const Gpu& gpu : run.gpus) report_conditions(gpu, before, outcome.all<Reading>(), report);
  for (auto& [metric, device, statistics] : run.results) {
    // A copy that is faster than its PCIe link took another link, as between Grace and Hopper.
    const bool crosses_link = workload_of(metric.name) == "memory" && metric.name != "memory.d2d";
    if (crosses_link && metric.peak < statistics.median) metric.peak.reset();
  }
  return {std::move(run), outcome.all<Timeline>()};
}

}  // namespace cudactl::bench
