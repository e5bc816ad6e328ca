#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "commands/jit/case.hpp"
#include "report/finding.hpp"
#include "report/report.hpp"

namespace cudactl::jit {

/// One finding for each input, GPU and verdict; the files of a wheel or folder are its evidence.
std::vector<Finding> findings_of(std::span<const Case> cases);

Status status_of(binary::Verdict verdict);

/// Shows the start of a compiler's log under a heading, unless it is empty.
void add_log(std::string title, std::string_view log, std::size_t most_lines, Report& report);

}  // namespace cudactl::jit
