#include "worker/channel.hpp"

#include <cstdlib>

#include "support/file_descriptor.hpp"

namespace cudactl::worker {
namespace {

void beat(Pulse& pulse, bool in_call) {
  const std::uint64_t next = pulse.beats.load(std::memory_order_relaxed) / 2 * 2 + 2;
  pulse.beats.store(next + (in_call ? 1 : 0), std::memory_order_release);
}

}  // namespace

void Channel::call_begins(const char* name) noexcept {
  ++depth_;
  pulse_->call.store(name, std::memory_order_relaxed);
  beat(*pulse_, true);
}

void Channel::call_ends() noexcept { beat(*pulse_, --depth_ > 0); }

void Channel::send_bytes(const std::type_info& type, const std::string& bytes) const {
  std::string frame;
  wire::put(frame, Envelope{&type, bytes.size()});
  // With the parent gone, nobody is left to tell.
  if (!write_all(pipe_, frame + bytes)) std::_Exit(EXIT_FAILURE);
}

}  // namespace cudactl::worker
