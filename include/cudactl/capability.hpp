#pragma once

#include <compare>
#include <string>

namespace cudactl {

/// A GPU's compute capability, such as 9.0.
struct ComputeCapability {
  int major = 0;
  int minor = 0;

  friend auto operator<=>(const ComputeCapability&, const ComputeCapability&) = default;
};

/// "9.0".
inline std::string to_string(ComputeCapability capability) {
  return std::to_string(capability.major) + '.' + std::to_string(capability.minor);
}

}  // namespace cudactl
