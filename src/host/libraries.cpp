#include "host/libraries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "support/files.hpp"
#include "support/strings.hpp"

namespace cudactl::host {
namespace {

using loader::FoundBy;

/// Where Kubernetes, WSL, NixOS, the GPU Operator, Jetson and cuda-compat put a driver.
constexpr std::array off_path_directories{
    "/usr/local/nvidia/lib64",
    "/usr/lib/wsl/lib",
    "/run/opengl-driver/lib",
    "/run/nvidia/driver/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu/nvidia",
    "/usr/lib/aarch64-linux-gnu/tegra",
    "/usr/local/cuda/compat",
};

std::string loader_config_of(const std::string& directory) {
  for (const auto& each : loader::configured_directories(files::local_files())) {
    if (each.directory == directory) return each.listed_in;
  }
  return "";
}

std::vector<std::string> siblings_of(const std::string& path) {
  const std::string real = real_path(path).value_or(path);
  const std::string stem = base_name(path).substr(0, base_name(path).find(".so")) + ".so.";
  std::vector<std::string> names = list_directory(directory_of(real));
  std::erase_if(names, [&](const std::string& name) {
    return !name.starts_with(stem) || name == base_name(real) ||
           loader::driver_version_in(name).empty();
  });
  return names;
}

}  // namespace

const loader::DriverFile* LibrarySearch::winner() const {
  const auto first = std::ranges::find(candidates, false, &loader::DriverFile::skipped);
  return first != candidates.end() && first->source != FoundBy::off_path ? &*first : nullptr;
}

std::string LibrarySearch::fate_of(const loader::DriverFile& candidate) const {
  std::string fate{place_of(candidate.source)};
  if (candidate.source != FoundBy::off_path) {
    fate.insert(0, &candidate == winner() ? "picked: first " : "passed over: ");
  }
  if (candidate.is_stub) fate += "; is the toolkit's stub";
  if (candidate.is_compat) fate += "; is from cuda-compat";
  return candidate.defect.empty() ? fate : fate + "; " + candidate.defect;
}

std::string LibrarySearch::describe(const loader::DriverFile& candidate) const {
  return fmt::format("{}{} ({})", candidate.path,
                     candidate.version.empty() ? "" : " " + candidate.version, fate_of(candidate));
}

LibrarySearch search_library(const std::string& name, bool with_siblings) {
  const files::System system = files::this_system();
  std::vector<loader::Candidate> candidates = loader::SearchPath{system}.candidates(name);
  for (const char* directory : off_path_directories) {
    candidates.push_back({fmt::format("{}/{}", directory, name), FoundBy::off_path});
  }

  LibrarySearch search;
  std::set<std::string> seen;  // /lib is a link to /usr/lib on most systems.
  for (const loader::Candidate& candidate : candidates) {
    auto file = loader::examine_driver(system, candidate);
    const std::string directory = directory_of(candidate.path);
    if (!file || !seen.insert(real_path(directory).value_or(directory)).second) continue;
    if (file->source == FoundBy::cache) file->listed_in = loader_config_of(directory);
    if (with_siblings) file->siblings = siblings_of(file->path);
    search.candidates.push_back(std::move(*file));
  }
  return search;
}

}  // namespace cudactl::host
