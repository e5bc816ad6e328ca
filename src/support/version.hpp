#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace cudactl {

/// A dotted version of up to three numbers: a CUDA version (12.4), a PTX version (8.5) or a
/// driver's (580.95.05). Numbers left out count as 0.
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  /// From the encoding of CUDA_VERSION: 12040 is 12.4.
  static constexpr Version from_cuda(int encoded) { return {encoded / 1000, encoded % 1000 / 10}; }
  /// Nothing unless the whole text is a version.
  static std::optional<Version> from_text(std::string_view text);

  friend auto operator<=>(const Version&, const Version&) = default;
};

/// "12.4", or "580.95.05" where there is a third number.
std::string to_string(Version version);

}  // namespace cudactl
