#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ctime>

#include "job/agent/calls.hpp"

// What the agent writes and cudactl reads: one file of a fixed size for each process, mapped into
// it. Both come from one build, so the layout has no version.
namespace cudactl::agent {

/// A time in the unit of `now()`. cudactl measures that unit while the program runs.
using Ticks = std::uint64_t;

inline Ticks now() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();  // It takes a third of the time that clock_gettime does.
#else
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<Ticks>(time.tv_sec) * 1'000'000'000 + static_cast<Ticks>(time.tv_nsec);
#endif
}

/// A value that threads share. Unlike std::atomic, it lets the reader copy the records as bytes.
template <typename T>
struct Shared {
  T value;

  operator T() const { return __atomic_load_n(&value, __ATOMIC_ACQUIRE); }
  void set(T next) { __atomic_store_n(&value, next, __ATOMIC_RELEASE); }
  /// Returns the value before.
  T add(T amount = 1) { return __atomic_fetch_add(&value, amount, __ATOMIC_RELAXED); }
  /// It takes a fraction of the time, but loses an amount that another thread adds meanwhile.
  void add_alone(T amount = 1) { set(*this + amount); }
  T exchange(T next) { return __atomic_exchange_n(&value, next, __ATOMIC_ACQ_REL); }
  bool replace(T expected, T next) {
    return __atomic_compare_exchange_n(&value, &expected, next, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
  }
};

using Counter = Shared<std::uint64_t>;

/// A locked instruction would make the program wait for the CPU's caches. So the first threads each
/// count in a lane of their own, and only the others share lane 0.
using Lane = std::uint8_t;
inline constexpr std::size_t lane_count = 6;

inline void add_in_lane(Counter& counter, Lane lane, std::uint64_t amount = 1) {
  if (lane != 0) [[likely]] {
    counter.add_alone(amount);
  } else {
    counter.add(amount);
  }
}

struct Tally {
  Counter lanes[lane_count];

  void add(Lane lane) { add_in_lane(lanes[lane], lane); }
  std::uint64_t total() const {
    std::uint64_t sum = 0;
    for (const Counter& each : lanes) sum += each;
    return sum;
  }
};

/// A row of a Table.
using Index = std::uint32_t;
/// Where a string starts in Records::text. Zero is the empty string.
using Text = std::uint32_t;

/// Row 0 stands for all that is unknown or did not fit, so that totals stay right.
template <typename Row, std::size_t capacity>
struct Table {
  Shared<Index> last;
  Row rows[capacity];

  Row& operator[](Index index) { return rows[index < capacity ? index : 0]; }
  const Row& operator[](Index index) const { return rows[index < capacity ? index : 0]; }
  /// The rows in use, with row 0. A stray write by the program cannot make it too large.
  Index size() const { return std::min<Index>(last, capacity - 1) + 1; }
  /// Only one thread may append at a time.
  Index append(const Row& row) {
    const Index index = size();
    if (index == capacity) return 0;
    rows[index] = row;
    last.set(index);
    return index;
  }
};

struct CallRecord {
  Counter count, ticks, failures;
};

struct alignas(64) ThreadRecord {
  Shared<std::uint32_t> id;    ///< Zero while the row is free.
  Shared<std::uint32_t> call;  ///< One more than the row in `calls`, or zero between calls.
  Shared<Index> stream;
  Shared<Ticks> since;  ///< The start of that call, or the end of the last.
};

enum class StreamType : std::uint32_t { unknown, legacy, per_thread, created };

struct alignas(64) StreamRecord {
  static constexpr std::size_t remembered = 4;
  static constexpr Index graph = ~Index{0};

  StreamType type;
  std::int32_t device;
  std::uint32_t flags;
  std::int32_t priority_asked, priority_given;
  Index place;      ///< Where it was created, if its priority was clamped.
  Counter created;  ///< A new stream takes over the row of a destroyed one that was like it.
  /// It rises with each launch, though two at the same moment may count as one.
  Counter sequence;
  Shared<Index> recent[remembered];  ///< Launch N was of the kernel at N % remembered.
  Counter graphs, copies, waits;
  Tally launches;  ///< Of kernels, not of graphs.
};

/// All events that have the same flags.
struct EventRecord {
  Counter created, records, waits, timings;
};

struct alignas(64) KernelRecord {
  Text name;
  Tally launches;
  Counter captured;  ///< Launches that went into a graph instead of running.
};

/// One entry of a fatbin, or the whole of a bare cubin or PTX file.
struct ImageRecord {
  static constexpr std::uint8_t ptx = 1, cubin = 2;
  static constexpr std::uint8_t specific = 1, family = 2;

  std::uint8_t kind;
  std::uint8_t suffix;
  std::uint16_t arch;  ///< 90 is sm_90. Zero for a bare cubin or PTX file.

  bool operator==(const ImageRecord&) const = default;
};

struct ModuleRecord {
  Text file;  ///< The file that holds it. Empty if it was in the program's heap.
  ImageRecord images[24];
  Shared<std::uint32_t> gpu_arch;
  Counter uses;   ///< The kernels and variables that were taken from it.
  Counter ticks;  ///< In loading it, and in each call that may have had to finish the loading.
  /// The longest of those calls. Its place is known if it was slow.
  Shared<Ticks> longest, longest_end;
  Shared<Index> place;
  /// The driver opened its PTX compiler during that call, which it does not for a hit in the cache.
  Shared<std::uint32_t> opened_compiler;
};

/// Why the stack of a call was looked at.
enum class Pattern : std::uint32_t {
  once,            ///< A failure, a clamped priority or a slow load, whose record points here.
  sync,            ///< A wait that left the GPU without a kernel to run.
  default_stream,  ///< Work on the legacy stream, right after work on a stream that it waits for.
  pageable,        ///< A large asynchronous copy from or to pageable memory.
  allocation,      ///< An allocation that follows a release.
  timing_event,    ///< The creation of an event with timing.
};
inline constexpr std::size_t pattern_count = 6;

struct Frame {
  Text file;
  std::uint32_t position;  ///< A line of Python, or an address relative to an ELF file's load bias.
};

/// The calls of one pattern that came from one stack. Stacks are sampled, and each sample stands
/// for the calls that were skipped before it, so all but `samples` and `confirmed` are estimates.
struct PlaceRecord {
  static constexpr std::size_t depth = 40;

  Pattern pattern;
  std::uint32_t call;
  std::uint32_t native_frames, python_frames;  ///< In `frames`, in that order, innermost first.
  Counter samples, count, ticks;
  Shared<Ticks> first, last;
  /// The samples that bore the suspicion out. For default_stream, another stream then had to wait.
  /// For pageable, the copy was repeated or the program went on without waiting for it.
  Counter confirmed;
  Counter bytes;  ///< Of pageable copies.
  Counter idle;   ///< The ticks after syncs in which the GPU could have had work.
  Counter waits;  ///< For the timing events, whose records are in `count` and `ticks`.
  Counter timings;
  Frame frames[depth];
};

/// The first time that a call gave an error code.
struct FailureRecord {
  std::uint32_t call;
  std::int32_t code;
  Ticks when;
  Shared<Ticks> latest;
  Index place;
  Text kernel;
  Text log;  ///< The end of the driver's log.
  Counter count;
  Counter bytes;  ///< Of the latest allocation that failed.
  /// The program freed memory or asked for a little less, and the allocation then succeeded.
  Shared<std::uint32_t> recovered;
};

/// The innermost launcher's comes first, since torchrun may itself run under mpirun or srun.
inline constexpr const char* rank_variables[]{"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                              "PMI_RANK", "SLURM_PROCID"};

/// The files are numbered from 0, and named like the agent with a dot and that number.
inline constexpr int most_processes = 256;

struct Records {
  static constexpr std::uint32_t ready = 0x63617274;

  Shared<std::uint32_t> state;
  /// While it is set, calls pass unrecorded. The benchmark switches it within one process.
  Shared<std::uint32_t> paused;
  std::uint32_t pid;
  Text program;
  /// These are from its environment.
  Text rank, home, cache_path, cache_disable, force_ptx_jit, force_jit;
  Ticks started;

  EventRecord events[8];  ///< By their flags.
  ThreadRecord threads[256];
  CallRecord calls[lane_count][call_count];
  Table<StreamRecord, 512> streams;
  Table<KernelRecord, 4096> kernels;
  Table<ModuleRecord, 2048> modules;
  Table<PlaceRecord, 1024> places;
  Table<FailureRecord, 64> failures;
  char text[1 << 20];
};

}  // namespace cudactl::agent
