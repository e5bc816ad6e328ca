#include "kernels/stamp.hpp"

namespace cudactl::kernels {
namespace {

constexpr LaunchShape shape{4096, 256};

std::uint64_t words_in(const Buffer& buffer) { return buffer.size() / sizeof(std::uint32_t); }

}  // namespace

Stamp::Stamp(const Context& context)
    : module_{load(context, stamp_image)},
      write_{module_.kernel("stamp_words")},
      count_{module_.kernel("count_unstamped")},
      total_{context, sizeof(unsigned)},
      stream_{context, StreamFlags::non_blocking} {}

void Stamp::write(const Buffer& buffer, unsigned key) const {
  const CurrentContext current{module_.context()};
  write_.launch(stream_, shape, buffer.address(), words_in(buffer), key);
  stream_.synchronize();
}

unsigned Stamp::count_wrong(const Buffer& buffer, unsigned key) const {
  const CurrentContext current{module_.context()};
  unsigned wrong = 0;
  fill(stream_, total_, 0);
  count_.launch(stream_, shape, buffer.address(), words_in(buffer), key, total_.address());
  copy(stream_, std::as_writable_bytes(std::span{&wrong, 1}), total_);
  stream_.synchronize();
  return wrong;
}

}  // namespace cudactl::kernels
