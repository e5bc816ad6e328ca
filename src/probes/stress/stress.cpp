#include "probes/stress/stress.hpp"

#include <optional>

#include "diagnosis/assurance.hpp"
#include "diagnosis/diagnose.hpp"
#include "diagnosis/fixes.hpp"
#include "host/platform.hpp"
#include "nvml/xid_watch.hpp"
#include "probes/stress/load.hpp"
#include "probes/stress/peers.hpp"
#include "probes/stress/rules.hpp"
#include "runner/collect.hpp"
#include "runner/jobs.hpp"
#include "runner/standby.hpp"
#include "runner/survey.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::stress {

/// One GPU's answer to listen_for_xids().
struct Announced {
  int smi_index = 0;
  nvml::Reading<std::vector<int>> xids;
  CUDACTL_MEMBERS(smi_index, xids)
};

namespace {

using Findings = std::vector<Finding>;

void append(auto& all, auto more) { std::ranges::move(more, std::back_inserter(all)); }

/// find_cause() must not judge a GPU by the readings from before it failed.
Gpu without_state(Gpu gpu) {
  gpu.state.reset();
  gpu.id.smi_index.reset();
  return gpu;
}

constexpr Seconds timeout_after_hang{1};

std::vector<Finding> find_lost(const Runner& runner, std::span<const GpuRun> runs) {
  Snapshot now;
  add_health(runner, now);
  // NVML knows a lost GPU by its index alone.
  for (Gpu& gpu : now.inventory.gpus) {
    const auto run = std::ranges::find(runs, gpu.id.smi_index,
                                       [](const GpuRun& each) { return each.gpu.id.smi_index; });
    if (gpu.is_reachable() || run == runs.end()) continue;
    gpu.id = run->gpu.id;
    gpu.selected = true;
  }
  add_host(runner, now);
  return diagnosis::lost_gpus(now);
}

/// Reads each GPU's state into `member`, once our own workers have left the GPUs. If NVML hangs or
/// crashes, or a GPU is lost, it returns the cause.
std::vector<Finding> read_states(const Runner& runner, std::span<GpuRun> runs,
                                 nvml::GpuState GpuRun::* member, bool after_hang = false) {
  nvml::Parts parts = nvml::health_parts();
  using enum nvml::Part;
  for (const auto& more : {counter_parts(), {processes, utilization, ecc_mode, vgpu}}) {
    std::ranges::copy_if(more, std::back_inserter(parts),
                         [&](nvml::Part part) { return !contains(parts, part); });
  }
  std::vector<worker::Job> jobs;
  for (const GpuRun& run : runs) {
    if (run.gpu.is_reachable()) jobs.push_back(nvml_job(parts, run.gpu.id.smi_index));
  }
  runner.workers.await_exits();
  Snapshot read;
  for (const auto& outcome : runner.workers.run_all(
           jobs, after_hang ? std::optional{timeout_after_hang} : std::nullopt)) {
    add_nvml(read, outcome);
  }
  bool any_missing = false;
  for (GpuRun& run : runs) {
    const Gpu* gpu = read.inventory.physical_of(run.gpu.id);
    if (gpu != nullptr && gpu->is_reachable()) run.*member = gpu->readings();
    any_missing |= run.gpu.is_reachable() && (gpu == nullptr || !gpu->is_reachable());
  }
  if (after_hang || !any_missing) return {};
  if (read.nvml.failure && read.nvml.failure->ended_worker()) {
    return {find_cause(runner, {.failure = read.nvml.failure}, read)};
  }
  return find_lost(runner, runs);
}

std::string when_stopped(const GpuRun& run, const worker::Outcome& outcome) {
  if (!run.memory) return "";
  const auto stopped = outcome.last<LoadStopped>();
  return stopped ? fmt::format("it happened after {:.2f} s of load", stopped->after.count())
                 : "it happened under load";
}

/// The tests and the rules on one GPU's readings do not know where cudactl runs. `find_cause` does.
Findings fitted_here(Findings findings) {
  static const host::Platform platform = host::read_platform();
  for (Finding& each : findings) each = diagnosis::fitted_to(platform, std::move(each));
  return findings;
}

/// Returns what each GPU's worker reported, and why it stopped if it did.
std::vector<Findings> burn_all(const Runner& runner, std::span<GpuRun> runs, Seconds duration) {
  std::vector<worker::Job> jobs;
  for (const GpuRun& run : runs) {
    jobs.push_back(isolated_job(run.gpu.id, {[&](const Context& context, const Reporter& reporter) {
                                  burn_in(context, run, duration, reporter);
                                }}));
  }
  std::vector<Findings> all;
  for (const worker::Outcome& outcome : runner.workers.run_all(jobs)) {
    GpuRun& run = runs[all.size()];
    run.memory = outcome.last<MemoryResult>();
    run.load = outcome.last<LoadResult>();
    Findings& findings = all.emplace_back(fitted_here(outcome.all<Finding>()));
    if (diagnosis::Attempt attempt = attempt_of(outcome); attempt.failure) {
      attempt.device = run.gpu.id.ordinal;
      findings.push_back(find_cause(runner, attempt, {.inventory{{without_state(run.gpu)}}})
                             .with_evidence(when_stopped(run, outcome)));
    }
    if (run.load) append(findings, fitted_here({evaluate_load(*run.load)}));
    for (const char* id : {"check.memory", "check.load"}) {
      if (contains(findings, id, &Finding::id)) continue;
      findings.push_back(diagnosis::not_completed(id));
    }
  }
  return all;
}

/// Collects the Xids that NVML announces, which takes no privilege. As a client that stays, it also
/// keeps the driver from clearing the counters when the load's workers leave.
worker::Service listen_for_xids(std::span<const GpuRun> runs) {
  return [runs](worker::Channel& channel, const std::function<worker::Request()>& next) {
    try {
      const nvml::Api api{&channel};
      std::vector<std::pair<int, nvml::XidWatch>> watches;
      for (const GpuRun& run : runs) {
        const auto index = run.gpu.id.smi_index;
        if (!index) continue;
        const auto handle =
            api.nvmlDeviceGetHandleByIndex_v2.read(static_cast<unsigned>(*index)).value;
        if (handle) watches.emplace_back(*index, nvml::XidWatch{api, *handle}).second.take();
      }
      next();
      for (const auto& [index, watch] : watches) channel.send(Announced{index, watch.take()});
      next();
    } catch (const nvml::Error&) {
      return;  // The quick test has said why there is no NVML.
    }
  };
}

void add_xids(const worker::Outcome& outcome, std::span<GpuRun> runs) {
  for (Announced& announced : outcome.all<Announced>()) {
    if (auto& xids = announced.xids.value) {
      std::ranges::sort(*xids);
      xids->erase(std::unique(xids->begin(), xids->end()), xids->end());
    }
    for (GpuRun& run : runs) {
      if (run.gpu.id.smi_index == announced.smi_index) run.xids = announced.xids;
    }
  }
}

bool has_failed(const Findings& findings) {
  return contains(findings, Status::fail, &Finding::status);
}

bool has_hung(const Findings& findings) { return contains(findings, "driver.hung", &Finding::id); }

/// Copies only between GPUs that have not failed, since a GPU's own fault would be blamed on the
/// links.
Findings test_peers(const Runner& runner, std::span<const GpuRun> runs,
                    std::span<const Findings> so_far, Report& report) {
  std::vector<Peer> peers;
  std::vector<std::string> uuids;
  Snapshot known;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Gpu& gpu = runs[i].gpu;
    if (gpu.is_mig_instance()) return {skip("check.peers", "MIG instances have no P2P pairs")};
    if (has_failed(so_far[i])) continue;
    peers.push_back({*gpu.id.ordinal, runs[i].load.has_value()});
    uuids.push_back(gpu.id.uuid);
    known.inventory.add(without_state(gpu));
  }
  if (peers.size() < 2) return {skip("check.peers", "needs two working GPUs")};
  Environment environment = quick_environment();
  environment.emplace_back("CUDA_VISIBLE_DEVICES", join(uuids, ","));
  runner.workers.await_exits();
  const auto outcome = runner.workers.run(
      cuda_job([&](const Driver& driver,
                   worker::Channel& channel) { copy_between_peers(driver, peers, channel); },
               environment));

  const auto copies = outcome.all<PeerCopy>();
  for (const PeerCopy& pair : copies) {
    if (!pair.bandwidth) continue;
    report.add(Measurement{"peer.bandwidth", pair.from, *pair.bandwidth, "GB/s", pair.to});
  }
  Findings findings = fitted_here(evaluate_peers(copies));
  if (const auto attempt = attempt_of(outcome); attempt.failure) {
    std::erase_if(findings, [](const Finding& each) { return each.status < Status::warn; });
    findings.push_back(
        find_cause(runner, attempt, known).with_evidence("it happened in P2P copies"));
    findings.push_back(diagnosis::not_completed("check.peers"));
  }
  return findings;
}

/// False for a finding that the quick test, or the cause of a failure, has already given.
bool is_news(const Finding& problem, const Findings& known) {
  if (problem.id.starts_with("check.")) return true;
  return std::ranges::none_of(known, [&](const Finding& each) {
    const bool failed_alike =
        each.gpu.ordinal == problem.gpu.ordinal && each.status == Status::fail;
    return each.id == problem.id && (each.message == problem.message || failed_alike);
  });
}

void report_gpu(const GpuRun& run, std::span<const GpuRun> all, Findings findings,
                const Interval& interval, Report& report) {
  const auto add = [&](Findings more) {
    for (Finding& finding : more) {
      finding.gpu = run.gpu.id;
      if (is_news(finding, report.findings)) report.add(std::move(finding));
    }
  };
  const bool spared = !run.memory && !has_failed(findings);
  add(std::move(findings));
  Findings problems = evaluate_health(run, all);
  if (run.load) {
    const Finding speed = evaluate_speed(run, all);
    add(fitted_here({speed}));
    if (speed.status >= Status::warn) problems.push_back(speed);
  }
  if (run.load || spared) add(fitted_here(confirm_sensors(run, problems)));
  std::erase_if(problems, [](const Finding& each) { return each.id == "check.speed"; });
  add(fitted_here(std::move(problems)));
  if (!spared) add(fitted_here(evaluate_errors(run, interval)));
  append(report.measurements, measurements_of(run));
  append(report.measurements, count_errors(run));
}

}  // namespace

std::vector<GpuRun> run(const Runner& runner, std::span<const Gpu> gpus, Seconds duration,
                        Report& report) {
  std::vector<GpuRun> runs;
  for (const Gpu& gpu : gpus) runs.push_back({gpu});

  const GpuKeeper keeper{runner};
  const auto began = std::chrono::steady_clock::now();
  Interval interval{.log_before = host::read_kernel_log()};
  if (Findings causes = read_states(runner, runs, &GpuRun::before); !causes.empty()) {
    append(report.findings, std::move(causes));
    report.add(skip("check.load", "not run, because of a failure"));
    return {};
  }

  Standby listener{runner, listen_for_xids(runs)};
  const std::vector<Findings> burnt = burn_all(runner, runs, duration);
  Findings of_machine = test_peers(runner, runs, burnt, report);

  const bool hung = has_hung(of_machine) || std::ranges::any_of(burnt, has_hung);
  // A lost GPU is the cause of whatever else went wrong with it, so it stands first.
  for (Finding& cause : read_states(runner, runs, &GpuRun::after, hung)) {
    if (is_news(cause, report.findings)) report.add(std::move(cause));
  }

  add_xids(listener.ask(Seconds{1}), runs);
  interval.log_after = host::read_kernel_log();
  interval.length = std::chrono::steady_clock::now() - began;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    report_gpu(runs[i], runs, burnt[i], interval, report);
  }
  for (Finding& finding : of_machine) {
    for (const Gpu& gpu : gpus) {
      if (finding.gpu.ordinal == gpu.id.ordinal) finding.gpu = gpu.id;
    }
    if (is_news(finding, report.findings)) report.add(std::move(finding));
  }
  append(report.findings, fitted_here(evaluate_switches(interval)));
  return runs;
}

}  // namespace cudactl::stress
