#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// Looks at the machine's files. Nothing here throws: what cannot be read is simply not there.
namespace cudactl {

/// The first `limit` bytes.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = 4 << 20);
/// Returns the names in the directory, sorted.
std::vector<std::string> list_directory(const std::string& path);
/// Where a symbolic link points, whether or not anything is there.
std::optional<std::string> read_link(const std::string& path);
std::optional<std::string> real_path(const std::string& path);
bool exists(const std::string& path);

/// The part after the last slash.
std::string base_name(const std::string& path);
/// The part before the last slash.
std::string directory_of(const std::string& path);

/// An environment variable.
std::optional<std::string> variable(const char* name);

}  // namespace cudactl
