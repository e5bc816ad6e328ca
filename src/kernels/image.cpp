#include "kernels/image.hpp"

namespace cudactl::kernels {

Module load(const Context& context, const Image& image) {
  // A driver of an older major version may not know the toolkit's cubin format.
  if (context.device().driver().cuda_version() / 1000 >= CUDA_VERSION / 1000) {
    try {
      return Module{context, std::as_bytes(image.fatbin)};
    } catch (const Error& error) {
      const CUresult code = error.code();
      if (code != CUDA_ERROR_NO_BINARY_FOR_GPU && code != CUDA_ERROR_INVALID_IMAGE) throw;
    }
  }
  return Module{context, std::as_bytes(image.ptx)};
}

}  // namespace cudactl::kernels
