#include "catalog/releases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace cudactl::catalog {
namespace {

struct Release {
  Version cuda;
  Version ptx;
  int driver;
};

constexpr auto releases = std::to_array<Release>({
    {{9, 0}, {6, 0}, 384},  {{9, 1}, {6, 1}, 390},  {{9, 2}, {6, 2}, 396},  {{10, 0}, {6, 3}, 410},
    {{10, 1}, {6, 4}, 418}, {{10, 2}, {6, 5}, 440}, {{11, 0}, {7, 0}, 450}, {{11, 1}, {7, 1}, 455},
    {{11, 2}, {7, 2}, 460}, {{11, 3}, {7, 3}, 465}, {{11, 4}, {7, 4}, 470}, {{11, 5}, {7, 5}, 495},
    {{11, 6}, {7, 6}, 510}, {{11, 7}, {7, 7}, 515}, {{11, 8}, {7, 8}, 520}, {{12, 0}, {8, 0}, 525},
    {{12, 1}, {8, 1}, 530}, {{12, 2}, {8, 2}, 535}, {{12, 3}, {8, 3}, 545}, {{12, 4}, {8, 4}, 550},
    {{12, 5}, {8, 5}, 555}, {{12, 6}, {8, 5}, 560}, {{12, 7}, {8, 6}, 565}, {{12, 8}, {8, 7}, 570},
    {{12, 9}, {8, 8}, 575}, {{13, 0}, {9, 0}, 580}, {{13, 1}, {9, 1}, 590}, {{13, 2}, {9, 2}, 595},
});

}  // namespace

Version first_cuda_for(Version ptx) {
  const auto* const release = std::ranges::lower_bound(releases, ptx, {}, &Release::ptx);
  if (release != releases.end()) return release->cuda;
  return {ptx.major + 4, ptx.minor};  // As it has been since PTX 9.0 and CUDA 13.0.
}

int cuda_major_of(Version ptx) { return ptx.major >= 7 ? ptx.major + 4 : 0; }

std::string driver_for(Version cuda) {
  const auto* const release = std::ranges::find(releases, cuda, &Release::cuda);
  if (release == releases.end()) {
    return fmt::format("a driver for CUDA {} or newer", to_string(cuda));
  }
  return fmt::format("driver {} or newer (CUDA {})", release->driver, to_string(cuda));
}

ComputeCapability oldest_gpu_for(int cuda_major) {
  if (cuda_major >= 13) return {7, 5};
  if (cuda_major == 12) return {5, 0};
  return cuda_major == 11 ? ComputeCapability{3, 5} : ComputeCapability{};
}

std::optional<int> last_cuda_major_for(ComputeCapability gpu) {
  for (int major = 11; major <= releases.back().cuda.major; ++major) {
    if (gpu < oldest_gpu_for(major)) return major - 1;
  }
  return std::nullopt;
}

std::optional<int> driver_branch_of(Version cuda) {
  const auto* const release =
      std::ranges::find(releases, Version{cuda.major, cuda.minor}, &Release::cuda);
  return release == releases.end() ? std::nullopt : std::optional{release->driver};
}

std::optional<Version> cuda_of_driver_branch(int branch) {
  const auto* const release = std::ranges::find(releases, branch, &Release::driver);
  return release == releases.end() ? std::nullopt : std::optional{release->cuda};
}

}  // namespace cudactl::catalog
