#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command jit_command();

}  // namespace cudactl
