#include "loader/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "files/bad_file.hpp"
#include "loader/shared_object.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"
#include "support/version.hpp"

namespace cudactl::loader {
namespace {

constexpr std::string_view cache_magic = "glibc-ld.so.cache1.1";

struct CacheHeader {
  std::array<char, cache_magic.size()> magic;
  std::uint32_t entries;
  std::array<std::uint32_t, 6> unused;
};

struct CacheEntry {
  std::uint32_t flags, name, path, os_version;
  std::uint64_t cpu_features;
};

template <typename T>
T cache_record(std::string_view bytes, std::size_t offset) {
  T record;
  std::memcpy(&record, bytes.data() + offset, sizeof record);
  return record;
}

/// A driver is tens of megabytes, and the toolkit's stub about a hundred kilobytes.
constexpr std::uint64_t largest_stub = 1 << 20;

void look_inside(DriverFile& driver, files::Source& file, const std::string& processor) {
  const auto built_for = elf_processor(file);
  if (file.size() == 0) {
    driver.defect = DriverFile::empty_file;
  } else if (!built_for) {
    driver.defect = "is not a shared library";
  } else if (built_for != processor) {
    driver.defect = "is for another architecture";
    driver.skipped = true;
  } else if (is_cut_short(file)) {
    driver.defect = fmt::format("is cut short at {} bytes", file.size());
  } else if (file.size() <= largest_stub) {
    std::string bytes(file.size(), '\0');
    file.read(0, bytes);
    driver.is_stub |= contains(bytes, {"\0stub.c\0", 8}) || contains(bytes, "stub version");
  }
}

}  // namespace

LoaderCache::LoaderCache(std::string file) : bytes_{std::move(file)} {
  // Before glibc 2.32, a table in an older format comes first.
  bytes_.erase(0, bytes_.find(cache_magic));
  if (bytes_.size() < sizeof(CacheHeader)) return;
  entries_ = std::min<std::size_t>(cache_record<CacheHeader>(bytes_, 0).entries,
                                   (bytes_.size() - sizeof(CacheHeader)) / sizeof(CacheEntry));
}

std::string_view LoaderCache::text_at(std::uint32_t offset) const {
  return offset < bytes_.size() ? bytes_.c_str() + offset : "";
}

std::vector<std::string> LoaderCache::paths_of(std::string_view name) const {
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < entries_; ++i) {
    const auto entry =
        cache_record<CacheEntry>(bytes_, sizeof(CacheHeader) + i * sizeof(CacheEntry));
    if (entry.cpu_features == 0 && text_at(entry.name) == name && !text_at(entry.path).empty()) {
      paths.emplace_back(text_at(entry.path));
    }
  }
  return paths;
}

std::string_view label_of(FoundBy rule) {
  constexpr std::array names{"LD_LIBRARY_PATH", "ld.so.cache", "default path",
                             "no search path",  "path",        "LD_PRELOAD",
                             "RPATH",           "RUNPATH",     "driver"};
  return names.at(static_cast<std::size_t>(rule));
}

std::string_view place_of(FoundBy rule) {
  switch (rule) {
    case FoundBy::library_path: return "on LD_LIBRARY_PATH";
    case FoundBy::cache: return "in the loader's cache";
    case FoundBy::default_path: return "in a system directory";
    default: return "not on the search path";
  }
}

SearchPath::SearchPath(const files::System& system)
    : system_{&system},
      cache_{system.files.read(LoaderCache::path).value_or("")},
      defaults_{words(
          fmt::format("/lib/{0}-linux-gnu /usr/lib/{0}-linux-gnu /lib64 /usr/lib64 /lib /usr/lib",
                      system.processor))} {
  if (!system.runs_ldconfig) return;
  for (auto& each : configured_directories(system.files)) {
    configured_.push_back(std::move(each.directory));
  }
}

std::string SearchPath::expand(std::string text, const std::string& owner) const {
  if (!contains(text, "$")) return text;
  const std::string multiarch = fmt::format("lib/{}-linux-gnu", system_->processor);
  const std::array<std::pair<std::string, std::string>, 3> tokens{
      {{"PLATFORM", system_->processor},
       {"LIB", system_->files.is_directory("/usr/" + multiarch) ? multiarch : "lib64"},
       {"ORIGIN", directory_of(owner)}}};
  for (const auto& [token, value] : tokens) {
    const std::string bare = '$' + token;
    text = replace_all(replace_all(text, fmt::format("${{{}}}", token), bare), bare, value);
  }
  return text;
}

std::vector<Candidate> SearchPath::candidates(const std::string& name,
                                              const Requester& requester) const {
  if (contains(name, "/")) {
    return {{requester.path.empty() ? name : expand(name, requester.path), FoundBy::path}};
  }
  std::vector<Candidate> found;
  const auto add = [&](const std::string& directory, FoundBy rule) {
    found.push_back({fmt::format("{}/{}", directory.empty() ? "." : directory, name), rule});
  };
  const auto add_list = [&](const std::string& list, const std::string& owner, FoundBy rule) {
    if (list.empty()) return;
    std::set<std::string> seen;  // TensorFlow repeats each of its entries hundreds of times.
    for (const std::string& entry : split(list, ':')) {
      if (seen.insert(entry).second) add(expand(entry, owner), rule);
    }
  };

  if (!requester.runpath) {
    for (const auto& [list, owner] : requester.rpaths) add_list(list, owner, FoundBy::rpath);
  }
  add_list(replace_all(system_->variable("LD_LIBRARY_PATH"), ";", ":"), requester.program,
           FoundBy::library_path);
  add_list(requester.runpath.value_or(""), requester.path, FoundBy::runpath);
  for (const std::string& directory : configured_) add(directory, FoundBy::cache);
  // The container toolkit replaces whatever the image's cache says about the driver.
  if (!system_->runs_ldconfig || !is_driver_library(name)) {
    for (std::string& path : cache_.paths_of(name))
      found.push_back({std::move(path), FoundBy::cache});
  }
  for (const std::string& directory : defaults_) add(directory, FoundBy::default_path);

  std::erase_if(found, [&](const Candidate& each) {
    return requester.no_default_paths &&
           (each.found_by == FoundBy::cache || each.found_by == FoundBy::default_path) &&
           (each.path.starts_with("/lib") || each.path.starts_with("/usr/lib"));
  });
  return found;
}

std::vector<ConfiguredDirectory> configured_directories(const files::FileSystem& files) {
  constexpr std::size_t most_directories = 1000;
  std::vector<std::string> configuration = files.glob("/etc/ld.so.conf.d", "*.conf");
  configuration.insert(configuration.begin(), "/etc/ld.so.conf");
  std::vector<ConfiguredDirectory> directories;
  for (const std::string& file : configuration) {
    for (const std::string& line : split(files.read(file, 1 << 16).value_or(""), '\n')) {
      const std::string text{trim(std::string_view{line}.substr(0, line.find('#')))};
      if (text.starts_with('/') && directories.size() < most_directories) {
        directories.push_back({files::normal_path(text), file});
      }
    }
  }
  return directories;
}

std::string prepend_library_path(const std::vector<std::string>& files) {
  std::vector<std::string> directories;
  for (const std::string& file : files) add_once(directories, directory_of(file));
  return fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                     shell_quote(join(directories, ":")));
}

bool is_driver_library(std::string_view name) {
  constexpr std::array stems{"libcuda.so", "libnvidia-", "libnvcuvid.so", "libcudadebugger.so",
                             "libnvoptix.so"};
  return std::ranges::any_of(stems, [&](const char* stem) { return name.starts_with(stem); });
}

std::string driver_version_in(const std::string& name) {
  const auto suffix = name.find(".so.");
  const std::string version = suffix == std::string::npos ? "" : name.substr(suffix + 4);
  // A driver's version starts with three digits. A bare .1, or Jetson's .1.1, is that of the ABI.
  return Version::from_text(version).value_or(Version{}).major >= 100 ? version : "";
}

std::optional<DriverFile> examine_driver(const files::System& system, const Candidate& candidate) {
  const std::string path = system.absolute(candidate.path);
  DriverFile driver{.path = candidate.path, .source = candidate.found_by};
  if (!system.files.exists(path)) {
    const auto target = system.files.read_link(path);
    if (!target) return std::nullopt;
    driver.defect = "is a link to the missing " + *target;
    driver.skipped = true;
    return driver;
  }
  const std::string real = system.files.real_path(path).value_or(path);
  driver.version = driver_version_in(base_name(real));
  driver.is_stub = contains(real, "/stubs/");
  driver.is_compat = contains(real, "compat/");
  try {
    look_inside(driver, *system.files.open(path), system.processor);
  } catch (const files::BadFile& problem) {
    driver.defect = fmt::format("cannot be read: {}", problem.what());
    driver.skipped = true;
  }
  return driver;
}

}  // namespace cudactl::loader
