#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/file_system.hpp"
#include "support/reflection.hpp"

/// Where glibc's dynamic loader looks for a library, and what it finds under a driver's name.
namespace cudactl::loader {

/// What ldconfig wrote into /etc/ld.so.cache. A missing or damaged file lists nothing.
class LoaderCache {
 public:
  static constexpr const char* path = "/etc/ld.so.cache";

  explicit LoaderCache(std::string file);

  /// The files listed under a name, for any processor, in the order that the loader tries them.
  /// Copies tuned for particular CPUs (glibc-hwcaps) are left out.
  std::vector<std::string> paths_of(std::string_view name) const;

 private:
  std::string_view text_at(std::uint32_t offset) const;

  std::string bytes_;  // From the header on.
  std::size_t entries_ = 0;
};

/// The rule by which a file came up for a name.
enum class FoundBy {
  library_path,
  cache,
  default_path,
  off_path,  ///< It is in a usual place for a driver, where the loader does not look.
  path,
  ld_preload,
  rpath,
  runpath,
  driver,  ///< It is left to the machine's driver to provide.
};

constexpr auto enum_names(FoundBy /*of*/) {
  return std::to_array<std::string_view>({"libraryPath", "loaderCache", "system", "offPath", "path",
                                          "preload", "rpath", "runpath", "driver"});
}

/// Those are the names in saved files. People know a rule by its label: "RPATH", "LD_LIBRARY_PATH",
/// "ld.so.cache".
std::string_view label_of(FoundBy rule);
/// The same within a sentence about a driver: "on LD_LIBRARY_PATH", "in the loader's cache".
std::string_view place_of(FoundBy rule);

/// A path that the loader tries. It is relative if its entry in the search path is.
struct Candidate {
  std::string path;
  FoundBy found_by;
};

/// What the object that asks for a library adds to the search.
struct Requester {
  struct Path {
    std::string list;
    std::string owner;  ///< The file whose directory is $ORIGIN.
  };

  std::string path;
  std::string program;       ///< Its directory is $ORIGIN in LD_LIBRARY_PATH.
  std::vector<Path> rpaths;  ///< Its own comes first, then those of the objects that brought it in.
  std::optional<std::string> runpath;
  bool no_default_paths = false;
};

class SearchPath {
 public:
  /// The system must outlive this object.
  explicit SearchPath(const files::System& system);

  /// The paths to try for a name, in the loader's order. They need not exist.
  std::vector<Candidate> candidates(const std::string& name, const Requester& requester = {}) const;
  /// The directories that are searched last, and into which a container's driver is mounted.
  const std::vector<std::string>& default_directories() const { return defaults_; }

 private:
  std::string expand(std::string text, const std::string& owner) const;

  const files::System* system_;
  LoaderCache cache_;
  std::vector<std::string> defaults_;
  std::vector<std::string> configured_;
};

/// A directory that ldconfig reads, and the file that says so.
struct ConfiguredDirectory {
  std::string directory;
  std::string listed_in;
};

std::vector<ConfiguredDirectory> configured_directories(const files::FileSystem& files);

/// The shell line that puts the directories of these files first on LD_LIBRARY_PATH.
std::string prepend_library_path(const std::vector<std::string>& files);

/// Whether the name is libcuda.so.1 or that of another library that comes with the driver.
bool is_driver_library(std::string_view name);
/// "580.95.05" for libcuda.so.580.95.05. It is empty for a name without a driver's version.
std::string driver_version_in(const std::string& name);

/// A file that the loader may open in search of one of the driver's libraries.
struct DriverFile {
  /// Snapshots store the defect as text, so this wording is part of their format.
  static constexpr std::string_view empty_file = "is empty";

  std::string path;
  FoundBy source = FoundBy::default_path;
  std::string version;  ///< The version in the real file's name, if there is one.
  std::string defect;   ///< Why it cannot be loaded. It is empty for a sound file.
  /// The loader passes over it for the next. Any other defect ends the search in an error.
  bool skipped = false;
  bool is_stub = false;
  bool is_compat = false;
  std::string listed_in;  ///< The file of /etc/ld.so.conf.d that put it in the loader's cache.
  /// The other files of this library beside it that have a driver's version in their names.
  std::vector<std::string> siblings;

  /// Whether it is whole and no stub. It may still be a compat driver.
  bool is_real() const { return defect.empty() && !is_stub; }
  bool is_empty() const { return defect == empty_file; }

  CUDACTL_MEMBERS(path, source, version, defect, skipped, is_stub, is_compat, listed_in, siblings)
};

/// Tells a driver from a stub, a compat driver and a broken file. It gives nothing if there is not
/// even a link at the path, and leaves `listed_in` and `siblings` empty.
std::optional<DriverFile> examine_driver(const files::System& system, const Candidate& candidate);

}  // namespace cudactl::loader
