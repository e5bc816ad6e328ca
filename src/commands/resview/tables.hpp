#pragma once

#include "commands/command.hpp"

namespace cudactl::resview {

/// --list: every view format and its names.
Report list_formats();

/// --matrix: the elements that each format fits, as the driver says or else by the rules.
Report show_matrix(const Invocation& invocation);

}  // namespace cudactl::resview
