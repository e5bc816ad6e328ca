#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command doctor_command();

}  // namespace cudactl
