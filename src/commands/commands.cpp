#include "commands/command.hpp"

namespace cudactl {

[[gnu::weak]] Command devices_command();
[[gnu::weak]] Command check_command();
[[gnu::weak]] Command doctor_command();
[[gnu::weak]] Command jit_command();
[[gnu::weak]] Command bench_command();
[[gnu::weak]] Command streams_command();
[[gnu::weak]] Command events_command();
[[gnu::weak]] Command resview_command();
[[gnu::weak]] Command memcpy3d_command();
[[gnu::weak]] Command diff_command();

const std::vector<Command>& commands() {
  static const std::vector<Command> all = [] {
    std::vector<Command> linked;
    for (const auto define :
         {devices_command, check_command, doctor_command, jit_command, bench_command,
          streams_command, events_command, resview_command, memcpy3d_command, diff_command}) {
      if (define != nullptr) linked.push_back(define());
    }
    return linked;
  }();
  return all;
}

}  // namespace cudactl
