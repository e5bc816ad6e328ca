#pragma once

#include "cudactl/memory.hpp"
#include "kernels/image.hpp"

namespace cudactl::kernels {

extern const Image stamp_image;

/// Fills buffers with words that depend on their place and a key, and checks them, all on the GPU:
/// the host would take longer over it than over the copies that are being checked.
class Stamp {
 public:
  explicit Stamp(const Context& context);

  /// Both have finished when they return.
  void write(const Buffer& buffer, unsigned key) const;
  unsigned count_wrong(const Buffer& buffer, unsigned key) const;

 private:
  Module module_;
  Kernel write_;
  Kernel count_;
  DeviceBuffer total_;
  Stream stream_;
};

}  // namespace cudactl::kernels
