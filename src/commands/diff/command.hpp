#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command diff_command();

}  // namespace cudactl
