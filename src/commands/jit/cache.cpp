#include "commands/jit/cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "binary/bad_file.hpp"
#include "binary/walk.hpp"
#include "support/files.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"

namespace cudactl::jit {
namespace {

std::optional<std::string> cache_folder() {
  if (auto path = variable("CUDA_CACHE_PATH"); path && !path->empty()) return path;
  if (const auto home = variable("HOME"); home && !home->empty())
    return *home + "/.nv/ComputeCache";
  return std::nullopt;
}

/// The driver makes the folder, so it is the nearest one that exists that must be writable.
bool can_be_written(std::string folder) {
  while (!exists(folder) && folder_of(folder) != folder) folder = folder_of(folder);
  struct stat status{};
  return ::stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         ::access(folder.c_str(), W_OK | X_OK) == 0;
}

std::optional<std::uint64_t> bytes_in(const std::string& folder) {
  if (!exists(folder)) return 0;
  try {
    std::uint64_t total = 0;
    for (const auto& file : binary::Walker{}.files_under(folder)) total += file.size;
    return total;
  } catch (const binary::BadFile&) {
    return std::nullopt;
  }
}

Cell size_cell(std::optional<std::uint64_t> bytes, const char* otherwise) {
  return {bytes, bytes ? std::to_string(*bytes) : otherwise};
}

}  // namespace

void add_cache_state(Report& report) {
  const bool enabled = to_number<int>(variable("CUDA_CACHE_DISABLE").value_or("")).value_or(0) == 0;
  const auto folder = cache_folder();
  const bool writable = folder && can_be_written(*folder);
  const auto limit = to_number<std::uint64_t>(variable("CUDA_CACHE_MAXSIZE").value_or(""));
  report.add(Record{"cache",
                    "JITCache",
                    "JIT cache:",
                    {{"enabled", enabled},
                     {"path", folder},
                     {"writable", writable},
                     {"usedBytes", size_cell(folder ? bytes_in(*folder) : std::nullopt, "unknown")},
                     {"maxBytes", size_cell(limit, "the driver's default")}}});

  constexpr std::string_view cost = "so PTX is compiled again at every start";
  if (!enabled) {
    report.add(warn("jit.cache", "the cache is disabled, {}", cost)
                   .with_fix(Owner::job, "unset CUDA_CACHE_DISABLE"));
  } else if (!writable) {
    report.add(warn("jit.cache", "{} cannot be written, {}",
                    folder.value_or("without HOME, the cache"), cost)
                   .with_fix(Owner::job, "set CUDA_CACHE_PATH to a writable folder"));
  } else {
    report.add(pass("jit.cache", "compiled PTX is kept in {}", *folder));
  }
}

}  // namespace cudactl::jit
