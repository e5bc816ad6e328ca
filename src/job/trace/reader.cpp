#include "job/trace/reader.hpp"

#include <cuda.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>
#include <system_error>

#include "gpucode/choice.hpp"
#include "gpucode/kernels.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"

namespace cudactl::trace {
namespace {

using agent::Index;
using agent::Ticks;

/// With row 0, which stands for all that did not fit.
template <typename Row, std::size_t capacity>
std::span<const Row> rows_of(const agent::Table<Row, capacity>& table) {
  return {table.rows, table.size()};
}

/// The driver logs its reasons, and then "Returning 1 (CUDA_ERROR_INVALID_VALUE) from
/// cuLaunchKernel". A line starts like "[00:22:57.011][140137238372352][CUDA][E] ".
std::string reason_in(std::string_view log, std::string_view call, int code) {
  std::vector<std::string> reasons;
  std::string reason;
  for (const std::string& line : split(log, '\n')) {
    const std::size_t start = line.find("] ");
    if (!line.starts_with('[') || start == std::string::npos) continue;
    const std::string_view message = trim(std::string_view{line}.substr(start + 2));
    if (!message.starts_with("Returning ")) {
      reasons.emplace_back(message);
      continue;
    }
    if (message.starts_with(fmt::format("Returning {} ", code)) &&
        contains(message, fmt::format(" from {}", call))) {
      reason = join(reasons, "; ");
    }
    reasons.clear();
  }
  return reason;
}

gpucode::KernelImage image_of(const agent::ImageRecord& record) {
  using gpucode::CodeKind, gpucode::Suffix;
  const Suffix suffix = (record.suffix & agent::ImageRecord::specific) != 0 ? Suffix::specific
                        : (record.suffix & agent::ImageRecord::family) != 0 ? Suffix::family
                                                                            : Suffix::none;
  return {.kind = record.kind == agent::ImageRecord::ptx     ? CodeKind::ptx
                  : record.kind == agent::ImageRecord::cubin ? CodeKind::cubin
                                                             : CodeKind::unknown,
          .arch = gpucode::Arch::from_number(record.arch, suffix)};
}

class RecordReader {
 public:
  RecordReader(const agent::Records& records, const Clock& clock)
      : records_{records}, clock_{clock} {}

  Process read() {
    process_.pid = records_.pid;
    process_.program = text(records_.program);
    process_.rank = to_number<int>(text(records_.rank));
    process_.cache_disabled = catalog::reads_as_on(text(records_.cache_disable));
    process_.cache_directory = text(records_.cache_path);
    if (process_.cache_directory.empty()) {
      process_.cache_directory = text(records_.home) + "/.nv/ComputeCache";
    }
    read_calls();
    read_kernels();
    read_streams();
    read_events();
    read_modules();
    read_places();
    read_failures();
    read_threads();
    return std::move(process_);
  }

 private:
  /// The budget keeps records whose every string is as long as can be from taking gigabytes.
  std::string text(agent::Text start) {
    constexpr std::size_t longest = 4096;
    if (start >= sizeof records_.text) return {};
    std::string_view rest{records_.text + start, sizeof records_.text - start};
    rest = rest.substr(0, std::min(longest, text_budget_));
    rest = rest.substr(0, rest.find('\0'));
    text_budget_ -= rest.size();
    return std::string{rest};
  }

  double seconds(Ticks ticks) const { return static_cast<double>(ticks) * clock_.seconds_per_tick; }
  double since_start(Ticks time) const {
    return seconds(std::clamp(time, clock_.start, clock_.now) - clock_.start);
  }
  std::chrono::system_clock::time_point wall_time(Ticks time) const {
    return clock_.wall_start + std::chrono::duration_cast<std::chrono::system_clock::duration>(
                                   std::chrono::duration<double>{since_start(time)});
  }

  static const agent::Call& call(std::uint32_t row) {
    return agent::calls[row % agent::call_count];
  }

  Stack stack(Index index) {
    const agent::PlaceRecord& place = records_.places[index];
    std::span<const agent::Frame> frames{place.frames};
    const auto take = [&](std::size_t count) {
      std::vector<Stack::Frame> taken;
      for (; count > 0 && !frames.empty(); --count, frames = frames.subspan(1)) {
        taken.push_back({text(frames[0].file), frames[0].position});
      }
      return taken;
    };
    return {take(place.native_frames), take(place.python_frames)};
  }

  void read_calls() {
    std::map<std::string_view, CallTotal> by_name;
    for (const auto& of_thread : records_.calls) {
      for (std::uint32_t row = 0; row < agent::call_count; ++row) {
        const agent::CallRecord& record = of_thread[row];
        if (record.count == 0) continue;
        CallTotal& total = by_name[call(row).name];
        total = {call(row).name, total.count + record.count, total.failures + record.failures,
                 total.seconds + seconds(record.ticks)};
      }
    }
    for (const auto& [name, total] : by_name) process_.calls.push_back(total);
    std::ranges::stable_sort(process_.calls, std::greater{}, &CallTotal::seconds);
  }

  void read_kernels() {
    // Kernels of different files can differ in their mangled names alone.
    std::map<std::string, Kernel> by_name;
    for (const agent::KernelRecord& record : rows_of(records_.kernels)) {
      const std::string mangled = text(record.name);
      const std::string& name =
          kernel_names_.emplace_back(mangled.empty() ? "(unnamed)" : gpucode::demangle(mangled));
      if (record.launches.total() == 0 && record.captured == 0) continue;
      Kernel& kernel = by_name[name];
      kernel = {name, kernel.launches + record.launches.total(), kernel.captured + record.captured};
    }
    for (auto& [name, kernel] : by_name) process_.kernels.push_back(std::move(kernel));
    std::ranges::stable_sort(process_.kernels, std::greater{}, &Kernel::launches);
  }

  void read_streams() {
    using enum agent::StreamType;
    int number = 0;
    for (const agent::StreamRecord& record : rows_of(records_.streams)) {
      const std::uint64_t sequence = record.sequence;
      Stream stream{.type = record.type <= created ? record.type : unknown,
                    .non_blocking = (record.flags & CU_STREAM_NON_BLOCKING) != 0,
                    .priority_asked = record.priority_asked,
                    .priority_given = record.priority_given,
                    .created = record.created,
                    .launches = record.launches.total(),
                    .graphs = record.graphs,
                    .copies = record.copies,
                    .syncs = record.waits,
                    .creator = stack(record.place)};
      if (record.type != unknown && record.device >= 0) stream.device = record.device;
      stream.name = stream.type == legacy       ? "legacy"
                    : stream.type == per_thread ? "per-thread"
                    : stream.type == created    ? std::to_string(++number)
                                                : "other";
      for (std::uint64_t back = 1; back <= std::min(sequence, std::size(record.recent)); ++back) {
        const Index kernel = record.recent[(sequence - back) % std::size(record.recent)];
        stream.last_launches.push_back(
            kernel == agent::StreamRecord::graph
                ? "(a graph)"
                : kernel_names_[kernel < kernel_names_.size() ? kernel : 0]);
      }
      stream_names_.push_back(stream.name);
      if (stream.created > 0) process_.streams.push_back(std::move(stream));
    }
  }

  void read_events() {
    for (unsigned flags = 0; flags < std::size(records_.events); ++flags) {
      const auto& [created, records, waits, timings] = records_.events[flags];
      if (created > 0) process_.events.push_back({flags, created, records, waits, timings});
    }
  }

  /// Works out which image the driver took, by the rules that `jit` uses.
  static void choose_image(const agent::ModuleRecord& record, const catalog::JitSwitches& jit,
                           Module& module) {
    gpucode::ModuleGroup group;
    for (const agent::ImageRecord& each : record.images) {
      if (each.kind != 0) group.images.push_back(image_of(each));
    }
    if (group.images.empty()) return;
    bool needs_ptx = group.images[0].kind == gpucode::CodeKind::ptx;
    module.image = needs_ptx ? "PTX" : "cubin";
    module.in_fatbin = record.images[0].arch != 0;
    if (module.in_fatbin) {
      const gpucode::Choice choice = gpucode::choose(
          {.format = gpucode::FileKind::fatbin}, group,
          {.capability = gpucode::Arch::from_number(module.gpu_arch).capability, .jit = jit});
      module.image =
          choice.runs() ? gpucode::code_name(choice.image->kind, choice.image->arch) : "";
      if (!choice.runs()) return;
      needs_ptx = choice.verdict == gpucode::Verdict::jit;
    }
    module.state = needs_ptx ? Module::State::compiled : Module::State::native;
  }

  void read_modules() {
    process_.jit = catalog::read_jit_switches([&](const std::string& name) {
      std::string value;
      if (name == "CUDA_FORCE_PTX_JIT") value = text(records_.force_ptx_jit);
      if (name == "CUDA_FORCE_JIT") value = text(records_.force_jit);
      return value.empty() ? std::nullopt : std::optional{value};
    });
    for (const agent::ModuleRecord& record : rows_of(records_.modules)) {
      // A library is only registered until something is taken from it.
      const bool is_row_0 = &record == records_.modules.rows;
      if ((record.uses == 0 || is_row_0) && seconds(record.ticks) < 1e-3) continue;
      Module module{.file = text(record.file),
                    .gpu_arch = static_cast<int>(record.gpu_arch % 1000),
                    .seconds = seconds(record.ticks),
                    .loader = stack(record.place),
                    .load_start = wall_time(record.longest_end - record.longest),
                    .load_end = wall_time(record.longest_end),
                    .opened_compiler = record.opened_compiler != 0};
      choose_image(record, process_.jit, module);
      process_.modules.push_back(std::move(module));
    }
    std::ranges::stable_sort(process_.modules, std::greater{}, &Module::seconds);
  }

  void read_places() {
    const auto number = [](std::uint64_t counter) { return static_cast<double>(counter); };
    for (Index index = 1; index < records_.places.size(); ++index) {
      const agent::PlaceRecord& record = records_.places[index];
      if (record.samples == 0) continue;
      process_.places.push_back({.pattern = record.pattern,
                                 .call = call(record.call).name,
                                 .stack = stack(index),
                                 .samples = number(record.samples),
                                 .confirmed = number(record.confirmed),
                                 .count = number(record.count),
                                 .bytes = number(record.bytes),
                                 .waits = number(record.waits),
                                 .timings = number(record.timings),
                                 .seconds = seconds(record.ticks),
                                 .idle = seconds(record.idle),
                                 .first = since_start(record.first),
                                 .last = since_start(record.last)});
    }
  }

  void read_failures() {
    for (const agent::FailureRecord& record : rows_of(records_.failures).subspan(1)) {
      process_.failures.push_back(
          {.call = call(record.call).name,
           .code = record.code,
           .count = record.count,
           .when = since_start(record.when),
           .kernel = gpucode::demangle(text(record.kernel)),
           .reason = reason_in(text(record.log), call(record.call).name, record.code),
           .bytes = record.bytes,
           .recovered = record.recovered != 0,
           .stack = stack(record.place)});
    }
  }

  void read_threads() {
    double last = 0;
    for (const agent::ThreadRecord& record : records_.threads) {
      last = std::max(last, since_start(record.since));
      if (record.id == 0 || record.call == 0) continue;
      const Index stream = record.stream;
      process_.in_flight.push_back(
          {record.id, call(record.call - 1).name,
           stream != 0 && stream < stream_names_.size() ? stream_names_[stream] : "",
           since_start(clock_.now) - since_start(record.since)});
    }
    process_.seconds = std::max(0.0, last - since_start(records_.started));
  }

  const agent::Records& records_;
  const Clock& clock_;
  Process process_;
  std::size_t text_budget_ = 16 << 20;
  std::vector<std::string> kernel_names_;  // By row.
  std::vector<std::string> stream_names_;  // By row.
};

/// When each entry of the driver's cache was written. Its index changes at every hit.
std::vector<std::chrono::system_clock::time_point> cache_writes(const std::string& directory) {
  namespace fs = std::filesystem;
  constexpr int most_files = 100'000;
  std::vector<std::chrono::system_clock::time_point> times;
  std::error_code error;
  fs::recursive_directory_iterator each{directory, fs::directory_options::skip_permission_denied,
                                        error};
  for (int seen = 0; !error && each != end(each) && seen < most_files;
       each.increment(error), ++seen) {
    std::error_code gone;
    if (!each->is_regular_file(gone) || each->path().filename() == "index") continue;
    const auto written = each->last_write_time(gone);
    if (!gone) times.push_back(std::chrono::file_clock::to_sys(written));
  }
  return times;
}

}  // namespace

std::optional<Process> read_records(const agent::Records& records, const Clock& clock) {
  if (records.state != agent::Records::ready) return std::nullopt;
  return RecordReader{records, clock}.read();
}

void consult_cache(Process& process) {
  using namespace std::chrono_literals;
  constexpr auto quickest_compile = 3ms;
  constexpr auto file_clock_step = 10ms;
  const auto needs_ptx = [](const Module& module) {
    return module.state == Module::State::compiled;
  };
  if (process.cache_disabled || std::ranges::none_of(process.modules, needs_ptx)) return;

  const auto writes = cache_writes(process.cache_directory);
  bool cache_fails = writes.empty();
  for (Module& module : process.modules) {
    module.stored = needs_ptx(module) && module.load_end - module.load_start >= quickest_compile &&
                    std::ranges::any_of(writes, [&](auto time) {
                      return time >= module.load_start - file_clock_step &&
                             time <= module.load_end + file_clock_step;
                    });
    cache_fails |= needs_ptx(module) && module.opened_compiler && !module.stored;
  }
  for (Module& module : process.modules) {
    const bool slow = module.load_end - module.load_start >= quickest_compile;
    if (needs_ptx(module) && !module.stored && !(cache_fails && (slow || writes.empty()))) {
      module.state = Module::State::cached;
    }
  }
}

}  // namespace cudactl::trace
