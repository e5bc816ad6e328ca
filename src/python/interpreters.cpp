// Runs the interpreters of `env --run`, and reads their reports.

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <system_error>
#include <utility>

#include "catalog/libraries.hpp"
#include "host/process_environment.hpp"
#include "python/trial.hpp"
#include "support/file_descriptor.hpp"
#include "support/files.hpp"
#include "support/parse.hpp"
#include "support/reflection.hpp"
#include "support/strings.hpp"
#include "worker/child.hpp"

namespace cudactl::python {
namespace {

constexpr int report_descriptor = 3;
constexpr int bytecode_descriptor = 4;

/// Where no bytecode is installed, as after uv and in many images, compiling takes two thirds of an
/// import, and every interpreter would compile the same torch. So they share their code through one
/// sparse file in memory, where the hash of a source gives its place. An interpreter that finds a
/// source locked by another compiles the files near it meanwhile, since those are wanted next.
constexpr std::string_view bytecode_script = R"py(
import importlib.util, marshal, os
from importlib.machinery import SourceFileLoader
slot_bytes, neighbours, compile_alone = 1 << 24, {}, SourceFileLoader.source_to_code

def stored_code(place, key):
    header = os.pread(4, 12, place)
    if header[:8] == key:
        return marshal.loads(os.pread(4, int.from_bytes(header[8:], "little"), place + 12))

def shared_code(loader, source, path, *more, wait=False):
    """Gives None if another interpreter is at work on this source, unless it is told to wait."""
    key = importlib.util.source_hash(os.fsencode(path) + source)
    place = (int.from_bytes(key, "little") >> 26) * slot_bytes
    try:
        fcntl.lockf(4, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB), 1, place)
    except BlockingIOError:
        return stored_code(place, key)
    try:
        code = stored_code(place, key)
        if code is None:
            code = compile_alone(loader, source, path, *more)
            data = marshal.dumps(code)
            # The key comes last, since others read without the lock.
            entry = len(data).to_bytes(4, "little") + data
            if len(entry) + 8 <= slot_bytes and os.pwrite(4, entry, place + 8) == len(entry):
                os.pwrite(4, key, place)
        return code
    finally:
        fcntl.lockf(4, fcntl.LOCK_UN, 1, place)

def uncompiled_under(directory):
    for parent, _, names in os.walk(directory):
        for path in (os.path.join(parent, name) for name in names if name.endswith(".py")):
            if os.path.isfile(path) and not os.path.exists(importlib.util.cache_from_source(path)):
                yield path

def compile_neighbour(loader, path, *more):
    """Gives False if there is none left."""
    directory = os.path.dirname(path)
    other = next(neighbours.setdefault(directory, uncompiled_under(directory)), None)
    try:
        if other:
            shared_code(loader, loader.get_data(other), other, *more)
    except Exception:
        pass  # Its import will report that, if there is one.
    return other is not None

def source_to_code(loader, source, path, *more, **options):
    try:
        wait = False
        while not options and os.path.samestat(store, os.fstat(4)):
            code = shared_code(loader, source, path, *more, wait=wait)
            if code:
                return code
            wait = not compile_neighbour(loader, path, *more)
    except (AttributeError, OSError, TypeError, ValueError):
        pass  # Sharing only saves time, so whatever hinders it is no fault.
    return compile_alone(loader, source, path, *more, **options)

try:
    import fcntl
    os.set_inheritable(4, False)
    store = os.fstat(4)
    SourceFileLoader.source_to_code = source_to_code
except (ImportError, OSError):
    pass
)py";

/// Imports the modules, runs a framework's program and checks its functions against plain Python.
/// It reports on file descriptor 3, a line at a time, since frameworks write what they like to the
/// other two. The numbers are small whole ones, which every GPU multiplies exactly, even in TF32.
constexpr std::string_view trial_script = R"py(
import gc, importlib, os, sys
os.set_inheritable(3, False)
# An import makes little garbage, and looking for it takes a fifth of the time.
gc.disable()
# NumPy would start a thread on every core, in every interpreter.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

def say(word, text=""):
    os.write(3, (word + " " + " ".join(str(text).split())[:1000] + "\n").encode("utf-8", "replace"))

def grid(size, seed):
    return [[float((seed * r + c * c + r * c) % 7 - 3) for c in range(size)] for r in range(size)]

def verify(got, wanted):
    if [len(row) for row in got] != [len(row) for row in wanted] or not all(
            abs(x - y) < 0.01 for mine, right in zip(got, wanted) for x, y in zip(mine, right)):
        raise ArithmeticError("the result is wrong")

def load(libraries):
    import ctypes
    for library in libraries.splitlines():
        ctypes.CDLL(library)

class Progress:
    """A first import from a slow disk takes minutes. It hangs only if it reaches no new module."""
    seen = set()
    def find_spec(self, name, path=None, target=None):
        if name not in self.seen and os.getpid() == pid:
            self.seen.add(name)
            say("busy")
pid = os.getpid()
sys.meta_path.insert(0, Progress())

try:
    say("step", "import")
    program, compute, libraries, *modules = sys.argv[1:]
    del sys.argv[1:]
    for module in modules:
        importlib.import_module(module)
    scope = {}
    exec(program, scope)
    if compute and "matmul" in scope:
        say("step", "matmul")
        a, b = grid(64, 2), grid(64, 3)
        verify(scope["matmul"](a, b),
               [[sum(x * y for x, y in zip(row, column)) for column in zip(*b)] for row in a])
        if "convolve" in scope:
            say("step", "convolution")
            image, kernel = grid(16, 4), grid(3, 5)
            verify(scope["convolve"](image, kernel),
                   [[sum(image[r + i][c + j] * kernel[i][j] for i in range(3) for j in range(3))
                     for c in range(14)] for r in range(14)])
    elif libraries:
        say("step", "main library")
        scope.get("load", lambda: load(libraries))()
    say("done")
except BaseException as error:
    for _ in range(4):
        if error is not None:
            say("error", type(error).__name__ + ": " + str(error))
            error = error.__cause__ or error.__context__
with open("/proc/self/maps") as maps:
    for path in sorted({line[line.find("/"):].rstrip("\n") for line in maps if ".so" in line}):
        os.write(3, os.fsencode("mapped " + path + "\n"))
say("end")
os._exit(0)
)py";

/// With -c, Python would import from the working directory first.
constexpr std::string_view leave_working_directory = R"py(
import sys
if sys.path and sys.path[0] == "":
    del sys.path[0]
)py";

constexpr std::size_t kept_output_bytes = 2000;
constexpr std::size_t kept_output_lines = 3;
constexpr std::size_t most_interpreters = 16;
/// An interpreter with a framework and a CUDA context takes up to about this much.
constexpr std::uint64_t bytes_per_interpreter = 1ULL << 30;

/// One line of the script's report, or of ours about the process.
struct ReportLine {
  std::size_t trial = 0;
  std::string word, text;
  CUDACTL_MEMBERS(trial, word, text)
};

std::vector<std::string> arguments_for(const std::string& interpreter, const TrialPlan& plan) {
  std::vector<std::string> arguments{
      interpreter,
      "-c",
      fmt::format("{}{}{}", leave_working_directory, bytecode_script, trial_script),
      plan.program,
      plan.ordinal ? "compute" : "",
      join(plan.libraries, "\n")};
  arguments.insert(arguments.end(), plan.modules.begin(), plan.modules.end());
  return arguments;
}

worker::Variables variables_for(std::optional<int> ordinal) {
  std::string device = ordinal ? std::to_string(*ordinal) : "";
  const auto visible = split(variable("CUDA_VISIBLE_DEVICES").value_or(""), ',');
  if (ordinal && std::cmp_less(*ordinal, visible.size()) && !visible[*ordinal].empty())
    device = visible[*ordinal];
  return {{"CUDA_VISIBLE_DEVICES", device},
          // These two would take nearly all the memory of a GPU that others may be using.
          {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"},
          {"TF_FORCE_GPU_ALLOW_GROWTH", "true"}};
}

/// Passes the report on. Each line ends a call, so the timeout is on the time between two.
void relay_report(std::size_t index, int report, worker::Channel& channel) {
  std::string unread;
  std::array<char, 4096> buffer{};
  for (ssize_t length = 0; (length = ::read(report, buffer.data(), buffer.size())) > 0;) {
    unread.append(buffer.data(), length);
    for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos;
         unread.erase(0, end + 1)) {
      const std::size_t space = std::min(unread.find(' '), end);
      const ReportLine line{index, unread.substr(0, space),
                            std::string{trim(std::string_view{unread}.substr(space, end - space))}};
      if (line.word == "end") return;
      if (line.word != "busy") channel.send(line);
      channel.call_ends();
      channel.call_begins("Python");
    }
  }
}

void note_line(const ReportLine& line, Trial& trial) {
  const auto& [index, word, text] = line;
  if (word == "step") trial.step = from_name<Trial::Step>(text).value_or(trial.step);
  if (word == "mapped" && catalog::nvidia_library(base_name(text)) != nullptr)
    trial.mapped.push_back(text);
  if (word == "done") trial.end = Trial::End::done;
  if (word == "error" || (word == "exit" && trial.end == Trial::End::hung)) {
    trial.end = Trial::End::failed;
    trial.errors.push_back(text);
  }
  if (word != "output" || trial.end == Trial::End::done) return;
  trial.output = split(text, '\n');
  std::erase_if(trial.output, [](const std::string& each) { return trim(each).empty(); });
  if (trial.output.size() > kept_output_lines)
    trial.output.erase(trial.output.begin(), trial.output.end() - kept_output_lines);
}

/// The memory that the machine has to spare, or the limit of this cgroup if that is less.
std::uint64_t available_memory() {
  const auto fields = words(read_file("/proc/meminfo").value_or(""));
  const auto field = std::ranges::find(fields, "MemAvailable:");
  const std::uint64_t bytes =
      fields.end() - field > 1 ? to_number<std::uint64_t>(field[1]).value_or(0) << 10 : 0;
  return std::min(bytes, host::read_cgroup_limits().memory.value_or(bytes));
}

std::size_t interpreters_at_once() {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  const auto cores = static_cast<std::size_t>(CPU_COUNT(&allowed));
  return std::clamp<std::size_t>(
      std::min<std::size_t>(cores, available_memory() / bytes_per_interpreter), 1,
      most_interpreters);
}

/// The trials of one `--run`.
struct TrialBatch {
  const Runner& runner;
  const std::string& interpreter;
  std::span<const TrialPlan> plans;
  std::vector<Trial> trials{plans.size()};
  FileDescriptor bytecode{::memfd_create("bytecode", MFD_CLOEXEC)};

  /// Each worker takes the next of these trials until none is left. One that hangs takes its
  /// worker with it.
  void run(const std::vector<std::size_t>& indices, std::size_t at_once) {
    const auto next = worker::share_with_forks<std::atomic<std::size_t>>();
    *next = 0;
    const worker::Job take_trials = [&](worker::Channel& channel) {
      for (std::size_t at = 0; (at = (*next)++) < indices.size();) {
        channel.progress(
            fmt::format("running {} ({} of {})", plans[indices[at]].name, at + 1, indices.size()));
        run_interpreter(indices[at], channel);
      }
    };
    for (const std::size_t index : indices) trials[index] = {};
    while (*next < indices.size()) {
      const std::vector<worker::Job> jobs(std::min(at_once, indices.size() - *next), take_trials);
      const std::size_t before = *next;
      for (const worker::Outcome& outcome : runner.workers.run_all(jobs)) {
        for (const ReportLine& line : outcome.all<ReportLine>())
          note_line(line, trials[line.trial]);
      }
      if (*next == before) break;
    }
  }

  void run_interpreter(std::size_t index, worker::Channel& channel) const try {
    const FileDescriptor output{::memfd_create("output", MFD_CLOEXEC)};
    worker::Pipe report;
    worker::Child python = worker::spawn({.arguments = arguments_for(interpreter, plans[index]),
                                          .variables = variables_for(plans[index].ordinal),
                                          .descriptors{{STDOUT_FILENO, output.get()},
                                                       {STDERR_FILENO, output.get()},
                                                       {report_descriptor, report.writer.get()},
                                                       {bytecode_descriptor, bytecode.get()}},
                                          .lifetime = worker::Lifetime::with_descendants});
    report.writer = FileDescriptor{};

    channel.call_begins("Python");
    relay_report(index, report.reader.get(), channel);
    const worker::Ending ending = python.wait();
    channel.call_ends();
    channel.send(ReportLine{index, "exit", "Python ended with " + ending.text()});
    std::string tail(kept_output_bytes, '\0');
    const off_t size = ::lseek(output.get(), 0, SEEK_END);
    const off_t start = std::max<off_t>(size - static_cast<off_t>(tail.size()), 0);
    tail.resize(std::max<ssize_t>(::pread(output.get(), tail.data(), tail.size(), start), 0));
    channel.send(ReportLine{index, "output", tail});
  } catch (const std::system_error& error) {
    channel.send(ReportLine{
        index, "error", fmt::format("cannot start {}: {}", interpreter, error.code().message())});
  }
};

}  // namespace

std::vector<Trial> run_trials(const Runner& runner, const std::string& interpreter,
                              std::span<const TrialPlan> plans) {
  TrialBatch batch{runner, interpreter, plans};
  std::vector<std::size_t> indices(plans.size());
  std::iota(indices.begin(), indices.end(), 0);
  const std::size_t at_once = std::min(interpreters_at_once(), plans.size());
  batch.run(indices, at_once);

  // Interpreters that share a GPU can fail for that alone, since it may be nearly full or take only
  // one process. So one that got as far as the GPU and failed there is run again by itself.
  std::erase_if(indices, [&](std::size_t index) {
    const Trial& trial = batch.trials[index];
    return !plans[index].is_expected_to_work || trial.end != Trial::End::failed ||
           trial.step < Trial::Step::matmul;
  });
  if (at_once > 1) batch.run(indices, 1);

  for (Trial& trial : batch.trials) {
    if (trial.end != Trial::End::hung) continue;
    trial.errors = {
        fmt::format("it made no progress for {:g} s", runner.workers.timeout().count())};
  }
  return std::move(batch.trials);
}

}  // namespace cudactl::python
