#pragma once

#include <span>
#include <vector>

#include "commands/bench/compare.hpp"
#include "report/report.hpp"

/// A run as people read it.
namespace cudactl::bench {

std::vector<Section> present_priority(std::span<const Result> results, const Settings& settings);
std::vector<Section> present_events(std::span<const Result> results, const Settings& settings);
std::vector<Section> present_launch(std::span<const Result> results, const Settings& settings);
std::vector<Section> present_memory(std::span<const Result> results, const Settings& settings);

/// Adds every GPU's tables, and closes with whether priority works.
void present(const Run& run, Report& report);
/// Adds what changed, and closes with whether anything is slower.
void present(const Comparison& comparison, const Run& run, Report& report);

}  // namespace cudactl::bench
