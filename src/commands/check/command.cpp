#include <algorithm>

#include "commands/check/present.hpp"
#include "commands/commands.hpp"
#include "compat/jit/cases.hpp"
#include "compat/jit/findings.hpp"
#include "diagnosis/assurance.hpp"
#include "diagnosis/requirements.hpp"
#include "gpu/capability.hpp"
#include "probes/smoke/check.hpp"
#include "probes/stress/stress.hpp"
#include "python/gate.hpp"
#include "runner/collect.hpp"
#include "runner/network.hpp"
#include "runner/survey.hpp"
#include "support/parse.hpp"

namespace cudactl {
namespace check {
namespace {

constexpr auto parse_count = [](std::string_view text) { return parse_integer(text, 1, 4096); };

diagnosis::Requirements parse_requirements(const Arguments& arguments) {
  return {arguments.parsed("--gpus", parse_count),
          arguments.parsed("--min-gpus", parse_count),
          arguments.parsed("--min-cc", parse_capability),
          arguments.parsed("--min-memory", parse_size),
          arguments.parsed("--min-free-memory", parse_size),
          arguments.parsed("--min-driver", parse_driver_version),
          arguments.parsed("--min-cuda", parse_cuda_version)};
}

/// The load's length, or nothing if the deep tests are not wanted.
std::optional<worker::Seconds> deep_duration(const Arguments& arguments) {
  const auto given =
      arguments.parsed("--duration", [](std::string_view text) { return parse_duration(text, 1); });
  return arguments.has("--deep") ? given.value_or(worker::Seconds{10}) : given;
}

/// `ports` is the number that --min-rdma-ports asks for.
void add_network(const Snapshot& snapshot, std::optional<std::uint64_t> ports, bool passive,
                 Report& report) {
  const diagnosis::Findings problems = diagnosis::network_problems(snapshot);
  if (auto healthy = diagnosis::confirm_network(snapshot, problems))
    report.add(std::move(*healthy));
  for (const Finding& problem : problems) report.add(problem);
  // A passive check runs in a monitor's environment, which says nothing of a job's.
  if (const auto fallback = diagnosis::tcp_fallback(snapshot);
      fallback && !passive && !snapshot.network.access.several_nodes) {
    report.add(skip("rdma.unusable", "{}; a job on one node does not mind", fallback->message));
  }
  if (ports) report.add(diagnosis::require_rdma_ports(*ports, snapshot));
}

Report run(const Invocation& invocation) {
  const auto& arguments = invocation.arguments;
  const Runner& runner = invocation.runner;
  const auto wanted = parse_requirements(arguments);
  const auto rdma_ports = arguments.parsed("--min-rdma-ports", parse_count);
  const auto duration = deep_duration(arguments);
  const auto binaries = jit::read_inputs(arguments.all("--binary"), runner.progress);
  std::optional<python::Survey> environment;
  if (const auto path = arguments.text("--env")) environment = python::survey_for_gate(*path);

  const bool passive = arguments.has("--passive");
  const NetworkWatch network{runner};
  Snapshot snapshot =
      passive ? survey_passively(runner) : survey_each_alone(runner, smoke::full_test());
  Report report{
      .findings = passive ? smoke::evaluate_passively(snapshot) : smoke::evaluate(snapshot),
      .strict = arguments.has("--strict")};
  std::vector<stress::GpuRun> runs;
  if (const auto proven = smoke::proven_gpus(snapshot); duration && !proven.empty()) {
    runner.workers.await_exits();  // Or their contexts would look like other users of the GPUs.
    runs = stress::run(runner, proven, *duration, report);
    if (auto gap = smoke::untested_deeply(proven, report.findings)) report.add(std::move(*gap));
  }
  snapshot.network = network.read();
  add_network(snapshot, rdma_ports, passive, report);
  std::ranges::move(diagnosis::evaluate_requirements(wanted, snapshot, passive),
                    std::back_inserter(report.findings));
  if (const auto proven = smoke::proven_gpus(snapshot); !proven.empty()) {
    std::ranges::move(jit::require_gpu_code(binaries, proven, snapshot.cuda_version().value()),
                      std::back_inserter(report.findings));
  }
  if (environment) {
    std::ranges::move(python::gate_findings(*environment, smoke::proven_gpus(snapshot), snapshot),
                      std::back_inserter(report.findings));
  }
  add_vendor_details(runner, snapshot, report.findings);
  present(snapshot, runs, {.passive = passive, .verbose = arguments.has("--verbose")}, report);
  return report;
}

}  // namespace
}  // namespace check

Command check_command() {
  return {
      .name = "check",
      .summary = "Test that the GPUs can do CUDA work: a gate for CI",
      .description =
          "On every selected GPU, side by side: makes a context, copies both ways, runs a kernel "
          "on all multiprocessors, orders two streams, compiles PTX, and reads the health counters "
          "and the kernel log. "
          "The exit status is 1 for an unmet requirement, 3 for a misconfigured machine, 4 for a "
          "hung driver and 5 for bad hardware.",
      .options{
          {"--gpus", 0, "N", "Require exactly N GPUs"},
          {"--min-gpus", 0, "N", "Require at least N GPUs"},
          {"--min-cc", 0, "X.Y", "Require this compute capability of each GPU"},
          {"--min-memory", 0, "SIZE", "Require this much memory of each GPU: 40GB, 40GiB"},
          {"--min-free-memory", 0, "SIZE", "Require this much free memory of each GPU"},
          {"--min-driver", 0, "VERSION", "Require this driver version: 550, 550.54.15"},
          {"--min-cuda", 0, "X.Y", "Require a driver that supports this CUDA version"},
          {"--min-rdma-ports", 0, "N",
           "Require N active InfiniBand, RoCE or EFA ports of the compute network"},
          {.name = "--binary",
           .value = "PATH",
           .help = "Require that this file, archive or directory has code for each GPU; may be "
                   "repeated",
           .paths = Paths::code},
          {.name = "--env",
           .value = "PATH",
           .help = "Require that this Python environment or program will use each GPU",
           .paths = Paths::code},
          {"--deep", 0, "",
           "Also test memory, burn in at full power, and time copies between GPUs"},
          {"--duration", 0, "TIME", "Burn in for this long: 30s, 10m, 24h; implies --deep (10s)"},
          {"--passive",
           0,
           "",
           "Make no context and run no kernel: safe beside a job, every minute",
           nullptr,
           {"--deep", "--duration", "--binary", "--env"}},
          {"--strict", 0, "", "Fail on warnings too"},
          {"--verbose", 0, "", "Show every line, also of several GPUs and of skipped tests"},
      },
      .formats{Format::text, Format::json, Format::csv, Format::junit, Format::prometheus},
      .examples{
          {"Start the job only on a GPU that works", "cudactl check && ./job"},
          {"State what the job needs",
           "cudactl check --gpus 8 --min-cc 9.0 --min-free-memory 70GB"},
          {"Report to the CI system", "cudactl check --binary dist/ --format junit -o gpu.xml"},
          {"Watch a node while jobs run on it", "cudactl check --passive"},
          {"Before a node goes back into service", "cudactl check --deep"},
      },
      .run = check::run,
  };
}

}  // namespace cudactl
