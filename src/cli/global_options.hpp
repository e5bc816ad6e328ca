#pragma once

#include <vector>

#include "commands/command.hpp"

namespace cudactl::cli {

/// The options of every command, accepted before or after its name.
const std::vector<Option>& global_options();

std::vector<std::string> format_names(const Command& command);

}  // namespace cudactl::cli
