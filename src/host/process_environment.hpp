#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/variables.hpp"
#include "support/reflection.hpp"

/// What this process was given: its variables, limits, directories and toolkits.
namespace cudactl::host {

struct Variable {
  std::string name, value;
  CUDACTL_MEMBERS(name, value)
};

struct Toolkit {
  std::string nvcc;
  std::string version;  ///< Empty if its headers do not say.
  CUDACTL_MEMBERS(nvcc, version)
};

/// A directory that the driver needs to write to.
struct Directory {
  std::string path;
  int error = 0;  ///< The errno, if it can be neither written to nor made.
  CUDACTL_MEMBERS(path, error)
};

/// One of ulimit's limits. An empty value means unlimited.
struct Limit {
  std::optional<std::uint64_t> soft, hard;
  CUDACTL_MEMBERS(soft, hard)
};

/// The tightest limits of this process's cgroup and those above it.
struct CgroupLimits {
  std::optional<std::uint64_t> memory, processes;
  std::uint64_t oom_kills = 0;
  CUDACTL_MEMBERS(memory, processes, oom_kills)
};

struct ProcessEnvironment {
  std::vector<Variable> variables;  ///< Only those that bear on CUDA.
  Limit address_space, open_files, processes, locked_memory, cpu_time;
  CgroupLimits cgroup;
  std::optional<std::uint64_t> shared_memory;  ///< The size of /dev/shm.
  bool is_root = false;
  bool has_rdma = false;
  int memfd_error = 0;
  int socket_error = 0;
  int proc_error = 0;  ///< From opening a file of /proc that the driver uses.
  Directory jit_cache, mps_pipes;
  bool mps_daemon = false;  ///< The MPS daemon's control pipe exists.
  std::vector<Toolkit> toolkits;

  std::optional<std::string> variable(std::string_view name) const;
  catalog::JitSwitches jit_switches() const;

  CUDACTL_MEMBERS(variables, address_space, open_files, processes, locked_memory, cpu_time, cgroup,
                  shared_memory, is_root, has_rdma, memfd_error, socket_error, proc_error,
                  jit_cache, mps_pipes, mps_daemon, toolkits)
};

ProcessEnvironment read_process_environment();
/// Reads version 2 of cgroups, and the memory and pids controllers of version 1.
CgroupLimits read_cgroup_limits();

/// Whether the driver takes this process's CUDA_LAUNCH_BLOCKING, or one of its like, as on.
bool is_switched_on(const char* name);

}  // namespace cudactl::host
