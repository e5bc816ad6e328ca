#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command streams_command();

}  // namespace cudactl
