#include "job/trace/findings.hpp"

#include <cuda.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "catalog/errors.hpp"
#include "job/trace/locator.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::trace {
namespace {

using agent::Pattern;

// A cost matters if it is at least this long, this share of its loop, and this share of the time
// between the process's first and last call.
constexpr double least_seconds = 0.005;
constexpr double least_of_loop = 0.05;
constexpr double least_of_run = 0.01;
/// Fewer calls than this from one place are no loop.
constexpr double least_repeats = 50;
/// PTX that has gone into the cache costs only one start, so it has to take longer.
constexpr double least_first_compile = 0.5;

/// From the end of a kernel until the host knows, and from a launch until the kernel starts.
constexpr double sync_latency = 5e-6;
/// A pageable copy that is slower than this is waiting for earlier work, which is not its cost.
constexpr double slowest_staging = 4e9;

/// One mistake of one process.
struct Mistake {
  std::string_view id;
  Location location;
  double cost = 0;  ///< It orders the mistakes of one id.
  std::string message;
  std::vector<std::string> evidence;
  std::string fix;  ///< Empty for the catalogue's.
  const Process* process = nullptr;
};

std::string at(const Location& location) {
  return location.text.empty() ? "" : " at " + location.text;
}

/// A count that comes from samples is given to two digits.
std::string count_text(const Place& place) {
  if (place.count == place.samples || place.count < 100) return fmt::format("{:.0f}", place.count);
  const double unit = std::pow(10, std::floor(std::log10(place.count)) - 1);
  return fmt::format("about {:.0f}", std::round(place.count / unit) * unit);
}

bool matters(double cost, const Place& place, const Process& process,
             double least = least_seconds) {
  return cost >= least && cost >= least_of_loop * (place.last - place.first) &&
         cost >= least_of_run * process.seconds;
}

std::string cost_text(double cost, const Place& place) {
  const double loop = std::max(cost, place.last - place.first);
  return fmt::format("{}, {:.0f}% of the loop's time", human_duration(cost), 100 * cost / loop);
}

/// The kernels have to run anyway, so the cost is not the wait but the idle GPU after it.
std::optional<Mistake> sync_in_loop(const Place& place, const Location& where,
                                    const Process& process) {
  const double cost = std::min(place.seconds, place.idle + place.count * sync_latency);
  if (place.count < least_repeats || !matters(cost, place, process)) return std::nullopt;
  return Mistake{
      "trace.sync",
      where,
      cost,
      fmt::format("a loop waits for the GPU {} times{}", count_text(place), at(where)),
      {fmt::format("after {} the GPU is idle for about {}", place.call, cost_text(cost, place))},
      where.python ? "Keep the value on the GPU and read it after the loop, or every Nth step. "
                     "`.item()`, `.cpu()`, `print` and `if tensor` all wait, and so does "
                     "`.to(device)` without `non_blocking=True`."
                   : ""};
}

std::optional<Mistake> serializing(const Place& place, const Location& where,
                                   const Process& /*process*/) {
  constexpr double least_barriers = 4;
  if (place.confirmed < least_barriers || place.confirmed < place.samples / 2) return std::nullopt;
  return Mistake{"trace.default-stream",
                 where,
                 place.count,
                 fmt::format("work on the legacy default stream{} holds up other streams {} times",
                             at(where), count_text(place)),
                 {fmt::format("each {} waits for every blocking stream, and they then wait for it",
                              place.call)},
                 where.python
                     ? "Give this work a stream of its own, or create the other streams as "
                       "non-blocking."
                     : ""};
}

std::optional<Mistake> pageable_copy(const Place& place, const Location& where,
                                     const Process& process) {
  const double cost = std::min(place.seconds, place.bytes / slowest_staging);
  if (place.confirmed <= place.samples / 2 || !matters(cost, place, process)) return std::nullopt;
  const auto bytes = static_cast<std::uint64_t>(std::min(place.bytes, 1e18));
  return Mistake{
      "trace.pageable",
      where,
      cost,
      place.count > 1 ? fmt::format("{} asynchronous copies{} use pageable memory",
                                    count_text(place), at(where))
                      : fmt::format("an asynchronous copy{} uses pageable memory", at(where)),
      {fmt::format("{} of {} holds the host for {}", place.call, human_bytes(bytes),
                   place.count > 1 ? cost_text(cost, place) : human_duration(cost))},
      where.python ? "Pin the host tensor, with `pin_memory=True` in the DataLoader or where it "
                     "is made, and copy with `non_blocking=True`."
                   : ""};
}

std::optional<Mistake> allocation_in_loop(const Place& place, const Location& where,
                                          const Process& process) {
  // The releases cost about as much again, but their time may be a wait for kernels.
  if (place.count < least_repeats || !matters(2 * place.seconds, place, process))
    return std::nullopt;
  return Mistake{
      "trace.allocation",
      where,
      place.seconds,
      fmt::format("a loop allocates and frees memory {} times{}", count_text(place), at(where)),
      {fmt::format("{} takes {}, and each free may wait for the GPU", place.call,
                   cost_text(place.seconds, place))},
      where.python ? "Let the framework's allocator keep its memory: take `empty_cache()` and "
                     "the like out of the loop, and reuse pinned buffers."
                   : ""};
}

std::optional<Mistake> untimed_events(const Place& place, const Location& where,
                                      const Process& process) {
  constexpr double least_records = 500;
  if (place.timings > 0 || place.waits < place.count / 2 || place.count < least_records ||
      !matters(place.seconds, place, process, 0)) {
    return std::nullopt;
  }
  return Mistake{"trace.event",
                 where,
                 place.seconds,
                 fmt::format("events that are created with timing{} only order work", at(where)),
                 {fmt::format("{:.0f} records take {}, and no elapsed time is ever read",
                              place.count, cost_text(place.seconds, place))},
                 where.python ? "Create them without timing: `enable_timing=False` in PyTorch, "
                                "`disable_timing=True` in CuPy."
                              : ""};
}

struct PatternRule {
  Pattern pattern;
  std::optional<Mistake> (*judge)(const Place&, const Location&, const Process&);
};

constexpr PatternRule pattern_rules[]{{Pattern::default_stream, serializing},
                                      {Pattern::sync, sync_in_loop},
                                      {Pattern::pageable, pageable_copy},
                                      {Pattern::allocation, allocation_in_loop},
                                      {Pattern::timing_event, untimed_events}};

void merge(Place& total, const Place& place) {
  for (const auto member : {&Place::samples, &Place::confirmed, &Place::count, &Place::bytes,
                            &Place::waits, &Place::timings, &Place::seconds, &Place::idle}) {
    total.*member += place.*member;
  }
  total.first = std::min(total.first, place.first);
  total.last = std::max(total.last, place.last);
}

/// A healthy program makes these calls fail all the time.
bool is_routine(const Failure& failure, bool program_failed, bool used_gpu) {
  switch (failure.code) {
    // A job that uses a GPU may have helpers, such as a data loader's workers, that cannot.
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_NO_DEVICE: return !program_failed && used_gpu;
    case CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED: return true;
    case CUDA_ERROR_OUT_OF_MEMORY:
      if (failure.recovered) return true;
      break;
    // These answer a question: is there such a kernel, does this machine have that feature?
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_NOT_PERMITTED:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
    case CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE:
      if (!program_failed && failure.kernel.empty()) return true;
      break;
    default: break;
  }
  // NVIDIA's libraries try one way after another, and tell the program if none works.
  const catalog::CudaError* error = catalog::find_error(failure.code);
  return !program_failed && is_from_nvidia_library(failure.stack) && !(error && error->sticky);
}

/// The catalogue's advice for these is to find the call, which the trace has done.
bool is_misuse(const catalog::CudaError& error) {
  return error.cause().fault <= catalog::Fault::application &&
         !is_one_of(error.number,
                    {CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NO_DEVICE, CUDA_ERROR_NO_BINARY_FOR_GPU,
                     CUDA_ERROR_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES});
}

class Examiner {
 public:
  Examiner(const Trace& trace, bool program_failed)
      : trace_{trace}, program_failed_{program_failed} {}

  std::vector<Finding> findings() {
    first_failure();
    for (const Process& process : trace_.processes) {
      compiled_modules(process);
      for (const PatternRule& rule : pattern_rules) apply(rule, process);
      clamped_priorities(process);
    }
    return merged();
  }

 private:
  void add(Mistake mistake, const Process& process) {
    mistake.process = &process;
    mistakes_.push_back(std::move(mistake));
  }

  /// Later failures, in this process or another, are often its consequences.
  void first_failure() {
    const Failure* first = nullptr;
    const Process* owner = nullptr;
    bool used_gpu = false;
    for (const Process& process : trace_.processes) used_gpu |= !process.kernels.empty();
    for (const Process& process : trace_.processes) {
      for (const Failure& each : process.failures) {
        if (is_routine(each, program_failed_, used_gpu) || (first && first->when <= each.when))
          continue;
        first = &each;
        owner = &process;
      }
    }
    if (first == nullptr) return;

    const catalog::CudaError* error = catalog::find_error(first->code);
    Mistake mistake{"trace.failed-call", locator_.locate(first->stack)};
    mistake.message =
        fmt::format("{} failed{} with {}{}", first->call, at(mistake.location),
                    error != nullptr ? fmt::format("{} ({})", error->name(), first->code)
                                     : fmt::format("error {}", first->code),
                    first->count > 1 ? fmt::format(", {} times", first->count) : "");
    if (!first->kernel.empty()) mistake.evidence.push_back("kernel: " + first->kernel);
    if (first->bytes > 0) mistake.evidence.push_back("it asked for " + human_bytes(first->bytes));
    if (!first->reason.empty()) {
      mistake.evidence.push_back("the driver says: " + first->reason);
    } else if (error != nullptr) {
      mistake.evidence.emplace_back(error->meaning);
    }
    if (error != nullptr && error->sticky) {
      mistake.fix =
          "This call only noticed the error. Look for its cause in the last launches before it.";
    } else if (error != nullptr && !is_misuse(*error)) {
      mistake.fix = error->fix();
    }
    add(std::move(mistake), *owner);
  }

  void compiled_modules(const Process& process) {
    std::vector<const Module*> modules;
    double again = 0;
    double once = 0;
    for (const Module& each : process.modules) {
      // A program that generates its PTX can do no better than to have it cached.
      if (each.state != Module::State::compiled || (each.stored && !each.in_fatbin)) continue;
      modules.push_back(&each);
      (each.stored ? once : again) += each.seconds;
    }
    const bool recurs = again >= least_seconds;
    if (!recurs && once < least_first_compile) return;
    if (recurs) std::erase_if(modules, [](const Module* each) { return each->stored; });

    const Module& slowest = *modules.front();
    Mistake mistake{"trace.jit", locator_.locate(slowest.loader), recurs ? again : once};
    mistake.message = fmt::format(
        "the driver compiles PTX for {} {}", human_duration(mistake.cost),
        recurs ? "at every start" : "at each start with an empty cache, as in a new container");
    mistake.evidence.push_back(fmt::format(
        "{}{} {}, first needed{}",
        modules.size() > 1 ? fmt::format("the slowest of {} modules is ", modules.size())
                           : "it is ",
        slowest.image, slowest.file.empty() ? "from memory" : "in " + slowest.file,
        mistake.location.text.empty() ? " at an unknown place" : at(mistake.location)));
    if (recurs) {
      mistake.evidence.push_back(process.cache_disabled
                                     ? "CUDA_CACHE_DISABLE=1 turns the cache off"
                                     : "the result does not reach the cache in " +
                                           process.cache_directory);
    }
    const std::string build = fmt::format(
        "Build it for this GPU, with `-gencode arch=compute_{0},code=sm_{0}`", slowest.gpu_arch);
    const std::string_view cache =
        process.cache_disabled ? "unset CUDA_CACHE_DISABLE"
        : recurs
            ? "point CUDA_CACHE_PATH at a writable directory with room, within CUDA_CACHE_MAXSIZE"
            : "keep CUDA_CACHE_PATH from one run to the next";
    mistake.fix = !process.jit.force.empty() && slowest.in_fatbin
                      ? fmt::format("Unset {}.", join(process.jit.force, " and "))
                      : fmt::format("{}, or {}.", build, cache);
    add(std::move(mistake), process);
  }

  void apply(const PatternRule& rule, const Process& process) {
    std::vector<const Place*> places;
    double count = 0;
    double seconds = 0;
    for (const Place& each : process.places) {
      if (each.pattern != rule.pattern) continue;
      places.push_back(&each);
      count += each.count;
      seconds += each.seconds;
    }
    // Reading a program's line table takes time, so that is kept for what could be a finding.
    constexpr std::size_t most_native_places = 32;
    if (count < 4 && seconds < least_seconds) return;
    std::ranges::stable_sort(places, std::greater{}, &Place::seconds);

    // Many stacks can lead through one line.
    std::map<std::string, std::pair<Location, Place>> by_line;
    std::size_t native = 0;
    for (const Place* each : places) {
      if (each->stack.python.empty() && ++native > most_native_places) continue;
      const Location location = locator_.locate(each->stack);
      const auto [line, is_new] = by_line.try_emplace(location.text, location, *each);
      if (!is_new) merge(line->second.second, *each);
    }
    for (const auto& [text, line] : by_line) {
      if (auto mistake = rule.judge(line.second, line.first, process))
        add(std::move(*mistake), process);
    }
  }

  void clamped_priorities(const Process& process) {
    std::set<std::pair<int, int>> seen;
    for (const Stream& each : process.streams) {
      const int asked = each.priority_asked;
      const int given = each.priority_given;
      if (asked == given || !seen.emplace(asked, given).second) continue;
      std::uint64_t count = 0;
      for (const Stream& other : process.streams) {
        if (other.priority_asked == asked && other.priority_given == given) count += other.created;
      }
      const Location where = locator_.locate(each.creator);
      add({"trace.priority",
           where,
           static_cast<double>(count),
           fmt::format("{}{} asked for priority {} and got {}", count_of(count, "stream"),
                       at(where), asked, given),
           {asked > given
                ? fmt::format("{} is the least priority: lower numbers come first", given)
                : fmt::format("{} is this GPU's greatest priority, so all below it are equal",
                              given)}},
          process);
    }
  }

  /// One finding for each id and place, with the figures of the process that paid most.
  std::vector<Finding> merged() {
    constexpr int most_for_an_id = 3;
    const auto row = [](const Mistake& each) { return &catalog::cause(each.id); };
    std::ranges::stable_sort(mistakes_, [&](const Mistake& a, const Mistake& b) {
      return row(a) != row(b) ? row(a) < row(b) : a.cost > b.cost;
    });
    std::vector<Finding> findings;
    std::map<std::string_view, std::set<std::string>> shown;
    for (const Mistake& mistake : mistakes_) {
      auto& places = shown[mistake.id];
      if (places.size() == most_for_an_id || !places.insert(mistake.location.text).second) continue;
      Finding finding = warn(mistake.id, "{}", mistake.message);
      finding.evidence = mistake.evidence;
      if (trace_.processes.size() > 1)
        finding.evidence.push_back("in " + process_names(sharers(mistake)));
      if (mistake.location.lacks_lines)
        finding.evidence.emplace_back("build with -g to see the line");
      const std::string fix = mistake.fix.empty() ? std::string{row(mistake)->fix} : mistake.fix;
      findings.push_back(std::move(finding).with_fix(std::nullopt, fix));
    }
    return findings;
  }

  std::vector<const Process*> sharers(const Mistake& mistake) const {
    std::set<const Process*> processes;
    for (const Mistake& each : mistakes_) {
      if (each.id == mistake.id && each.location.text == mistake.location.text)
        processes.insert(each.process);
    }
    return {processes.begin(), processes.end()};
  }

  const Trace& trace_;
  bool program_failed_;
  Locator locator_;
  std::vector<Mistake> mistakes_;
};

}  // namespace

std::vector<Finding> find_mistakes(const Trace& trace, bool program_failed) {
  constexpr std::string_view untraced = "trace.unavailable";
  if (!trace.problem.empty()) {
    return {warn(untraced, "the program ran untraced, because {}", trace.problem)
                .with_catalogue_fix(std::nullopt)};
  }
  std::vector<Finding> findings = Examiner{trace, program_failed}.findings();
  if (trace.untraced > 0) {
    findings.push_back(
        warn(untraced, "some processes left no records")
            .with_evidence(fmt::format(
                "each needs {} in the temporary directory, and only the first {} are traced",
                human_bytes(sizeof(agent::Records)), agent::most_processes)));
  } else if (trace.processes.empty()) {
    findings.push_back(
        skip(untraced, "no call to the CUDA driver was seen")
            .with_evidence(
                "a process is not traced if it loses LD_PRELOAD, as under sudo, `env -i`, "
                "ssh and docker"));
  }
  return findings;
}

}  // namespace cudactl::trace
