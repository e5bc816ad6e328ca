#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command check_command();

}  // namespace cudactl
