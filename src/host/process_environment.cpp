#include "host/process_environment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "catalog/variables.hpp"
#include "host/sysfs.hpp"
#include "host/toolkit.hpp"
#include "support/file_descriptor.hpp"
#include "support/files.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::host {
namespace {

/// The variables are listed one by one, because a prefix such as CUDA_ would let a CUDA_API_TOKEN
/// into a bug report.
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
    "CUDA_COREDUMP_GENERATION_FLAGS",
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

Limit limit_of(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  const auto finite = [](std::uint64_t most) {
    return most != RLIM_INFINITY ? std::optional{most} : std::nullopt;
  };
  return {finite(limit.rlim_cur), finite(limit.rlim_max)};
}

/// Returns nothing if /dev/shm has no size option, which lets it take half the memory.
std::optional<std::uint64_t> shared_memory_size() {
  std::optional<std::uint64_t> kibibytes;
  for (const std::string& line : lines_of("/proc/mounts")) {
    const auto fields = words(line);
    if (fields.size() < 4 || fields[1] != "/dev/shm") continue;
    kibibytes.reset();  // A later mount covers an earlier one.
    for (const std::string& option : split(fields[3], ',')) {
      if (!option.starts_with("size=") || !option.ends_with('k')) continue;
      kibibytes = to_number<std::uint64_t>(option.substr(5, option.size() - 6));
    }
  }
  return kibibytes ? std::optional{*kibibytes << 10} : std::nullopt;
}

/// Closes what a call has opened, or returns why it could not.
int error_from(int descriptor) { return FileDescriptor{descriptor} ? 0 : errno; }

/// The driver reads its own directory, and from 570 on it names its threads.
int try_proc() {
  const int reading = error_from(::open("/proc/driver/nvidia/version", O_RDONLY | O_CLOEXEC));
  return reading != 0 && reading != ENOENT
             ? reading
             : error_from(::open("/proc/self/comm", O_WRONLY | O_CLOEXEC));
}

Directory try_directory(const std::string& path) {
  std::string nearest = path;
  // "/." fails for what is not a directory.
  while (::access((nearest + "/.").c_str(), W_OK) != 0) {
    if (errno != ENOENT || nearest == directory_of(nearest)) return {path, errno};
    nearest = directory_of(nearest);
  }
  return {path};
}

std::vector<Toolkit> find_toolkits() {
  std::vector<Toolkit> toolkits;
  for (const std::string& directory : split(variable("PATH").value_or(""), ':')) {
    const auto nvcc = real_path(directory + "/nvcc");
    if (!nvcc || contains(toolkits, *nvcc, &Toolkit::nvcc)) continue;
    const auto version = toolkit_version(files::local_files(), *nvcc);
    toolkits.push_back({*nvcc, version ? to_string(*version) : ""});
  }
  return toolkits;
}

}  // namespace

std::optional<std::string> ProcessEnvironment::variable(std::string_view name) const {
  for (const auto& [each, value] : variables) {
    if (each == name) return value;
  }
  return std::nullopt;
}

catalog::JitSwitches ProcessEnvironment::jit_switches() const {
  return catalog::read_jit_switches([&](const std::string& name) { return variable(name); });
}

bool is_switched_on(const char* name) { return catalog::reads_as_on(variable(name)); }

CgroupLimits read_cgroup_limits() {
  static constexpr std::uint64_t no_limit = std::uint64_t{1} << 60;
  const auto tighten = [](std::optional<std::uint64_t>& limit, const std::string& file) {
    const auto found = to_number<std::uint64_t>(first_word_of(file));
    if (found && found < limit.value_or(no_limit)) limit = found;
  };
  CgroupLimits limits;
  auto groups = lines_of("/proc/self/cgroup");
  groups.emplace_back("0::/");
  for (const std::string& line : groups) {
    const auto fields = split(line, ':');
    if (fields.size() != 3 ||
        (!fields[1].empty() && fields[1] != "memory" && fields[1] != "pids")) {
      continue;
    }
    std::string directory = "/sys/fs/cgroup/" + fields[1];
    for (const std::string& step : split(fields[2], '/')) {
      directory += step + '/';
      tighten(limits.memory, directory + "memory.max");
      tighten(limits.memory, directory + "memory.limit_in_bytes");
      tighten(limits.processes, directory + "pids.max");
    }
    for (const char* file : {"memory.events", "memory.oom_control"}) {
      const auto kills = to_number<std::uint64_t>(value_in(directory + file, "oom_kill "));
      limits.oom_kills = std::max(limits.oom_kills, kills.value_or(0));
    }
  }
  return limits;
}

ProcessEnvironment read_process_environment() {
  const std::string home_cache = variable("HOME").value_or("") + "/.nv/ComputeCache";
  const std::string mps_pipes = variable("CUDA_MPS_PIPE_DIRECTORY").value_or("/tmp/nvidia-mps");
  ProcessEnvironment found{
      .address_space = limit_of(RLIMIT_AS),
      .open_files = limit_of(RLIMIT_NOFILE),
      .processes = limit_of(RLIMIT_NPROC),
      .locked_memory = limit_of(RLIMIT_MEMLOCK),
      .cpu_time = limit_of(RLIMIT_CPU),
      .cgroup = read_cgroup_limits(),
      .shared_memory = shared_memory_size(),
      .is_root = ::geteuid() == 0,
      .has_rdma = !list_directory("/dev/infiniband").empty(),
      .memfd_error = error_from(::memfd_create("cudactl", MFD_CLOEXEC)),
      .socket_error = error_from(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)),
      .proc_error = try_proc(),
      .jit_cache = try_directory(variable("CUDA_CACHE_PATH").value_or(home_cache)),
      .mps_pipes = try_directory(mps_pipes),
      .mps_daemon = exists(mps_pipes + "/control"),
      .toolkits = find_toolkits(),
  };
  for (const char* name : cuda_variables) {
    if (const auto value = variable(name)) found.variables.push_back({name, *value});
  }
  return found;
}

}  // namespace cudactl::host
