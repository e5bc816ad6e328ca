#pragma once

#include <span>
#include <string>
#include <vector>

#include "commands/jit/case.hpp"
#include "report/finding.hpp"

namespace cudactl::jit {

/// One finding for each input, GPU and verdict; the files of a wheel or folder are its evidence.
std::vector<Finding> findings_of(std::span<const Case> cases);

Status status_of(binary::Verdict verdict);

/// The first lines of a longer list, and how many were left out.
std::vector<std::string> abridged(std::vector<std::string> lines, std::size_t most);

}  // namespace cudactl::jit
