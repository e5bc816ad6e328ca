#pragma once

#include <string>
#include <vector>

#include "commands/command.hpp"

/// The files of the repository that are written from the program's own tables.
namespace cudactl::cli::generate {

struct File {
  std::string path;  ///< From the root of the sources.
  std::string content;
};

std::vector<File> files();

inline constexpr std::string_view notice =
    "Generated from the program's own tables by the CMake target 'generate'. Do not edit.";

std::string bash_completion();
std::string zsh_completion();
std::string fish_completion();
std::string man_page();
std::string option_reference();
std::string findings_reference();

/// What can follow an option, or a command as its operand.
struct Completion {
  std::vector<std::string> words;
  bool files = false;
  bool list = false;  ///< Words may be joined by commas.
};

Completion completion_of(const Command* command, const Option& option);
Completion completion_of(const Operands& operands);

/// The options that a user can give: the command's own, unless it is null, and the global ones.
std::vector<Option> options_of(const Command* command);

}  // namespace cudactl::cli::generate
