#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command events_command();

}  // namespace cudactl
