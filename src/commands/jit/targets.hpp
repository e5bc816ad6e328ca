#pragma once

#include <optional>
#include <vector>

#include "commands/command.hpp"
#include "commands/jit/case.hpp"

namespace cudactl::jit {

/// The GPUs that --arch or --from names; nothing if neither is given.
std::optional<std::vector<Gpu>> named_targets(const Invocation& invocation);

/// The GPUs of this machine. If there are none, the report is told why.
std::vector<Gpu> targets_here(const Invocation& invocation, Report& report);

/// A warning for each target whose driver is older than the GPU itself.
void check_targets(const std::vector<Gpu>& gpus, Report& report);

}  // namespace cudactl::jit
