#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command resview_command();

}  // namespace cudactl
