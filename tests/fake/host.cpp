// Preloaded into the program under test. It moves the system's files into the directory FAKE_ROOT,
// so that a test can stage any machine, and a real driver on this one stays unseen.
// Opening PATH fails with the number in the staged file PATH.errno, if there is one, and the staged
// file PATH.mode gives it an octal mode, and the owner 1 and the group 44.
// With PATH.delay, opening takes that many milliseconds unless another process has PATH open.

#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

template <typename Function>
Function* original(Function* /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

std::string_view root() {
  const char* directory = std::getenv("FAKE_ROOT");
  return directory != nullptr ? directory : "";
}

bool starts_with_any(std::string_view path, std::initializer_list<const char*> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](const char* prefix) { return path.starts_with(prefix); });
}

bool is_there(const std::string& path) {
  struct stat link{};  // Those in /proc lead to no file.
  return ::fstatat(AT_FDCWD, path.c_str(), &link, AT_SYMLINK_NOFOLLOW) == 0;
}

/// The paths that tell of the machine. What is not staged there does not exist.
bool is_always_staged(std::string_view path) {
  const bool in_libraries = starts_with_any(path, {"/usr/", "/lib"});
  if (in_libraries && (path.find("/libcuda.so") != std::string_view::npos)) return true;
  // The system's Python packages are hidden from cudactl, but not from the tests' own tools.
  if (in_libraries && path.find("/dist-packages") != std::string_view::npos) {
    return std::string_view{program_invocation_short_name} == "cudactl";
  }
  if (path.starts_with("/usr/lib/")) path.remove_prefix(4);
  return path == "/dev" || path == "/dev/" || path == "/proc" || path == "/usr/bin/" ||
         starts_with_any(path, {"/proc/",         "/sys/",
                                "/run/",          "/etc/",
                                "/boot/",         "/.dockerenv",
                                "/.flatpak-info", "/.singularity.d",
                                "/dev/nv",        "/dev/dxg",
                                "/dev/kmsg",      "/dev/infiniband",
                                "/dev/.lxc",      "/var/lib/",
                                "/var/log/",      "/var/cache/",
                                "/var/run/",      "/lib/mod",
                                "/lib/firmware",  "/lib/udev",
                                "/lib/systemd",   "/lib/os-release",
                                "/lib/wsl",       "/usr/local/nvidia",
                                "/usr/bin/nv-",   "/usr/bin/nvidia-",
                                "/usr/bin/gcc-",  "/usr/bin/srun",
                                "/opt/slurm",     "/opt/nvidia/nvlsm",
                                "/tmp/nvidia-mps"});
}

std::string staged(std::string_view path) {
  std::string moved = std::string{root()}.append(path);
  const bool of_this_process =
      starts_with_any(path, {"/proc/self/", "/proc/thread-self/"}) &&
      !starts_with_any(path, {"/proc/self/status", "/proc/self/cgroup", "/proc/self/attr"});
  const bool of_a_process = path.starts_with("/proc/") && path.size() > 6 &&
                            std::isdigit(path[6]) != 0 && !path.starts_with("/proc/1/");
  const bool is_needed =
      of_this_process || of_a_process || starts_with_any(path, {"/etc/passwd", "/etc/group"});
  if (!is_needed && is_always_staged(path)) return moved;
  // Programs need these to run, so each is the real one unless it is staged.
  const bool may_be_staged =
      is_needed || starts_with_any(path, {"/usr/", "/lib/", "/lib64/", "/opt/", "/var/"});
  return may_be_staged && !root().empty() && is_there(moved) ? moved : std::string{path};
}

/// 0 if there is no such file.
int staged_number(const std::string& path, int base = 10) {
  const int file = original(::open, "open")(path.c_str(), O_RDONLY);
  if (file < 0) return 0;
  char digits[8]{};
  const bool read = ::read(file, digits, sizeof digits - 1) > 0;
  ::close(file);
  return read ? static_cast<int>(std::strtol(digits, nullptr, base)) : 0;
}

int staged_error(const std::string& path) { return staged_number(path + ".errno"); }

/// Whether opening is staged to fail; then errno is set.
bool is_refused(const char* path) {
  const std::string file = staged(path);
  const int error = file != path ? staged_error(file) : 0;
  if (error != 0) errno = error;
  return error != 0;
}

/// A GPU without persistence mode starts for its first client. The lock lasts as long as the
/// process.
void wait_for_start(const char* path) {
  if (!std::string_view{path}.starts_with("/dev/nvidia")) return;
  const std::string delay = staged(path) + ".delay";
  const int clients = original(::open, "open")(delay.c_str(), O_RDONLY | O_CLOEXEC);
  if (clients < 0) return;
  if (::flock(clients, LOCK_EX | LOCK_NB) == 0)
    ::usleep(1000 * static_cast<unsigned>(staged_number(delay)));
  ::flock(clients, LOCK_SH);
}

int open_staged(int directory, const char* path, int flags, std::va_list rest) {
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  if ((flags & O_PATH) == 0 && is_refused(path)) return -1;
  wait_for_start(path);
  return original(::openat, "openat")(directory, staged(path).c_str(), flags, mode);
}

int stat_staged(const char* path, struct stat* status, int flags) {
  const std::string file = staged(path);
  if (::fstatat(AT_FDCWD, file.c_str(), status, flags) != 0) return -1;
  if (const int mode = file != path ? staged_number(file + ".mode", 8) : 0) {
    status->st_mode = (status->st_mode & S_IFMT) | mode;
    status->st_uid = 1;
    status->st_gid = 44;
  }
  return 0;
}

bool on_library_path(const std::string& name) {
  const char* list = std::getenv("LD_LIBRARY_PATH");
  for (std::string_view rest = list != nullptr ? list : ""; !rest.empty();) {
    const std::string_view directory = rest.substr(0, rest.find(':'));
    if (is_there(std::string{directory} + '/' + name)) return true;
    rest.remove_prefix(std::min(directory.size() + 1, rest.size()));
  }
  return false;
}

}  // namespace

#pragma GCC visibility push(default)

int open(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const int file = open_staged(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return file;
}

int openat(int directory, const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const int file = open_staged(directory, path, flags, rest);
  va_end(rest);
  return file;
}

FILE* fopen(const char* path, const char* mode) {
  return is_refused(path) ? nullptr : original(::fopen, "fopen")(staged(path).c_str(), mode);
}

int access(const char* path, int mode) noexcept {
  return is_refused(path) && mode != F_OK
             ? -1
             : original(::access, "access")(staged(path).c_str(), mode);
}

int stat(const char* path, struct stat* status) noexcept { return stat_staged(path, status, 0); }

int lstat(const char* path, struct stat* status) noexcept {
  return stat_staged(path, status, AT_SYMLINK_NOFOLLOW);
}

// The same under their other names: with large files, and as built for glibc before 2.33.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
[[gnu::alias("open")]] int open64(const char* path, int flags, ...);
[[gnu::alias("openat")]] int openat64(int directory, const char* path, int flags, ...);
[[gnu::alias("fopen")]] FILE* fopen64(const char* path, const char* mode);

extern "C" int __xstat(int /*version*/, const char* path, struct stat* status) noexcept {
  return stat(path, status);
}

extern "C" int __lxstat(int /*version*/, const char* path, struct stat* status) noexcept {
  return lstat(path, status);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

DIR* opendir(const char* path) { return original(::opendir, "opendir")(staged(path).c_str()); }

ssize_t readlink(const char* path, char* buffer, size_t size) noexcept {
  return original(::readlink, "readlink")(staged(path).c_str(), buffer, size);
}

char* realpath(const char* path, char* buffer) noexcept {
  const std::string file = staged(path);
  // Where it was given no buffer, only the newer of glibc's two versions allocates one.
  char* real = ::canonicalize_file_name(file.c_str());
  if (real == nullptr) return nullptr;
  if (file != path && std::string_view{real}.starts_with(root())) {
    std::memmove(real, real + root().size(), std::strlen(real) - root().size() + 1);
  }
  if (buffer == nullptr) return real;
  std::memcpy(buffer, real, std::strlen(real) + 1);
  std::free(real);
  return buffer;
}

int memfd_create(const char* name, unsigned flags) noexcept {
  const int error = staged_error(std::string{root()} + "/memfd_create");
  if (error == 0) return original(::memfd_create, "memfd_create")(name, flags);
  errno = error;
  return -1;
}

void* dlopen(const char* name, int flags) noexcept {
  const std::string library = name != nullptr ? name : "";
  const bool hidden =
      (library == "libcuda.so.1" || library == "libnvidia-ml.so.1") && !on_library_path(library);
  return original(::dlopen, "dlopen")(hidden ? ("/nowhere/" + library).c_str() : name, flags);
}

#pragma GCC visibility pop
