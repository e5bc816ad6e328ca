#pragma once

#include <cuda.h>

#include <span>

#include "commands/jit/case.hpp"
#include "report/report.hpp"

namespace cudactl::jit {

/// The block that opens the output. There is at least one target.
Record options_record(std::span<const ComputeCapability> targets, CUjit_fallback fallback);

/// What each input holds and the verdicts on it: as tables, as `files` in JSON, and as CSV rows.
void add_listing(std::span<const binary::Input> inputs, std::span<const Gpu> gpus,
                 std::span<const Case> cases, Report& report);

}  // namespace cudactl::jit
