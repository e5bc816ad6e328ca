#include "host/surroundings.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "support/file_descriptor.hpp"
#include "support/files.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"

namespace cudactl::host {
namespace {

/// A list, because a prefix such as CUDA_ would let a CUDA_API_TOKEN into a bug report.
constexpr const char* cuda_variables[]{
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
    "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_MODULE_LOADING",
    "CUDA_FORCE_PTX_JIT",
    "CUDA_FORCE_JIT",
    "CUDA_DISABLE_PTX_JIT",
    "CUDA_DISABLE_JIT",
    "CUDA_CACHE_DISABLE",
    "CUDA_CACHE_PATH",
    "CUDA_CACHE_MAXSIZE",
    "CUDA_DEVICE_WAITS_ON_EXCEPTION",
    "CUDA_ENABLE_COREDUMP_ON_EXCEPTION",
    "CUDA_MANAGED_FORCE_DEVICE_ALLOC",
    "CUDA_INJECTION64_PATH",
    "CUDA_MPS_PIPE_DIRECTORY",
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
    "CUDA_HOME",
    "CUDA_PATH",
    "NVIDIA_VISIBLE_DEVICES",
    "NVIDIA_DRIVER_CAPABILITIES",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
};

std::optional<std::string> container_marker() {
  for (const char* file : {"/.dockerenv", "/run/.containerenv", "/.singularity.d"}) {
    if (exists(file)) return file;
  }
  for (const char* name : {"KUBERNETES_SERVICE_HOST", "ENROOT_PID", "container"}) {
    if (variable(name)) return std::string{"$"} + name;
  }
  const std::string groups = read_file("/proc/1/cgroup").value_or("");
  for (const char* word : {"docker", "kubepods", "containerd", "lxc"}) {
    if (contains(groups, word)) return std::string{word} + " in /proc/1/cgroup";
  }
  return std::nullopt;
}

std::optional<std::uint64_t> soft_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

int try_memfd() {
  const FileDescriptor file{::memfd_create("cudactl", MFD_CLOEXEC)};
  return file ? 0 : errno;
}

Folder try_folder(const std::string& path) {
  std::string nearest = path;
  // "/." fails for what is not a folder.
  while (::access((nearest + "/.").c_str(), W_OK) != 0) {
    if (errno != ENOENT || nearest == folder_of(nearest)) return {path, errno};
    nearest = folder_of(nearest);
  }
  return {path};
}

std::string toolkit_version(const std::string& root) {
  for (const char* folder : {"/include", "/targets/x86_64-linux/include"}) {
    const auto header = words(read_file(root + folder + "/cuda.h", 1 << 15).value_or(""));
    for (std::size_t i = 0; i + 1 < header.size(); ++i) {
      const auto number =
          header[i] == "CUDA_VERSION" ? to_number<int>(header[i + 1]) : std::nullopt;
      if (number) return to_string(Version::from_cuda(*number));
    }
  }
  return "";
}

std::vector<Toolkit> find_toolkits() {
  std::vector<Toolkit> toolkits;
  for (const std::string& folder : split(variable("PATH").value_or(""), ':')) {
    const auto nvcc = real_path(folder + "/nvcc");
    if (!nvcc || std::ranges::count(toolkits, *nvcc, &Toolkit::nvcc) > 0) continue;
    toolkits.push_back({*nvcc, toolkit_version(folder_of(folder_of(*nvcc)))});
  }
  return toolkits;
}

}  // namespace

std::optional<std::string> Surroundings::variable(std::string_view name) const {
  for (const auto& [each, value] : variables) {
    if (each == name) return value;
  }
  return std::nullopt;
}

Surroundings read_surroundings() {
  const std::string release = lower(read_file("/proc/sys/kernel/osrelease").value_or(""));
  const std::string home_cache = variable("HOME").value_or("") + "/.nv/ComputeCache";
  Surroundings found{
      .container = container_marker(),
      .wsl = exists("/dev/dxg") || contains(release, "microsoft"),
      .tegra = exists("/etc/nv_tegra_release") || contains(release, "tegra"),
      .address_space_limit = soft_limit(RLIMIT_AS),
      .open_files_limit = soft_limit(RLIMIT_NOFILE),
      .memfd_error = try_memfd(),
      .jit_cache = try_folder(variable("CUDA_CACHE_PATH").value_or(home_cache)),
      .mps_pipes = try_folder(variable("CUDA_MPS_PIPE_DIRECTORY").value_or("/tmp/nvidia-mps")),
      .toolkits = find_toolkits(),
  };
  for (const char* name : cuda_variables) {
    if (const auto value = variable(name)) found.variables.emplace_back(name, *value);
  }
  return found;
}

}  // namespace cudactl::host
