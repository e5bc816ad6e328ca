#include "logs/explain.hpp"

#include <elf.h>

#include <algorithm>
#include <set>

#include "files/text.hpp"
#include "support/cursor.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/usage_error.hpp"
#include "support/value.hpp"
#include "support/vectors.hpp"

namespace cudactl::logs {
namespace {

using namespace std::string_view_literals;

/// A job's directory also holds its source, which mentions errors, and its checkpoints.
bool may_be_log(std::string_view name) {
  static const std::vector<std::string> others = words(
      ".py .pyc .sh .sbatch .slurm .c .cc .cpp .cu .cuh .h .hpp .md .rst .html .js .yaml .yml "
      ".toml .csv .pt .pth .ckpt .distcp .safetensors .bin .npz .npy .pkl .parquet .arrow .whl "
      ".png .jpg .pdf");
  const bool hidden = name.starts_with('.') && name != "." && name != "..";
  return !hidden && name != "site-packages" &&
         std::ranges::none_of(others, [&](const auto& each) { return name.ends_with(each); });
}

/// A file that is not text is reported as unread only if it has such a name.
bool is_named_like_log(const std::string& path) {
  const std::string name = lower(base_name(path));
  if (ends_with_any(name, {".out", ".err", ".txt"})) return true;
  for (std::string_view rest = name; !rest.empty();) {
    const std::string_view word = take_while(rest, is_letter);
    if (is_one_of(word, {"log"sv, "logs"sv, "syslog"sv, "dmesg"sv, "messages"sv, "journal"sv}))
      return true;
    take_while(rest, [](char c) { return !is_letter(c); });
  }
  return false;
}

bool is_notebook(std::string_view name, std::string_view start) {
  return name.ends_with(".ipynb") ||
         (start.starts_with('{') && contains(start.substr(0, 4096), "\"cell_type\""));
}

/// A notebook's source may mention errors that never happened, so only its outputs are read.
void read_notebook(std::string_view start, const files::Pieces& next, LogReader& reader) {
  constexpr std::size_t most_bytes = 64 << 20;
  std::string json;
  for (std::string_view piece = start; !piece.empty(); piece = next()) {
    if (json.size() + piece.size() > most_bytes) {
      throw files::BadFile{"is a notebook of more than 64 MiB"};
    }
    json += piece;
  }
  Value notebook;
  try {
    notebook = parse_json(json);
  } catch (const UsageError& error) {
    throw files::BadFile{error.what()};
  }
  bool has_run = false;
  for (const Value& cell : notebook["cells"].items()) {
    for (const Value& output : cell["outputs"].items()) {
      has_run = true;
      reader.feed(output["text"].string().value_or(""));
      for (const Value& line : output["text"].items()) reader.feed(line.string().value_or(""));
      if (const auto type = output["ename"].string()) {
        reader.feed(fmt::format("\nTraceback (most recent call last):\n{}: {}\n", *type,
                                output["evalue"].string().value_or("")));
      }
    }
  }
  if (!has_run) throw files::NotText{"is a notebook without outputs; save it after it has run"};
}

void read_path(const std::string& path, Timeline& timeline, std::vector<Log>& logs,
               std::vector<std::string>& skipped, Progress& progress,
               const files::OtherReader& other_reader) {
  constexpr std::uint64_t progress_step = 64 << 20;
  const std::size_t before = logs.size();
  std::uint64_t bytes = 0;
  const std::size_t skipped_before = skipped.size();
  bool claimed = false;
  const auto offer = [&](const std::string& name, std::string_view head,
                         const files::Pieces& next) {
    if (other_reader(name, head, next)) return claimed = true;
    // A program inside a directory is passed over, though its name may be a.out.
    return head.starts_with(ELFMAG) && name != files::input_name(path);
  };
  const auto read = [&](const std::string& name, const files::Pieces& next) {
    const bool is_named = name == files::input_name(path);
    LogReader reader{name, timeline};
    std::string trouble;
    bool has_begun = false;
    bool notebook = false;
    bool is_blank = true;
    try {
      std::string_view piece = next();
      has_begun = true;
      notebook = is_notebook(name, piece);
      if (notebook) read_notebook(std::exchange(piece, {}), next, reader);
      for (; !piece.empty(); piece = next()) {
        reader.feed(piece);
        is_blank = is_blank && trim(piece).empty();
        bytes += piece.size();
        if (bytes % progress_step < piece.size() && bytes >= progress_step) {
          progress.show(fmt::format("Read {} of {}", human_bytes(bytes), files::input_name(path)));
        }
      }
    } catch (const files::NotText& problem) {
      if (!is_named && (!has_begun || notebook)) {
        if (is_named_like_log(name)) skipped.push_back(fmt::format("{}: {}", name, problem.what()));
        return;
      }
      trouble = problem.what();
    } catch (const files::BadFile& problem) {
      trouble = problem.what();
    }
    if (is_named && logs.size() == before && (!has_begun || notebook) && !trouble.empty())
      throw UsageError{"{}: {}", name, trouble};
    logs.push_back(reader.finish());
    logs.back().trouble = std::move(trouble);
    logs.back().named = is_named;
    if (is_blank && !notebook) logs.back().lines = 0;
  };
  files::for_each_text(path, may_be_log, read, offer);
  if (logs.size() > before || claimed) return;
  if (skipped.size() > skipped_before) throw UsageError{"{}", skipped[skipped_before]};
  throw UsageError{"{}: holds no log", files::input_name(path)};
}

/// The ranks that stand out become an event of their own, which accounts for the timeouts.
void add_odd_ranks(std::vector<Event>& events, const Event& timeout, const Blame& blame) {
  const auto own = std::ranges::find_if(events, [&](const Event& each) {
    return each.symptom.waits && each.rank == blame.ranks.front();
  });
  Event event = own != events.end() ? *own : timeout;
  const bool mismatch = blame.cause_id == "job.collective-mismatch";
  event.symptom =
      symptom_of(blame.cause_id, mismatch ? "other collective" : "silent rank", Follows::any_error);
  event.symptom.meaning = blame.reason;
  event.rank = blame.ranks.front();
  event.host = blame.host;
  event.count = 1;
  event.details.clear();
  const auto first_wait = std::ranges::find_if(events, [](const Event& each) {
    return each.fails() && each.symptom.follows >= Follows::any_error;
  });
  events.insert(first_wait, std::move(event));
}

/// Finds the ranks that failed for a reason of their own, where the others only followed.
std::optional<Blame> first_to_fail(const Explanation& explanation, const Ranks& ranks) {
  const Event& failure = *explanation.failure();
  if (failure.symptom.from_kernel) return std::nullopt;
  std::set<int> own;
  for (const auto& [event, cause] : explanation.events.entries) {
    if (event.rank && !cause && event.fails() && event.symptom.name == failure.symptom.name) {
      own.insert(*event.rank);
    }
  }
  const std::size_t waiting = ranks.count_waiting();
  const bool has_reason = failure.symptom.follows <= Follows::own_error;
  Blame blame{.ranks = {own.begin(), own.end()}};
  const bool all_alike =
      own.size() > 1 && own.size() >= std::min(ranks.size(), Timeline::most_of_a_kind);
  if (has_reason && !own.empty() && !all_alike) {
    blame.reason = fmt::format("{} failed for a reason of {} own", own.size() == 1 ? "it" : "they",
                               own.size() == 1 ? "its" : "their");
    if (ranks.size() == 1) blame.reason = "it is the only rank that the log names";
    if (waiting > 0 && ranks.size() > 1)
      blame.reason += fmt::format(", and {} gave up waiting", count_of(waiting, "rank"));
  } else if (const auto odd = ranks.odd_ones(); has_reason && own.empty() && odd) {
    blame.ranks = odd->ranks;
    blame.reason = "the error names no rank, but the others only gave up waiting";
  } else if (ranks.first_observed && !failure.symptom.waits && (own.empty() || !has_reason)) {
    blame.ranks = {*ranks.first_observed};
    blame.reason = "the launcher saw it fail first";
  } else {
    return std::nullopt;
  }
  blame.host = ranks.common_host(blame.ranks);
  return blame;
}

}  // namespace

const Event* Explanation::failure() const {
  if (events.causes.empty()) return nullptr;
  const Event& worst = events.entries[events.causes.front()].event;
  return worst.fails() ? &worst : nullptr;
}

std::optional<Fault> Explanation::verdict() const {
  const Event* const worst = failure();
  return worst != nullptr ? std::optional{worst->symptom.fault} : std::nullopt;
}

Explanation explain(const Timeline& timeline, std::vector<Log> logs) {
  std::vector<Event> events = settled_events(timeline);
  Explanation explanation{.logs = std::move(logs),
                          .events = link_events(events, timeline.ranks),
                          .unlisted = timeline.unlisted};
  const Event* const failure = explanation.failure();
  if (failure == nullptr) return explanation;
  const bool only_waited =
      failure->symptom.is("job.timeout") || failure->symptom.is("job.peer-gone");
  if (!only_waited) {
    explanation.blame = first_to_fail(explanation, timeline.ranks);
  } else if (explanation.blame = timeline.ranks.odd_ones(); explanation.blame) {
    add_odd_ranks(events, *failure, *explanation.blame);
    explanation.events = link_events(std::move(events), timeline.ranks);
  }
  return explanation;
}

Explanation explain_logs(std::span<const std::string> paths, Progress& progress,
                         const files::OtherReader& other_reader) {
  Timeline timeline;
  std::vector<Log> logs;
  std::vector<std::string> skipped;
  for (const std::string& path : paths)
    read_path(path, timeline, logs, skipped, progress, other_reader);
  Explanation explanation = explain(timeline, std::move(logs));
  explanation.skipped = std::move(skipped);
  return explanation;
}

}  // namespace cudactl::logs
