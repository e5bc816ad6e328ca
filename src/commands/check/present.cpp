#include "commands/check/present.hpp"

#include <algorithm>
#include <array>

#include "commands/gpu_views.hpp"
#include "diagnosis/evidence.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::check {
namespace {

bool shows_computing(const Finding& finding) {
  return finding.id == "check.kernel" && finding.status != Status::skip;
}

/// A serious Xid takes a GPU out of service even if the fault is the driver's or the firmware's.
bool blames_hardware(const Finding& finding) {
  const bool is_xid = is_one_of(finding.id, {"gpu.xid", "check.errors"}) && !finding.reason.empty();
  return finding.status == Status::fail && finding.exit == ExitStatus::hardware_fault &&
         (!is_xid || catalog::cause(finding.reason).fault == catalog::Fault::hardware);
}

/// Says why the check failed, by the worst of its failures.
std::string failure_text(const Report& report, bool passive) {
  switch (report.exit_status()) {
    case ExitStatus::cuda_unusable:
      return std::ranges::any_of(report.findings, shows_computing)
                 ? "CUDA is only partly usable here"
                 : "CUDA is not usable here";
    case ExitStatus::driver_died: return "the driver hung or crashed";
    case ExitStatus::hardware_fault:
      return std::ranges::any_of(report.findings, blames_hardware)
                 ? "the hardware is faulty"
                 : "a GPU is unfit for work until it is reset";
    default: break;
  }
  std::string why =
      report.count(Status::fail) > 0 ? "a requirement is not met" : "--strict allows no warning";
  if (contains(report.findings, "check.deep", &Finding::id)) why = "the burn-in is incomplete";
  return passive ? why : "CUDA works, but " + why;
}

std::string verdict(const Report& report, std::size_t gpu_count, bool passive) {
  const std::string_view caveat = passive ? " No kernel was run." : "";
  if (report.status() == Status::fail) {
    return fmt::format("FAIL: {}.{}", failure_text(report, passive), caveat);
  }
  const std::string gpus = count_of(gpu_count, "GPU");
  const std::size_t warnings = report.count(Status::warn);
  return fmt::format("PASS: {}{}.{}",
                     passive ? "no fault shows on " + gpus : gpus + " can do CUDA work",
                     warnings > 0 ? ", with " + count_of(warnings, "warning") : "", caveat);
}

/// The worst status among a GPU's findings. It is `skip` if nothing has vouched for the GPU, as
/// when CUDA is broken.
Cell result_cell(const Report& report, const Gpu& gpu, bool passive) {
  Status worst = Status::skip;
  bool proven = false;
  for (const Finding& finding : report.findings) {
    if (!finding.gpu.names(gpu.id)) continue;
    proven |= passive ? finding.status == Status::pass && finding.id == "check.health"
                      : shows_computing(finding);
    worst = std::max(worst, finding.status);
  }
  if (worst == Status::skip && proven) worst = Status::pass;
  const std::string word{worst == Status::fail ? "FAIL" : name_of(worst)};
  return {word, word, worst};
}

constexpr std::array load_headings{"Format",     "TFLOP/s",  "Power, W",
                                   "Clock, MHz", "Temp., C", "Memory, GB/s"};

/// The chief measurements of a GPU, which are null unless it finished its load.
std::vector<Cell> load_cells(const Gpu& gpu, std::span<const stress::GpuRun> runs) {
  const auto whole = [](std::optional<double> value) {
    return value ? Cell{*value, fmt::format("{:.0f}", *value)} : Cell{nullptr};
  };
  for (const stress::GpuRun& run : runs) {
    if (!run.load || run.gpu.id.ordinal != gpu.id.ordinal) continue;
    const stress::Phase& phase = run.load->phases.back();
    const nvml::GpuState& sensors = run.load->sensors;
    return {phase.arithmetic->format_name(),
            Cell{phase.teraflops(), fmt::format("{:.1f}", phase.teraflops())},
            whole(sensors.power_draw.value),
            sensors.sm_clock.value,
            sensors.temperature.value,
            whole(run.memory.value().bandwidth)};
  }
  return std::vector<Cell>(load_headings.size(), nullptr);
}

bool has_load(std::span<const stress::GpuRun> runs) {
  return std::ranges::any_of(runs, [](const stress::GpuRun& run) { return run.load.has_value(); });
}

/// A row for each GPU: what it is, or after a burn-in what it did, and then its result.
Table result_table(const Report& report, const Snapshot& snapshot,
                   std::span<const stress::GpuRun> runs, bool passive) {
  auto gpus = snapshot.selected_gpus();
  for (const Gpu& gpu : snapshot.inventory.gpus) {
    const auto names_it = [&](const Finding& finding) { return finding.gpu.names(gpu.id); };
    if (!gpu.id.ordinal && std::ranges::any_of(report.findings, names_it)) gpus.push_back(gpu);
  }
  const bool loaded = has_load(runs);
  Table table{.columns{{"", "GPU"}, {"", "Name"}, {"", "PCI address"}}};
  if (loaded) {
    table = {.title = describe_models(gpus) + ", under load", .columns{{"", "GPU"}}};
    for (const char* heading : load_headings) table.columns.push_back({"", heading});
  }
  table.columns.push_back({"", "Result"});
  for (const Gpu& gpu : gpus) {
    auto& row = table.rows.emplace_back(loaded ? load_cells(gpu, runs)
                                               : std::vector<Cell>{gpu.name, gpu.id.pci_bus_id});
    row.emplace(row.begin(), gpu.id.ordinal);
    row.push_back(result_cell(report, gpu, passive));
  }
  return table;
}

/// Leaves out of the text the passes that a GPU's row stands for, and the skips that follow from a
/// failure, from --passive, from a lone GPU or from a load that did not run.
void omit_repeats(std::size_t gpus, bool loaded, bool passive, Report& report) {
  const bool failed = report.count(Status::fail) > 0;
  report.omit_from_text = [=](const Finding& finding) {
    if (finding.status == Status::pass) return gpus > 1 && finding.gpu.ordinal.has_value();
    if (finding.status != Status::skip) return false;
    return (failed && finding.reason == "check.incomplete") ||
           (passive && finding.id == "check.kernel") ||
           (gpus == 1 && finding.id == "check.peers") ||
           (!loaded && (finding.id == "check.link" || finding.id == "check.clocks"));
  };
}

/// An unreadable kernel log is mentioned once. The passes that say so are hidden for several GPUs.
bool must_mention_unread_log(const Snapshot& snapshot, const Report& report) {
  if (snapshot.log.error == 0) return false;
  const std::string hint = diagnosis::Evidence{snapshot}.about_log();
  return std::ranges::none_of(
      report.findings, [&](const Finding& finding) { return contains(finding.evidence, hint); });
}

void add_rdma_ports(const host::Network& network, Report& report) {
  const auto compute = host::compute_ports(network.ports);
  Value::List ports;
  for (const host::RdmaPort& port : network.ports) {
    const bool for_jobs = contains(compute, port.name(), &host::RdmaPort::name);
    ports.push_back(object({{"name", port.name()},
                            {"pciBusId", or_null(port.pci_bus_id)},
                            {"linkLayer", port.link_layer},
                            {"state", port.state},
                            {"gigabitsPerSecond", port.is_active() ? Value(port.rate) : Value()},
                            {"compute", for_jobs}}));
  }
  report.data.set("rdmaPorts", std::move(ports));
  for (const host::RdmaPort& port : compute) {
    report.metrics.push_back({"rdma_port_bytes_per_second",
                              "The rate of a compute port; 0 while it is down.",
                              {{"port", port.name()}},
                              port.is_active() ? port.rate * 1e9 / 8 : 0});
  }
  for (const host::RdmaPort& port : compute) {
    for (const host::RdmaCounter& counter : port.counters) {
      report.metrics.push_back({"rdma_port_errors_total",
                                "An error counter of a compute port.",
                                {{"port", port.name()}, {"counter", counter.name}},
                                static_cast<double>(counter.count)});
    }
  }
}

}  // namespace

void present(const Snapshot& snapshot, std::span<const stress::GpuRun> runs, Mode mode,
             Report& report) {
  const auto gpus = snapshot.selected_gpus();
  Value::List devices;
  for (const Gpu& gpu : gpus) {
    report.gpus.push_back(gpu.id);
    devices.push_back(object({{"ordinal", gpu.id.ordinal},
                              {"uuid", gpu.id.uuid},
                              {"pciBusId", gpu.id.pci_bus_id},
                              {"name", gpu.name}}));
  }
  report.data.set("devices", devices);
  report.data.set("passive", mode.passive);
  add_rdma_ports(snapshot.network, report);
  if (report.measurements.empty()) report.data.set("measurements", Value::List{});
  if (gpus.size() > 1 && (!mode.verbose || has_load(runs))) {
    report.sections.insert(report.sections.begin(),
                           result_table(report, snapshot, runs, mode.passive));
  }
  if (!mode.verbose) {
    omit_repeats(gpus.size(), has_load(runs), mode.passive, report);
    if (gpus.size() > 1 && must_mention_unread_log(snapshot, report)) {
      report.add(Paragraph{"The kernel log is unreadable, so it was not searched for Xids."});
    }
  }
  report.summary = verdict(report, gpus.size(), mode.passive);
}

}  // namespace cudactl::check
