#pragma once

#include <optional>
#include <string>

#include "cudactl/capability.hpp"
#include "support/version.hpp"

// Which CUDA release brought which PTX version and driver, and which GPUs it dropped.
namespace cudactl::catalog {

/// The oldest CUDA version whose driver compiles PTX of this version.
Version first_cuda_for(Version ptx);

/// The major version of the toolkit that writes this PTX version; 0 if that is older than 11.
int cuda_major_of(Version ptx);

/// "driver 570 or newer (CUDA 12.8)", or "a driver for CUDA 14.0 or newer".
std::string driver_for(Version cuda);

/// The oldest GPU that a toolkit of this major version compiles for. It is 0.0 before CUDA 11.
ComputeCapability oldest_gpu_for(int cuda_major);

/// The last major version that compiles for this GPU. Nothing if none has dropped it yet.
std::optional<int> last_cuda_major_for(ComputeCapability gpu);

/// 550 for 12.4, and the reverse. Nothing for a release that is not known.
std::optional<int> driver_branch_of(Version cuda);
std::optional<Version> cuda_of_driver_branch(int branch);

}  // namespace cudactl::catalog
