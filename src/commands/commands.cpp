#include "commands/bench/command.hpp"
#include "commands/check/command.hpp"
#include "commands/devices/command.hpp"
#include "commands/diff/command.hpp"
#include "commands/doctor/command.hpp"
#include "commands/events/command.hpp"
#include "commands/jit/command.hpp"
#include "commands/memcpy3d/command.hpp"
#include "commands/resview/command.hpp"
#include "commands/streams/command.hpp"

namespace cudactl {

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      devices_command(), check_command(),  doctor_command(),  jit_command(),      bench_command(),
      streams_command(), events_command(), resview_command(), memcpy3d_command(), diff_command()};
  return all;
}

}  // namespace cudactl
