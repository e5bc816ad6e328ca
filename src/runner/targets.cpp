#include "runner/targets.hpp"

#include <algorithm>

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"
#include "fleet/fleet.hpp"
#include "gpu/capability.hpp"
#include "host/kernel_module.hpp"
#include "host/process_environment.hpp"
#include "runner/probe.hpp"
#include "support/strings.hpp"
#include "support/usage_error.hpp"
#include "support/vectors.hpp"

namespace cudactl {
namespace {

void merge_into(std::vector<TargetMachine>& gpus, TargetMachine gpu) {
  const auto alike = std::ranges::find_if(gpus, [&](const TargetMachine& other) {
    return other.capability == gpu.capability && other.suffix == gpu.suffix &&
           other.cuda == gpu.cuda && other.driver == gpu.driver && other.processor == gpu.processor;
  });
  if (alike == gpus.end()) return gpus.push_back(std::move(gpu));
  alike->ordinals.insert(alike->ordinals.end(), gpu.ordinals.begin(), gpu.ordinals.end());
  for (const std::string& failure : gpu.failures) add_once(alike->failures, failure);
  if (alike->name != gpu.name) alike->name = "several models";
  if (alike->typed != gpu.typed) alike->typed += ", " + gpu.typed;
}

/// --cuda stands for another driver, of which nothing else is known.
void set_driver(TargetMachine& gpu, const TargetOptions& options, const std::string& version) {
  if (options.cuda) {
    gpu.cuda = options.cuda;
  } else {
    gpu.driver = Version::from_text(version);
  }
}

std::vector<TargetMachine> typed_targets(const TargetOptions& options) try {
  std::vector<TargetMachine> gpus;
  for (const std::string& list : options.archs) {
    for (const auto& [arch, text] : parse_arch_list(list)) {
      merge_into(gpus, {.capability = arch.capability,
                        .cuda = options.cuda,
                        .typed = text,
                        .suffix = arch.suffix});
    }
  }
  return gpus;
} catch (const UsageError& error) {
  throw UsageError{"--arch: {}", error.what()};
}

TargetMachine saved_target(const Machine& machine, const Gpu& saved, const TargetOptions& options) {
  if (!saved.capability || saved.capability->major > 99 || saved.capability->minor > 9) {
    throw UsageError{"{} has no computeCapability such as \"9.0\"; pick other GPUs with --device",
                     saved.id.label()};
  }
  TargetMachine gpu{
      .capability = *saved.capability, .cuda = machine.driver.cuda_version, .name = saved.name};
  gpu.processor = machine.processor;
  set_driver(gpu, options, machine.driver.version.value_or(""));
  if (!gpu.cuda && gpu.driver) gpu.cuda = catalog::cuda_of_driver_branch(gpu.driver->major);
  if (!gpu.cuda) throw UsageError{"it has no driver.cudaVersion; give one with --cuda"};
  return gpu;
}

/// The mistakes of the shell or the environment that saved the report do not bind other jobs.
const Finding* own_failure(const Machine& machine) {
  for (const Finding& each : machine.findings) {
    if (each.status == Status::fail && each.owner.value_or(Owner::host) == Owner::host)
      return &each;
  }
  return nullptr;
}

/// A verdict on a part of a fleet would be taken for all of it, so every machine must be known.
std::vector<TargetMachine> saved_targets(const TargetOptions& options, const Selection& selection) {
  Progress unseen{0};
  const fleet::Fleet saved{options.from.value(), selection, unseen};
  if (!saved.unreadable().empty()) throw UsageError{"{}", saved.unreadable().front()};
  std::vector<TargetMachine> gpus;
  for (std::size_t i = 0; i < saved.machines().size(); ++i) try {
      const Machine& machine = saved.machines()[i];
      if (machine.gpus.empty()) throw UsageError{"it lists no GPU"};
      for (const Gpu& each : machine.gpus) {
        TargetMachine gpu = saved_target(machine, each, options);
        const auto number = each.id.ordinal ? each.id.ordinal : each.id.smi_index;
        if (number && !saved.is_many()) gpu.ordinals = {*number};
        if (const Finding* failure = own_failure(machine)) {
          gpu.failures = {(saved.is_many() ? saved.name(i) + ": " : "") + failure->message};
        }
        merge_into(gpus, std::move(gpu));
      }
    } catch (const UsageError& error) {
      throw UsageError{"{}: {}", saved.is_many() ? saved.name(i) : *options.from, error.what()};
    }
  return gpus;
}

/// One target for each kind among the GPUs of one machine.
std::vector<TargetMachine> targets_under_driver(std::span<const Gpu> gpus,
                                                std::optional<Version> cuda,
                                                const std::string& driver,
                                                const TargetOptions& options) {
  std::vector<TargetMachine> targets;
  for (const Gpu& gpu : gpus) {
    if (!gpu.capability) continue;
    TargetMachine target{
        .capability = *gpu.capability, .cuda = cuda, .name = gpu.name, .cuda_here = cuda};
    if (gpu.id.ordinal) target.ordinals = {*gpu.id.ordinal};
    set_driver(target, options, driver);
    merge_into(targets, std::move(target));
  }
  return targets;
}

/// Gives them this machine's processor, and the JIT variables of this process.
std::vector<TargetMachine> in_this_process(std::vector<TargetMachine> targets) {
  const files::System system = files::this_system();
  for (TargetMachine& target : targets) {
    target = with_jit_switches(std::move(target), system);
    target.processor = system.processor;
  }
  return targets;
}

}  // namespace

std::optional<std::vector<TargetMachine>> named_targets(const TargetOptions& options,
                                                        const Selection& devices) {
  if (options.archs.empty()) {
    return options.from ? std::optional{saved_targets(options, devices)} : std::nullopt;
  }
  if (devices.given()) {
    throw UsageError{"--device picks among real or saved GPUs, so it does not go with --arch"};
  }
  return typed_targets(options);
}

std::vector<TargetMachine> targets_here(const TargetOptions& options, const Runner& runner,
                                        Report& report, const std::string& skip_id) {
  const auto outcome = runner.workers.run(cuda_job(
      [](const Driver& driver, worker::Channel& channel) { send_gpus(driver, {}, channel); }));
  const diagnosis::Attempt attempt = attempt_of(outcome);
  if (attempt.failure) {
    // The rest of the report is still an answer, so the cause stays among its findings.
    Report failure;
    report_failure(runner, outcome, failure, {.skip_id = skip_id});
    for (Finding& finding : failure.findings) report.add(std::move(finding));
    return {};
  }
  return in_this_process(targets_under_driver(runner.devices.apply(outcome.all<Gpu>()),
                                              attempt.cuda_version,
                                              host::module_version().value_or(""), options));
}

std::vector<TargetMachine> targets_here(std::span<const Gpu> gpus, const Snapshot& snapshot,
                                        const TargetOptions& options) {
  return in_this_process(targets_under_driver(gpus, snapshot.cuda_version(),
                                              snapshot.driver_version().value_or(""), options));
}

std::vector<TargetMachine> targets_of(const Snapshot& snapshot) {
  auto targets = targets_under_driver(snapshot.selected_gpus(), snapshot.cuda_version(),
                                      snapshot.driver_version().value_or(""), {});
  for (TargetMachine& target : targets) target.jit = snapshot.process.jit_switches();
  return targets;
}

TargetMachine with_jit_switches(TargetMachine target, const files::System& system) {
  target.jit = catalog::read_jit_switches(
      [&](const std::string& name) { return system.find_variable(name); });
  return target;
}

TargetMachine target_here(ComputeCapability capability, Version driver_cuda) {
  return in_this_process({{.capability = capability, .cuda = driver_cuda}}).front();
}

std::vector<Finding> validate_targets(const std::vector<TargetMachine>& gpus, std::string_view id) {
  std::vector<Finding> findings;
  std::vector<std::string> failures;
  for (const TargetMachine& gpu : gpus) {
    for (const std::string& failure : gpu.failures) add_once(failures, failure);
    const auto first = catalog::first_cuda_for(gpu.capability);
    if (!first || !gpu.cuda || *gpu.cuda >= *first) continue;
    findings.push_back(warn(id, "a CUDA {} driver does not know {}, which needs {}",
                            to_string(*gpu.cuda), gpu.arch(), catalog::driver_for(*first)));
  }
  if (!failures.empty()) {
    findings.push_back(
        warn(id, "the saved target has a fault, and the verdicts hold only once that is mended"));
    findings.back().evidence = abridged(std::move(failures), 5);
  }
  return findings;
}

}  // namespace cudactl
