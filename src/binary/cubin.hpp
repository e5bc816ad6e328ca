#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "binary/contents.hpp"
#include "binary/region.hpp"

namespace cudactl::binary {

struct Cubin {
  Arch arch;
  int cuda_major = 0;  ///< Of the toolkit that built it; 0 if it does not say.
  bool has_code = false;
  bool relocatable = false;
};

/// Checks every offset and size that the driver would follow; it takes no length, and trusts them.
Cubin read_cubin(const Region& file);

/// The kernels of a cubin that read_cubin has accepted.
std::vector<std::string> cubin_kernels(std::string_view cubin);

/// 13 if only CUDA 13 writes this ELF ABI for this architecture, else 0.
constexpr int cuda_major_of_abi(int abi, Arch arch) {
  return abi >= 8 && arch.capability.major <= 9 ? 13 : 0;
}

}  // namespace cudactl::binary
