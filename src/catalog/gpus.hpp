#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cudactl/capability.hpp"
#include "support/version.hpp"

// The architectures that exist, the GPUs that have them, and what NVIDIA publishes of each.
namespace cudactl::catalog {

/// Whether some GPU has this capability, or a GPU that is newer than cudactl might have it.
bool may_exist(ComputeCapability capability);

/// Takes a model's name in lower case with no spaces: "h100", "rtx4070ti", "4090".
std::optional<ComputeCapability> capability_of_model(std::string_view name);

/// "sm_90", "h100" and all their like.
std::vector<std::string> architecture_and_model_names();

/// The market that a GPU is sold in, which decides the brand that NVML reports for it.
enum class ProductLine { unknown, titan, geforce, grid, workstation, data_centre };

/// `name` is the driver's, or any that --arch takes: "NVIDIA GeForce RTX 4090", "4090", "sm_90".
ProductLine product_line_of(ComputeCapability capability, std::string_view name);
/// Whether such a name holds a model, and not only an architecture.
bool names_a_model(std::string_view name);
/// Whether the GPU is sold only together with an Arm processor.
bool comes_with_arm(ComputeCapability capability, std::string_view name);

/// Jetson and Drive chips.
bool is_tegra(ComputeCapability capability);

/// The first CUDA version to support it, if it is known.
std::optional<Version> first_cuda_for(ComputeCapability capability);

/// What one multiprocessor holds at once.
struct Capacity {
  std::uint64_t warps, blocks, shared_kibibytes;
};

std::optional<Capacity> capacity_of(ComputeCapability capability);

/// `name` is the one that the driver gives, here and below.
bool has_tensor_cores(ComputeCapability capability, std::string_view name);

/// Operations for each clock and multiprocessor, where they are known. Those of the tensor cores
/// are dense, with FP32 sums.
struct Peaks {
  std::optional<double> fp32, fp64, tensor;
};

Peaks peaks_of(ComputeCapability capability, std::string_view name);

/// CUDA 13 renamed sm_101 to sm_110, and it never belonged to the 10.x family.
constexpr ComputeCapability current_name(ComputeCapability capability) {
  return capability == ComputeCapability{10, 1} ? ComputeCapability{11, 0} : capability;
}

}  // namespace cudactl::catalog
