#pragma once

#include "commands/command.hpp"

namespace cudactl {

Command bench_command();

}  // namespace cudactl
