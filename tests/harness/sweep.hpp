#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/rig.hpp"

namespace cudactl::test {

/// Further checks on one run of a sweep. `call` is the driver call that was failed.
using SweepCheck = std::function<void(const Result& result, const std::string& call)>;

/// Runs `cudactl ARGUMENTS --json` on the fake driver once for each driver call that it makes,
/// failing that call. Every run must leak no handle, print valid JSON, and own up to the failure:
/// it either fails, or has fewer passes than a healthy run and a skip or warning in their place.
/// `tolerated` names the calls whose failure may go unreported. Returns how many it makes.
int sweep_failures(const std::string& arguments, const std::string& settings = "",
                   const std::vector<std::string>& tolerated = {}, const SweepCheck& check = {});

}  // namespace cudactl::test
