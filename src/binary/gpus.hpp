#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "binary/contents.hpp"
#include "support/version.hpp"

// The architectures that exist, and the GPUs that have them.
namespace cudactl::binary {

/// Reads "sm_90", "90", "9.0" or a GPU's name ("h100", "RTX 4090"). Throws UsageError.
Arch parse_arch(std::string_view text);

/// Every architecture ("sm_90") and GPU name ("h100"), for shell completion.
std::vector<std::string> arch_names();

/// Jetson and Drive chips.
bool is_tegra(ComputeCapability capability);

/// The first CUDA version to support it, if it is known.
std::optional<Version> first_cuda_for(ComputeCapability capability);

/// CUDA 13 renamed sm_101 to sm_110, and it never belonged to the 10.x family.
constexpr ComputeCapability current_name(ComputeCapability capability) {
  return capability == ComputeCapability{10, 1} ? ComputeCapability{11, 0} : capability;
}

}  // namespace cudactl::binary
