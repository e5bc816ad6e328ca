#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "binary/contents.hpp"
#include "binary/zip.hpp"

namespace cudactl::binary {

struct File {
  std::string path;  ///< On disk: the wheel's, if this is one of its members.
  std::optional<ZipEntry> member;
  Contents contents;
  std::string problem;  ///< Why it could not be read.

  /// The path, or "wheel!member".
  std::string name() const { return member ? path + '!' + member->name : path; }
};

/// What was found at one of the paths that the user named.
struct Input {
  std::string path;
  Format format = Format::other;
  std::uint64_t files_read = 0;
  /// The file itself. For a wheel or a folder, those of its files that hold GPU code or could not
  /// be read; if there is none, one empty entry for the whole.
  std::vector<File> files;

  bool is_collection() const { return format == Format::wheel || format == Format::folder; }
};

struct InspectOptions {
  /// Keep Contents::places, which loading needs and which grow with the input.
  bool keep_places = false;
  /// Told of each file before it is read, by one thread at a time.
  std::function<void(std::size_t done, std::size_t total, std::string_view name)> progress;
};

/// Reads every path on all cores, each file once. A named path that is missing, damaged or of no
/// known format is a UsageError; inside a wheel or a folder, that is only the file's `problem`.
std::vector<Input> inspect(std::span<const std::string> paths, const InspectOptions& options = {});

}  // namespace cudactl::binary
