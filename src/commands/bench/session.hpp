#pragma once

#include "commands/bench/run.hpp"
#include "commands/bench/trace.hpp"
#include "commands/command.hpp"

namespace cudactl::bench {

struct Measured {
  Run run;
  std::vector<Timeline> timelines;
};

/// Runs the workloads on each selected GPU in turn, and adds the findings to the report. After a
/// failure, the results are those measured until then.
Measured measure(const Invocation& invocation, const Settings& settings, Report& report);

}  // namespace cudactl::bench
