#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/variables.hpp"
#include "job/agent/records.hpp"

// What a program asked of the driver, as plain data. All times are the host's, in seconds.
namespace cudactl::trace {

/// Each list is innermost first.
struct Stack {
  struct Frame {
    std::string file;
    std::uint32_t position = 0;  ///< An address in an ELF file, or a line of Python.
  };

  std::vector<Frame> native;
  std::vector<Frame> python;
};

struct CallTotal {
  std::string_view name;
  std::uint64_t count = 0;
  std::uint64_t failures = 0;
  double seconds = 0;
};

struct Stream {
  agent::StreamType type = agent::StreamType::unknown;
  std::optional<int> device;
  bool non_blocking = false;
  int priority_asked = 0;
  int priority_given = 0;
  std::uint64_t created = 1;  ///< Streams that were alike and came one after the other are one.
  std::uint64_t launches = 0, graphs = 0, copies = 0, syncs = 0;
  std::vector<std::string> last_launches;  ///< The latest first.
  Stack creator;                           ///< Only if the priority was clamped.
  std::string name;                        ///< "legacy", "per-thread", or a number from 1.

  bool has_work() const { return launches + graphs + copies > 0; }
};

/// All events with the same flags.
struct Events {
  unsigned flags = 0;
  std::uint64_t created = 0, records = 0, waits = 0, timings = 0;
};

struct Kernel {
  std::string name;  ///< Demangled.
  std::uint64_t launches = 0;
  std::uint64_t captured = 0;

  bool operator==(const Kernel&) const = default;
};

struct Module {
  enum class State { unknown, native, cached, compiled };

  std::string file;   ///< Empty if the program built it in memory.
  std::string image;  ///< The one that the driver took: "sm_90", "compute_80", "cubin" or "PTX".
  bool in_fatbin = false;
  int gpu_arch = 0;  ///< 90 is sm_90.
  State state = State::unknown;
  bool stored = false;  ///< It was compiled, and the result went into the cache.
  double seconds = 0;

  /// The longest of the calls that loaded it.
  Stack loader;
  std::chrono::system_clock::time_point load_start, load_end;
  bool opened_compiler = false;
};

constexpr auto enum_names(Module::State /*of*/) {
  return std::array{"unknown", "native", "cached", "compiled"};
}

/// The calls of one pattern from one stack. agent::PlaceRecord says what the members count.
struct Place {
  agent::Pattern pattern = agent::Pattern::once;
  std::string_view call;
  Stack stack;
  double samples = 0, confirmed = 0, count = 0, bytes = 0, waits = 0, timings = 0;
  double seconds = 0, idle = 0;
  double first = 0, last = 0;  ///< Since the program started.
};

struct Failure {
  std::string_view call;
  int code = 0;
  std::uint64_t count = 0;
  double when = 0;  ///< Since the program started.
  std::string kernel;
  std::string reason;  ///< The driver's own, if its log has one.
  std::uint64_t bytes = 0;
  bool recovered = false;
  Stack stack;
};

struct CallInFlight {
  std::uint32_t thread = 0;
  std::string_view call;
  std::string stream;  ///< Empty if the call takes none.
  double seconds = 0;  ///< Until the records were read.
};

struct Process {
  std::uint32_t pid = 0;
  std::string program;
  std::optional<int> rank;
  double seconds = 0;  ///< From its first call to its last.
  std::string cache_directory;
  bool cache_disabled = false;
  catalog::JitSwitches jit;

  std::vector<CallTotal> calls;  ///< The longest first.
  std::vector<Stream> streams;
  std::vector<Events> events;
  std::vector<Kernel> kernels;  ///< The most launched first.
  std::vector<Module> modules;  ///< The slowest first.
  std::vector<Place> places;
  std::vector<Failure> failures;  ///< The earliest first.
  std::vector<CallInFlight> in_flight;
};

struct Trace {
  /// Why the agent could not be given to the program, as a clause. Empty if it was.
  std::string problem;
  std::vector<Process> processes;
  /// The processes that had no room for their records, or whose records were destroyed.
  std::size_t untraced = 0;
};

/// Whether a kernel has faulted, so that every later call fails.
bool has_fault(const Process& process);

/// "rank 3", "pid 812", "ranks 0-7", "pids 812, 815".
std::string process_names(const std::vector<const Process*>& processes);

}  // namespace cudactl::trace
