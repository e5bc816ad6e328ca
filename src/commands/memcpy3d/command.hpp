#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command memcpy3d_command();

}  // namespace cudactl
