#pragma once

#include <span>
#include <vector>

#include "commands/check/trial.hpp"
#include "diagnosis/evidence.hpp"

namespace cudactl::check {

/// The evidence about a set of trials, with each board as it was under load where it was loaded.
diagnosis::Evidence evidence_of(const Invocation& invocation, std::span<const Trial> trials,
                                diagnosis::NvmlView nvml);

/// The root cause of each failed trial, once if all failed alike; then what else is wrong.
std::vector<Finding> find_problems(diagnosis::Evidence evidence, std::span<const Trial> trials);

/// A warning if MIG kept instances or GPUs that the user did not leave out from being tried.
std::optional<Finding> left_out_by_mig(const diagnosis::Evidence& evidence);

/// For one GPU, a line on each reading that no problem is about: its counters, and with `deep`
/// its link and clocks.
std::vector<Finding> confirm_health(const diagnosis::Evidence& evidence, const GpuId& gpu,
                                    std::span<const Finding> problems, bool deep);

}  // namespace cudactl::check
