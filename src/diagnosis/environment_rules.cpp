// The process's own variables.

#include <cuda.h>

#include "catalog/shared_fixes.hpp"
#include "diagnosis/rules.hpp"
#include "host/identifiers.hpp"
#include "host/process_environment.hpp"
#include "support/file_descriptor.hpp"
#include "support/strings.hpp"

namespace cudactl::diagnosis {
namespace {

using Effect = visibility::Token::Effect;

constexpr const char* visible_devices = "CUDA_VISIBLE_DEVICES";

bool is_on(const Evidence& evidence, const char* name) {
  return catalog::reads_as_on(evidence.process.variable(name));
}

std::string assignment(const Evidence& evidence, std::string_view name) {
  return fmt::format("{}={}", name, shell_quote(evidence.process.variable(name).value_or("")));
}

Finding with_tokens_and_fix(Finding finding, const Evidence& evidence,
                            const visibility::Visibility& reading) {
  for (const visibility::Token& token : reading.tokens) {
    finding.evidence.push_back(fmt::format("'{}' {}", token.text, token.explanation));
  }
  if (reading.has(Effect::matches_nothing) && evidence.platform.container) {
    finding.evidence.emplace_back(
        "a container numbers its GPUs from 0, whatever the host calls them");
  }
  const auto better =
      visibility::corrected(*evidence.process.variable(visible_devices), evidence.usable_gpus());
  if (!better && evidence.platform.slurm_job) {
    // Without the variable, the job would take GPUs that Slurm gave to others.
    return std::move(finding).with_fix(Owner::job,
                                       "Leave the variable to Slurm, and ask it for a GPU.",
                                       {"srun --gpus=1 COMMAND"});
  }
  if (!better) {
    return std::move(finding).with_fix(Owner::job, "Unset it to use every GPU.",
                                       {"unset CUDA_VISIBLE_DEVICES"});
  }
  return std::move(finding).with_catalogue_fix(
      Owner::job, {"export CUDA_VISIBLE_DEVICES=" + shell_quote(*better)});
}

std::optional<Finding> no_visible_device(const Evidence& evidence) {
  const auto value = evidence.process.variable(visible_devices);
  const int code = evidence.error();
  if (!value || !evidence.init_failed() ||
      (code != CUDA_ERROR_NO_DEVICE && code != CUDA_ERROR_INVALID_DEVICE)) {
    return {};
  }
  const auto gpus = evidence.usable_gpus();
  const visibility::Visibility reading = visibility::interpret(value, gpus);
  // Where no GPU is known, a well-formed value cannot be blamed for matching none.
  const bool unknowable = gpus.empty() && code == CUDA_ERROR_NO_DEVICE &&
                          reading.tokens.front().effect == Effect::matches_nothing;
  if (!reading.visible.empty() && evidence.process.mps_daemon) {
    return problem(Status::fail, "{} selects no GPU of the MPS daemon, which renumbers them",
                   assignment(evidence, visible_devices))
        .with_evidence("its pipes are in " + evidence.process.mps_pipes.path)
        .with_fix(Owner::job, "Count among the daemon's own GPUs, from 0, or name the GPU by UUID.",
                  {"export CUDA_VISIBLE_DEVICES=" + shell_quote(reading.visible.front().id.uuid)});
  }
  if (!reading.visible.empty() || unknowable) return {};
  const bool twice = code == CUDA_ERROR_INVALID_DEVICE;
  return with_tokens_and_fix(problem(Status::fail, "{} {}", assignment(evidence, visible_devices),
                                     twice ? "names a GPU twice" : "hides every GPU"),
                             evidence, reading);
}

Findings doubtful_visible_devices(const Evidence& evidence) {
  const auto gpus = evidence.usable_gpus();
  if (!evidence.cuda.started || gpus.empty()) return {};
  const visibility::Visibility reading =
      visibility::interpret(evidence.process.variable(visible_devices), gpus);
  if (!reading.has(Effect::selects_loosely) && !reading.has(Effect::matches_nothing) &&
      !reading.has(Effect::malformed)) {
    return {};
  }
  return {with_tokens_and_fix(
      problem(Status::warn, "part of {} selects nothing", assignment(evidence, visible_devices)),
      evidence, reading)};
}

std::optional<Finding> invalid_device_order(const Evidence& evidence) {
  if (evidence.error() != CUDA_ERROR_INVALID_DEVICE ||
      visibility::is_valid_order(evidence.process.variable("CUDA_DEVICE_ORDER"))) {
    return {};
  }
  return problem(Status::fail, "{} is neither PCI_BUS_ID nor FASTEST_FIRST",
                 assignment(evidence, "CUDA_DEVICE_ORDER"))
      .with_fix(Owner::job, fix::correct_value, {"export CUDA_DEVICE_ORDER=PCI_BUS_ID"});
}

Findings ambiguous_device_order(const Evidence& evidence) {
  const auto gpus = evidence.usable_gpus();
  const std::string chosen = evidence.process.variable(visible_devices).value_or("");
  if (evidence.process.variable("CUDA_DEVICE_ORDER") || !visibility::has_mixed_models(gpus) ||
      host::is_uuid(chosen)) {
    return {};
  }
  Finding finding =
      problem(Status::warn, "the models are mixed, so CUDA's numbers may differ from nvidia-smi's");
  for (const auto& gpu : visibility::in_cuda_order(gpus, "PCI_BUS_ID")) {
    finding.evidence.push_back(fmt::format("{} at {}", gpu.name, gpu.id.pci_bus_id));
  }
  return {
      std::move(finding).with_catalogue_fix(Owner::job, {"export CUDA_DEVICE_ORDER=PCI_BUS_ID"})};
}

Findings debug_variables(const Evidence& evidence) {
  std::vector<std::string> names;
  Finding finding = problem(Status::warn, "");
  const auto add = [&](const std::string& name, std::string_view effect) {
    names.push_back(name);
    finding.evidence.push_back(fmt::format("{} {}", assignment(evidence, name), effect));
  };
  const auto add_if_on = [&](const char* name, std::string_view effect) {
    if (is_on(evidence, name)) add(name, effect);
  };
  const catalog::JitSwitches jit = evidence.process.jit_switches();
  add_if_on("CUDA_LAUNCH_BLOCKING", "makes every launch wait for its kernel");
  for (const auto& name : jit.force)
    add(name, "ignores prebuilt kernels, so libraries without PTX fail");
  for (const auto& name : jit.disable) add(name, "makes kernels that need compiling fail");
  add_if_on("CUDA_DEVICE_WAITS_ON_EXCEPTION", "makes a faulting kernel wait for a debugger");
  if (names.empty()) return {};
  finding.message = "set for debugging: " + join(names, ", ");
  return {std::move(finding).with_catalogue_fix(Owner::job, {"unset " + join(names, " ")})};
}

std::optional<Finding> jit_disabled(const Evidence& evidence) {
  Findings set = debug_variables(evidence);
  if (evidence.error() != CUDA_ERROR_JIT_COMPILATION_DISABLED || set.empty()) return {};
  set.front().status = Status::fail;
  return set.front();
}

Findings jit_cache_unusable(const Evidence& evidence) {
  if (!evidence.cuda.started) return {};
  if (is_on(evidence, "CUDA_CACHE_DISABLE")) {
    return {problem(Status::warn, "the JIT cache is off, so PTX is compiled at every start")
                .with_evidence(assignment(evidence, "CUDA_CACHE_DISABLE"))
                .with_fix(Owner::job, "Turn it on.", {"unset CUDA_CACHE_DISABLE"})};
  }
  const host::Directory& cache = evidence.process.jit_cache;
  if (cache.error == 0) return {};
  return {problem(Status::warn, "the JIT cache is unwritable, so PTX is compiled at every start")
              .with_evidence(fmt::format("{}: {}", cache.path, error_text(cache.error)))
              .with_fix(Owner::job, "Give it a directory that you can write to.",
                        {"export CUDA_CACHE_PATH=/var/tmp/cuda-cache-$(id -u)"})};
}

Findings skip_abort_set(const Evidence& evidence) {
  return as_list(swallowed_faults(evidence.process));
}

}  // namespace

std::optional<Finding> swallowed_faults(const host::ProcessEnvironment& process) {
  constexpr std::string_view name = "CUDA_COREDUMP_GENERATION_FLAGS";
  const std::string value = process.variable(name).value_or("");
  auto flags = split(value, ',');
  if (std::erase_if(flags, [](const std::string& flag) { return trim(flag) == "skip_abort"; }) ==
      0) {
    return std::nullopt;
  }
  return warn("env.skip-abort",
              "with skip_abort, a program does not hear of a fault that was dumped, and goes on "
              "with wrong results")
      .with_evidence(fmt::format("{}={}", name, value))
      .with_catalogue_fix(Owner::job, {flags.empty() ? fmt::format("unset {}", name)
                                                     : fmt::format("export {}={}", name,
                                                                   shell_quote(join(flags, ",")))});
}

std::span<const Rule> environment_rules() {
  static constexpr Rule rows[]{
      {.id = "env.device-order", .explain = invalid_device_order, .notice = ambiguous_device_order},
      {.id = "env.visible-devices",
       .explain = no_visible_device,
       .notice = doubtful_visible_devices},
      {.id = "env.debug", .explain = jit_disabled, .notice = debug_variables},
      {.id = "env.skip-abort", .notice = skip_abort_set},
      {.id = "jit.cache", .notice = jit_cache_unusable},
  };
  return rows;
}

}  // namespace cudactl::diagnosis
