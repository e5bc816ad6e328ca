#include "report/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "support/file_descriptor.hpp"
#include "support/files.hpp"
#include "support/usage_error.hpp"

namespace cudactl {
namespace {

/// Unlike real_path, also arrives at a file that does not exist yet.
std::string follow_links(std::string path) {
  for (int hops = 0; hops < 40; ++hops) {
    const auto target = read_link(path);
    if (!target) break;
    path = target->starts_with('/') ? *target : folder_of(path) + '/' + *target;
  }
  return path;
}

mode_t mode_for(const std::string& path) {
  struct stat old{};
  if (::stat(path.c_str(), &old) == 0) return old.st_mode & 0777;
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return 0666 & ~mask;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_{std::move(path)}, target_{follow_links(path_)} {
  struct stat status{};
  const bool exists = ::stat(path_.c_str(), &status) == 0;
  if (!exists && (errno != ENOENT || path_.empty())) refuse(errno);
  if (exists && S_ISDIR(status.st_mode)) refuse(EISDIR);
  if (exists && ::access(path_.c_str(), W_OK) != 0) refuse(errno);
  // /dev/stdout may lead to a regular file, but one that the shell holds open.
  special_ = exists && (!S_ISREG(status.st_mode) || path_.starts_with("/dev/std") ||
                        path_.starts_with("/dev/fd/"));
  if (!special_ && ::access(folder_of(target_).c_str(), W_OK) != 0) refuse(errno);
}

void OutputFile::replace(std::string_view content) const {
  if (special_) {
    const FileDescriptor file{::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
    if (!file || !write_all(file.get(), content)) refuse(errno);
    return;
  }
  std::string draft = folder_of(target_) + "/.cudactl-XXXXXX";
  const FileDescriptor file{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!file) refuse(errno);
  ::fchmod(file.get(), mode_for(target_));  // Some file systems have no modes to set.
  if (!write_all(file.get(), content) || ::fsync(file.get()) != 0 ||
      std::rename(draft.c_str(), target_.c_str()) != 0) {
    const int error = errno;
    ::unlink(draft.c_str());
    refuse(error);
  }
}

void OutputFile::refuse(int error) const {
  throw UsageError{"cannot write '{}': {}", path_, error_text(error)};
}

}  // namespace cudactl
