#pragma once

#include <algorithm>
#include <csignal>

namespace cudactl::worker {

/// Puts off the signals that end a program, such as Ctrl-C, until the end of a scope. Workers would
/// die with their parent anyway, but in a container nobody may be there to reap them.
class HeldSignals {
 public:
  HeldSignals() {
    ::sigemptyset(&held_);
    for (const int signal : ending) {
      struct sigaction action{};
      ::sigaction(signal, nullptr, &action);
      if (action.sa_handler == SIG_DFL) ::sigaddset(&held_, signal);
    }
    ::sigprocmask(SIG_BLOCK, &held_, nullptr);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { release(); }

  bool any_arrived() const {
    sigset_t pending;
    ::sigpending(&pending);
    return std::ranges::any_of(ending, [&](int signal) {
      return ::sigismember(&pending, signal) == 1 && ::sigismember(&held_, signal) == 1;
    });
  }

  /// Ends the process if one has arrived.
  void release() const { ::sigprocmask(SIG_UNBLOCK, &held_, nullptr); }

 private:
  static constexpr int ending[]{SIGINT, SIGTERM, SIGHUP};
  sigset_t held_{};
};

}  // namespace cudactl::worker
