#include "kernels/basic.hpp"

#include <algorithm>

namespace cudactl::kernels {

Basic::Basic(Module module)
    : module_{std::move(module)},
      nothing_{module_.kernel("nothing")},
      spin_{module_.kernel("spin")},
      gate_{module_.kernel("gate")},
      scramble_{module_.kernel("scramble_words")} {}

void Basic::spin(const StreamRef& stream, std::chrono::nanoseconds duration, LaunchShape shape,
                 CUdeviceptr times) const {
  spin_.launch(stream, shape, static_cast<std::uint64_t>(duration.count()), times);
}

void Basic::scramble(const StreamRef& stream, const Buffer& words, unsigned key) const {
  constexpr unsigned threads = 256;
  const std::uint64_t count = words.size() / sizeof(std::uint32_t);
  const auto blocks = static_cast<unsigned>(std::min<std::uint64_t>(count / threads + 1, 4096));
  scramble_.launch(stream, {blocks, threads}, words.address(), count, key);
}

Gate::Gate(const Basic& kernels)
    : kernel_{kernels.gate_kernel()}, memory_{kernels.context(), sizeof(GateState)} {
  state().timed_out = 0;
}

void Gate::hold(const StreamRef& stream, std::chrono::nanoseconds limit) const {
  state().open = 0;
  state().timed_out = 0;
  kernel_.launch(stream, {}, memory_.address(), static_cast<std::uint64_t>(limit.count()));
}

}  // namespace cudactl::kernels
