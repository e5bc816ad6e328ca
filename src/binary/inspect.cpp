#include "binary/inspect.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <future>
#include <mutex>
#include <thread>

#include "binary/bad_file.hpp"
#include "binary/read.hpp"
#include "binary/walk.hpp"
#include "support/usage_error.hpp"

namespace cudactl::binary {
namespace {

/// More threads only contend for memory bandwidth.
constexpr unsigned most_threads = 8;

std::string_view name_of(const FoundFile& file) { return file.path; }
std::string_view name_of(const ZipEntry& entry) { return entry.name; }

bool worth_listing(const File& file) {
  return !file.problem.empty() || file.contents.module_count() > 0 ||
         (file.contents.format == Format::wheel && !file.member);
}

/// Applies `read` to every item, the largest first so that all threads finish together.
template <typename Item, typename Read>
std::vector<File> read_all(const std::vector<Item>& items, const InspectOptions& options,
                           const Read& read) {
  std::vector<const Item*> queue;
  queue.reserve(items.size());
  for (const auto& item : items) queue.push_back(&item);
  std::ranges::sort(queue, std::greater{}, &Item::size);

  std::vector<File> files;
  std::size_t taken = 0;
  std::mutex mutex;
  const auto work = [&] {
    for (std::unique_lock lock{mutex}; taken < queue.size();) {
      const Item& item = *queue[taken];
      if (options.progress) options.progress(taken, queue.size(), name_of(item));
      ++taken;
      lock.unlock();
      File file = read(item);
      lock.lock();
      if (worth_listing(file)) files.push_back(std::move(file));
    }
  };
  const auto threads = std::min(
      {std::size_t{std::thread::hardware_concurrency()}, std::size_t{most_threads}, items.size()});
  std::vector<std::future<void>> helpers;
  // With both policies, a process that may start no more threads does the work in get().
  for (std::size_t i = 1; i < threads; ++i) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, work));
  }
  work();
  for (auto& helper : helpers) helper.get();
  return files;
}

/// Fills in the file's contents from `read`, or its problem.
template <typename Read>
File attempt(File file, const InspectOptions& options, const Read& read) {
  try {
    if (file.problem.empty()) file.contents = read();
  } catch (const BadFile& problem) {
    file.problem = problem.what();
  }
  if (!options.keep_places && !is_bare(file.contents.format)) {
    file.contents.places = std::vector<ModulePlace>{};
  }
  return file;
}

File read_file(const FoundFile& found, const InspectOptions& options) {
  return attempt({.path = found.path, .problem = found.problem}, options, [&] {
    FileSource source{found.path};
    return read_contents(source, found.path);
  });
}

void add_wheel(const std::string& path, const InspectOptions& options, Input& input) {
  FileSource wheel{path};
  const auto entries = list_zip(wheel);
  input.files_read += entries.size();
  auto files = read_all(entries, options, [&](const ZipEntry& entry) {
    return attempt({.path = path, .member = entry}, options,
                   [&] { return read_contents(*open_zip_member(wheel, entry), ""); });
  });
  std::ranges::move(files, std::back_inserter(input.files));
}

void add_folder(const std::vector<FoundFile>& found, const InspectOptions& options, Input& input) {
  input.files_read += found.size();
  const auto read = [&](const FoundFile& file) { return read_file(file, options); };
  for (auto& file : read_all(found, options, read)) {
    try {
      if (file.contents.format == Format::wheel) {
        add_wheel(file.path, options, input);
        continue;
      }
    } catch (const BadFile& problem) {
      file.problem = problem.what();
    }
    input.files.push_back(std::move(file));
  }
}

void add_named_file(const std::string& path, const InspectOptions& options, Input& input) {
  File file = read_file({.path = path}, options);
  if (!file.problem.empty()) throw BadFile{file.problem};
  input.format = file.contents.format;
  if (input.format == Format::wheel) return add_wheel(path, options, input);
  if (input.format == Format::other) {
    if (FileSource{path}.size() == 0) throw BadFile{"is empty"};
    throw BadFile{
        "the bytes at offset 0 are not those of PTX, a cubin, a fatbin, an object, a library, an "
        "executable or a wheel; if it is a compressed or tar file, unpack it first"};
  }
  input.files_read = 1;
  input.files.push_back(std::move(file));
}

/// Nothing if an earlier path led to all that this one does.
std::optional<Input> inspect_path(const std::string& path, const InspectOptions& options,
                                  Walker& walker) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw BadFile{error_text()};
  if (!walker.is_new(status.st_dev, status.st_ino)) return std::nullopt;

  Input input{.path = path, .format = Format::folder};
  if (S_ISDIR(status.st_mode)) {
    add_folder(walker.files_under(path), options, input);
  } else {
    add_named_file(path, options, input);
  }
  if (input.files.empty()) input.files.push_back({.path = path, .contents = {input.format}});
  std::ranges::sort(input.files, {}, &File::name);
  return input;
}

}  // namespace

std::vector<Input> inspect(std::span<const std::string> paths, const InspectOptions& options) {
  std::vector<Input> inputs;
  Walker walker;
  for (const auto& path : paths) {
    try {
      if (auto input = inspect_path(path, options, walker)) inputs.push_back(std::move(*input));
    } catch (const BadFile& problem) {
      throw UsageError{"{}: {}", path, problem.what()};
    }
  }
  return inputs;
}

}  // namespace cudactl::binary
