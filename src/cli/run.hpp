#pragma once

#include "cli/parser.hpp"

namespace cudactl::cli {

/// Runs the named command and delivers its report. Throws UsageError.
ExitStatus run(const Command& command, const Arguments& arguments);

}  // namespace cudactl::cli
