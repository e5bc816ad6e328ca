#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Where this process finds itself: its container, variables, limits and toolkits.
namespace cudactl::host {

struct Toolkit {
  std::string nvcc;
  std::string version;  ///< Empty if its headers do not say.
};

/// A folder that the driver needs to write to.
struct Folder {
  std::string path;
  int error = 0;  ///< Why it can be neither written to nor made.
};

struct Surroundings {
  std::optional<std::string> container;  ///< What gave it away.
  bool wsl = false;
  bool tegra = false;
  /// Only those that bear on CUDA.
  std::vector<std::pair<std::string, std::string>> variables;
  std::optional<std::uint64_t> address_space_limit;
  std::optional<std::uint64_t> open_files_limit;
  int memfd_error = 0;
  Folder jit_cache;
  Folder mps_pipes;
  std::vector<Toolkit> toolkits;

  std::optional<std::string> variable(std::string_view name) const;
};

Surroundings read_surroundings();

}  // namespace cudactl::host
