#pragma once

#include <span>
#include <string>
#include <vector>

#include "binary/choice.hpp"
#include "binary/inspect.hpp"
#include "report/finding.hpp"
#include "report/progress.hpp"

// What other commands need of `jit`: will these files run on that GPU?
namespace cudactl::jit {

/// Reads files, wheels and folders. Throws UsageError for a path that cannot be read. It uses
/// threads, which are gone when it returns.
std::vector<binary::Input> inspect(std::span<const std::string> paths, Progress& progress,
                                   bool for_loading = false);

/// A GPU of this machine, with the JIT variables of this process's environment.
binary::Target target_here(ComputeCapability capability, Version driver_cuda);

/// Worst first for each input. Only `binary.incompatible` fails.
std::vector<Finding> judge(std::span<const binary::Input> inputs, const binary::Target& target);

/// Whether this is one of the warnings that leave the question open: an unknown verdict, an
/// unreadable file in a wheel or folder, or no GPU code at all.
bool is_inconclusive(const Finding& finding);

}  // namespace cudactl::jit
