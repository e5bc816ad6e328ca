#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command devices_command();

}  // namespace cudactl
