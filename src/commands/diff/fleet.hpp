#pragma once

#include <span>

#include "commands/diff/profile.hpp"
#include "report/progress.hpp"

namespace cudactl::diff {

/// Saved reports, each boiled down as it is read.
struct Fleet {
  Vocabulary vocabulary;
  std::vector<std::string> files;
  std::vector<Profile> profiles;  ///< One for each file.
  std::size_t failing = 0;        ///< How many of them record a failure.
  /// Why each file of a folder could not be read. A node that hung leaves an empty one.
  std::vector<std::string> unreadable;
};

/// A folder stands for the .json files in it. Throws UsageError for a named file that cannot be
/// read, or if fewer than two can.
Fleet read_fleet(std::span<const std::string> paths, Progress& progress);

}  // namespace cudactl::diff
