#include "job/agent/process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace cudactl::agent {
namespace {

/// The program may need the same file system, so the records never take the last of it.
constexpr std::uint64_t room_to_leave = 32 << 20;

enum State { unstarted, starting, started };

Shared<int> state;
Shared<Process*> current;
pthread_key_t thread_key;

/// The file is made beside the agent, whose directory is private. If it stays empty, cudactl knows
/// that a process went untraced.
Records* map_records(const char* agent) {
  char path[PATH_MAX];
  int file = -1;
  int number = 0;
  for (; number <= most_processes; ++number) {
    std::snprintf(path, sizeof path, "%s.%d", agent, number);
    file = ::open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 || errno != EEXIST) break;
  }
  if (file < 0) return nullptr;

  // Writing to a page that the file system has no room for would be a SIGBUS, and making a file
  // that is over the limit a SIGXFSZ.
  struct statvfs disk{};
  rlimit limit{};
  const bool fits = number < most_processes && ::fstatvfs(file, &disk) == 0 &&
                    (disk.f_blocks == 0 || disk.f_bavail * disk.f_frsize > room_to_leave) &&
                    ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof(Records) &&
                    ::posix_fallocate(file, 0, sizeof(Records)) == 0;
  void* memory = fits
                     ? ::mmap(nullptr, sizeof(Records), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  ::close(file);
  return memory != MAP_FAILED ? static_cast<Records*>(memory) : nullptr;
}

Getters find_getters() {
  Getters getters{};
  const auto find = []<typename Function>(Function& getter, const char* symbol) {
    getter = reinterpret_cast<Function>(driver_function(symbol));
  };
  find(getters.context, "cuCtxGetCurrent");
  find(getters.device, "cuCtxGetDevice");
  find(getters.attribute, "cuDeviceGetAttribute");
  find(getters.stream_flags, "cuStreamGetFlags");
  find(getters.stream_priority, "cuStreamGetPriority");
  find(getters.is_capturing, "cuStreamIsCapturing");
  find(getters.pointer_attributes, "cuPointerGetAttributes");
  find(getters.function_name, "cuFuncGetName");
  find(getters.kernel_name, "cuKernelGetName");
  find(getters.log, "cuLogsDumpToMemory");
  return getters;
}

Process* start(const Getters& getters, const char* agent) {
  void* memory =
      ::mmap(nullptr, sizeof(Process), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* process = static_cast<Process*>(memory);
  process->records = map_records(agent);
  if (process->records == nullptr) return nullptr;
  process->driver = getters;
  process->text_size = 1;

  Records& records = *process->records;
  records.pid = ::getpid();
  records.program = process->intern(program_invocation_short_name);
  const auto variable = [&](const char* name) {
    const char* value = std::getenv(name);
    return process->intern(value != nullptr ? value : "");
  };
  for (const char* name : rank_variables) {
    if (records.rank == 0) records.rank = variable(name);
  }
  records.home = variable("HOME");
  records.cache_path = variable("CUDA_CACHE_PATH");
  records.cache_disable = variable("CUDA_CACHE_DISABLE");
  records.force_ptx_jit = variable("CUDA_FORCE_PTX_JIT");
  records.force_jit = variable("CUDA_FORCE_JIT");
  records.started = now();
  records.state.set(Records::ready);
  return process;
}

void forget_parent() {
  if (Process* parents = current.exchange(nullptr)) parents->is_parents = true;
  state.set(unstarted);
  ::pthread_setspecific(thread_key, nullptr);
}

void install_handlers() {
  ::pthread_key_create(&thread_key, [](void* row) { static_cast<ThreadRecord*>(row)->id.set(0); });
  ::pthread_atfork(nullptr, nullptr, forget_parent);
}

}  // namespace

Text Process::intern(std::string_view text) {
  if (text.empty()) return 0;
  std::uint64_t hash = 0;
  for (const char each : text) hash = mix(hash, each);
  if (const auto* known = texts.find(hash | 1)) return *known;
  if (text.size() >= sizeof records->text - text_size) return 0;
  const Text start = text_size;
  std::memcpy(records->text + start, text.data(), text.size());
  text_size += static_cast<Text>(text.size() + 1);
  texts.insert(hash | 1).set(start);
  return start;
}

Process* this_process() {
  if (state == started) return current;
  // The loader is asked first. A thread that waits below may be holding the loader's lock.
  const Getters getters = find_getters();
  Dl_info agent{};
  ::dladdr(&state, &agent);
  if (state.replace(unstarted, starting)) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ::pthread_once(&once, install_handlers);
    current.set(start(getters, agent.dli_fname));
    state.set(started);
  }
  while (state != started) ::sched_yield();
  return current;
}

ThreadRecord& claim_thread(Process& process) {
  const auto id = static_cast<std::uint32_t>(::syscall(SYS_gettid));
  auto& rows = process.records->threads;
  for (ThreadRecord* row = rows + 1; row != std::end(rows); ++row) {
    if (row->id != 0 || !row->id.replace(0, id)) continue;
    ::pthread_setspecific(thread_key, row);
    return *row;
  }
  return rows[0];
}

}  // namespace cudactl::agent
