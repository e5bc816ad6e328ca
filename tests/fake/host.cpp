// Preloaded into the program under test. It moves the files that tell of GPUs into the folder
// FAKE_ROOT, so that a test can stage any machine, and a real driver on this one stays unseen.
// Opening PATH fails with the number in the staged file PATH.errno, if there is one.

#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

template <typename Function>
Function* original(Function* /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

std::string_view root() {
  const char* folder = std::getenv("FAKE_ROOT");
  return folder != nullptr ? folder : "";
}

std::string staged(std::string_view path) {
  bool moved = path == "/dev/";
  for (const char* prefix :
       {"/proc/driver", "/proc/modules", "/proc/1/", "/proc/sys/kernel/osrelease", "/sys/bus/pci",
        "/sys/module", "/dev/nvidia", "/dev/dxg", "/dev/kmsg", "/etc/ld.so.", "/etc/nv_tegra",
        "/.dockerenv", "/run/", "/usr/local/nvidia", "/usr/lib/wsl"}) {
    moved |= path.starts_with(prefix);
  }
  const bool system_folder = path.starts_with("/usr/") || path.starts_with("/lib");
  moved |= system_folder && path.find("/libcuda.so") != std::string_view::npos;
  return std::string{moved ? root() : ""}.append(path);
}

int staged_error(const std::string& path) {
  const int file = original(::open, "open")((path + ".errno").c_str(), O_RDONLY);
  if (file < 0) return 0;
  char digits[8]{};
  const bool read = ::read(file, digits, sizeof digits - 1) > 0;
  ::close(file);
  return read ? std::atoi(digits) : 0;
}

bool on_library_path(const std::string& name) {
  const char* list = std::getenv("LD_LIBRARY_PATH");
  for (std::string_view rest = list != nullptr ? list : ""; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (::access((std::string{folder} + '/' + name).c_str(), F_OK) == 0) return true;
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  return false;
}

}  // namespace

#pragma GCC visibility push(default)

int open(const char* path, int flags, ...) {
  std::va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const std::string file = staged(path);
  const int error = file != path && (flags & O_PATH) == 0 ? staged_error(file) : 0;
  if (error == 0) return original(::open, "open")(file.c_str(), flags, mode);
  errno = error;
  return -1;
}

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
