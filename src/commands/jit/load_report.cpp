#include <algorithm>
#include <map>

#include "commands/jit/findings.hpp"
#include "commands/jit/load.hpp"
#include "support/strings.hpp"

namespace cudactl::jit {
namespace {

using binary::Verdict;

constexpr std::size_t most_kernel_rows = 20;
constexpr std::size_t most_log_lines = 20;
constexpr std::size_t most_detailed_files = 5;

/// The loads of one file on one GPU.
struct Summary {
  std::vector<const Load*> loads;
  std::uint64_t native = 0, jit = 0, refused = 0;
  double jit_milliseconds = 0;
  const Load* failure = nullptr;  // The first module that should have loaded and did not.

  std::uint64_t loaded() const { return native + jit; }
};

std::map<std::size_t, Summary> summarise(std::span<const Load> loads) {
  std::map<std::size_t, Summary> summaries;
  for (const Load& load : loads) {
    Summary& summary = summaries[load.case_index];
    summary.loads.push_back(&load);
    const bool loaded = load.problem.empty() && load.trial.error == 0;
    ++(!loaded ? summary.refused : load.trial.compiled() ? summary.jit : summary.native);
    if (loaded && load.trial.compiled()) summary.jit_milliseconds += load.trial.milliseconds;
    const bool foreseen = load.problem.empty() && load.predicted.verdict == Verdict::incompatible;
    if (!loaded && !foreseen && summary.failure == nullptr) summary.failure = &load;
  }
  return summaries;
}

std::string answer_of(const Load& load) {
  if (!load.problem.empty()) return load.problem;
  if (load.trial.error != 0) return "the driver refused it with " + load.trial.error_name;
  return load.trial.compiled() ? "the driver compiled its PTX" : "the driver loaded a cubin";
}

std::string subject_of(const Case& one, const Load* load = nullptr) {
  const bool among_several = load != nullptr && !is_bare(one.contents().format);
  return fmt::format("{}{} on {}", one.file->name(),
                     among_several ? fmt::format(" (module at offset {})", load->offset) : "",
                     one.gpu->arch());
}

Finding load_failed(const Case& one, const Load& load) {
  Finding finding = fail("binary.load-failed", "{}: {}", subject_of(one, &load), answer_of(load));
  if (!load.trial.error_log.empty()) {
    finding.evidence = abridged(split(load.trial.error_log, '\n'), most_log_lines);
  }
  if (load.problem.empty()) return finding;
  return std::move(finding).with_fix(
      Owner::image, "Rebuild the file. If it is large PTX that compiles slowly, raise --timeout.");
}

void add_findings(const Case& one, const Summary& summary, Report& report) {
  const int device = one.gpu->ordinals.front();
  if (summary.failure != nullptr) {
    return report.add(load_failed(one, *summary.failure).on_device(device));
  }
  if (summary.loaded() == 0) {
    report.add(load_failed(one, *summary.loads.front()).on_device(device));
  } else if (!one.input->is_collection()) {
    const std::string rest =
        summary.refused == 0 ? "" : fmt::format(", and refused {} as predicted", summary.refused);
    report.add(pass("binary.load", "{}: the driver loaded {}{}", subject_of(one),
                    count_of(summary.loaded(), "module"), rest)
                   .on_device(device));
  }
  const auto surprise = std::ranges::find_if_not(summary.loads, &Load::as_predicted);
  if (surprise == summary.loads.end()) return;
  const binary::Choice& predicted = (*surprise)->predicted;
  report.add(warn("binary.prediction", "{}: {}, but cudactl's rules predict {}",
                  subject_of(one, *surprise), answer_of(**surprise),
                  predicted.runs() ? to_string(predicted.verdict) : error_name(predicted.error))
                 .on_device(device));
}

Value kernel_value(const KernelUse& kernel) {
  return object({{"name", kernel.name},
                 {"registers", kernel.registers},
                 {"sharedBytes", kernel.shared_bytes},
                 {"localBytes", kernel.local_bytes},
                 {"maxThreadsPerBlock", kernel.max_threads},
                 {"blockSize", kernel.block_size},
                 {"occupancy", kernel.occupancy}});
}

Value load_value(const Load& load, const Case& one) {
  const Trial& trial = load.trial;
  const bool answered = load.problem.empty();
  Value::List kernels;
  for (const auto& kernel : trial.kernels) kernels.push_back(kernel_value(kernel));
  return object({{"path", one.file->name()},
                 {"offset", load.offset},
                 {"device", one.gpu->ordinals.front()},
                 {"predicted", to_string(load.predicted.verdict)},
                 {"result", answered ? trial.path() : "failed"},
                 {"asPredicted", load.as_predicted()},
                 {"error", trial.error != 0 ? Value(trial.error) : Value()},
                 {"problem", answered ? Value() : Value(load.problem)},
                 {"loadTimeMs", answered ? Value(trial.milliseconds) : Value()},
                 {"infoLog", trial.info_log},
                 {"errorLog", trial.error_log},
                 {"kernels", kernels}});
}

void add_kernels(const Case& one, const Summary& summary, Report& report) {
  std::vector<const KernelUse*> kernels;
  for (const Load* load : summary.loads) {
    for (const auto& kernel : load->trial.kernels) kernels.push_back(&kernel);
  }
  Table table{.title = "Kernels of " + subject_of(one),
              .columns{{"", "Registers"},
                       {"", "Shared"},
                       {"", "Local"},
                       {"", "Occupancy"},
                       {"", "at block"},
                       {"", "Kernel"}}};
  if (kernels.size() > most_kernel_rows) {
    std::ranges::stable_sort(kernels, {}, &KernelUse::occupancy);
    table.title += fmt::format(": the {} of {} with the lowest occupancy (--json has all)",
                               most_kernel_rows, kernels.size());
    kernels.resize(most_kernel_rows);
  }
  const auto bytes = [](int count) { return Cell{count, human_bytes(count)}; };
  for (const KernelUse* kernel : kernels) {
    table.rows.push_back({kernel->registers, bytes(kernel->shared_bytes),
                          bytes(kernel->local_bytes),
                          Cell{kernel->occupancy, fmt::format("{:.0f}%", 100 * kernel->occupancy)},
                          kernel->block_size, kernel->readable_name});
  }
  report.add(std::move(table));
}

}  // namespace

void settle_verdicts(std::span<const Load> loads, std::span<Case> cases) {
  for (const auto& [index, summary] : summarise(loads)) {
    Case& one = cases[index];
    const auto overrule = [&, &counts = summary](Verdict verdict, const Load& load) {
      one.judgement = {.verdict = verdict,
                       .reason = answer_of(load),
                       .error = static_cast<binary::LoadError>(load.trial.error),
                       .native_modules = counts.native,
                       .jit_modules = counts.jit,
                       .other_modules = counts.refused};
    };
    if (const Load* failure = summary.failure) {
      const Verdict refusal = summary.loaded() > 0 ? Verdict::partial : Verdict::incompatible;
      overrule(failure->problem.empty() ? refusal : Verdict::unknown, *failure);
      one.failed_in_practice = true;
      continue;
    }
    const bool about_this_driver = one.gpu->target.cuda == one.gpu->driver_here;
    const bool open = one.judgement.verdict == Verdict::unknown || is_bare(one.contents().format);
    const Verdict seen = summary.jit > 0 ? Verdict::jit : Verdict::native;
    if (about_this_driver && open && summary.refused == 0 && seen != one.judgement.verdict) {
      overrule(seen, *summary.loads.front());
    }
  }
}

void add_loads(std::span<const Load> loads, std::span<const Case> cases, Report& report) {
  const auto summaries = summarise(loads);
  Table table{.title = "Modules handed to the driver",
              .columns{{"", "GPU"},
                       {"", "Native"},
                       {"", "JIT"},
                       {"", "Refused"},
                       {"", "JIT time"},
                       {"", "File"}}};
  for (const auto& [index, summary] : summaries) {
    const double time = summary.jit_milliseconds;
    table.rows.push_back(
        {cases[index].gpu->ordinals.front(), summary.native, summary.jit, summary.refused,
         summary.jit > 0 ? Cell{time, fmt::format("{:.1f} ms", time)} : Cell{nullptr},
         cases[index].short_name()});
    add_findings(cases[index], summary, report);
  }
  report.add(std::move(table));

  for (const auto& [index, summary] : summaries) {
    if (summaries.size() > most_detailed_files) break;
    add_kernels(cases[index], summary, report);
    const Trial& trial = summary.loads.front()->trial;
    if (summary.loads.size() > 1 || trial.error != 0) continue;  // A finding has a refusal's log.
    add_log("Info log", trial.info_log, most_log_lines, report);
    add_log("Error log", trial.error_log, most_log_lines, report);
  }

  Value::List values;
  for (const Load& load : loads) values.push_back(load_value(load, cases[load.case_index]));
  report.data.set("loads", std::move(values));
}

}  // namespace cudactl::jit
