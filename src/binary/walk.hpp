#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace cudactl::binary {

struct FoundFile {
  std::string path;
  std::uint64_t size = 0;
  std::string problem;  ///< Why this file or folder could not be looked at.
};

/// Lists files so that each comes up once, however many links and paths lead to it.
class Walker {
 public:
  /// The regular files under a folder, sorted by path. A file goes by its real name where that is
  /// under the folder too. Links that dangle, loop or lead to above the folder are passed over.
  std::vector<FoundFile> files_under(const std::string& folder);
  /// False if this file or folder has come up before.
  bool is_new(std::uint64_t device, std::uint64_t inode) {
    return seen_.emplace(device, inode).second;
  }

 private:
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen_;
};

}  // namespace cudactl::binary
