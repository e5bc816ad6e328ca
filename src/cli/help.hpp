#pragma once

#include <span>
#include <string>
#include <string_view>

#include "commands/command.hpp"

namespace cudactl::cli {

inline constexpr std::string_view tagline = "Inspect and diagnose NVIDIA GPUs";

struct ExitMeaning {
  ExitStatus status;
  std::string_view meaning;
};

std::span<const ExitMeaning> exit_meanings();
std::span<const Example> program_examples();

/// "-d, --device LIST".
std::string synopsis(const Option& option);
/// "cudactl jit [OPTIONS] [PATH...]".
std::string synopsis(const Command& command);

/// Both fit 80 columns.
std::string program_help();
std::string command_help(const Command& command);

}  // namespace cudactl::cli
