#include "host/toolkit.hpp"

#include <fmt/format.h>

#include "support/cursor.hpp"
#include "support/files.hpp"

namespace cudactl::host {

std::string toolkit_header(const files::FileSystem& files, const std::string& nvcc,
                           const std::string& name) {
  const std::string root = directory_of(directory_of(files.real_path(nvcc).value_or(nvcc)));
  for (const char* directory : {"include/", "targets/*/include/"}) {
    const auto found = files.glob(root, directory + name);
    if (!found.empty()) return files.read(found.front(), 1 << 16).value_or("");
  }
  return "";
}

std::optional<int> defined_number(std::string_view header, std::string_view name) {
  auto rest = after(header, fmt::format("#define {} ", name));
  if (!rest) return std::nullopt;
  take_spaces(*rest);
  return take_number(*rest);
}

std::optional<Version> toolkit_version(const files::FileSystem& files, const std::string& nvcc) {
  const auto encoded = defined_number(toolkit_header(files, nvcc, "cuda.h"), "CUDA_VERSION");
  return encoded ? std::optional{Version::from_cuda(*encoded)} : std::nullopt;
}

}  // namespace cudactl::host
