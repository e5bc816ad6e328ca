#include "logs/job_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "logs/codes.hpp"
#include "logs/listings.hpp"
#include "support/cursor.hpp"
#include "support/display.hpp"
#include "support/strings.hpp"

namespace cudactl::logs {
namespace {

constexpr std::size_t last_driver_lines = 12;
constexpr std::size_t most_processes = 8192;
/// A log with this many programs is a whole machine's, where services fail every day.
constexpr std::size_t many_programs = 6;

/// Reads "logs/rank3.log", or torchrun's "attempt_0/3/stderr.log".
std::optional<int> rank_in_name(std::string_view file) {
  if (auto rest = after(file, "attempt_"); rest && take_number(*rest) && take(*rest, "/")) {
    return take_number(*rest);
  }
  const std::string_view name = file.substr(file.find_last_of("/!") + 1);
  if (contains(lower(name), "lora")) return std::nullopt;  // There it is the rank of a matrix.
  auto rest = after(name, "rank");
  if (rest && !take(*rest, "_") && !take(*rest, "-")) take(*rest, ".");
  return rest ? take_number(*rest) : std::nullopt;
}

/// Drops the times and process ids that a logger of unknown layout has put in brackets. Of a long
/// line it drops the middle, since the reason stands last.
std::string in_brief(std::string_view text) {
  take(text, ": ");
  for (std::string_view rest = text; take(rest, "[");) {
    const std::string_view stamp = take_until(rest, "]");
    if (!take(rest, "] ") || std::ranges::count_if(stamp, is_digit) < 4) break;
    take_spaces(rest);
    if (!rest.empty()) text = rest;
  }
  std::string brief = join(words(text), " ");
  const std::size_t length = display_width(brief);
  if (length <= 300) return brief;
  return fmt::format("{}...{}", first_characters(brief, 130),
                     brief.substr(first_characters(brief, length - 160).size()));
}

}  // namespace

JobOutput::JobOutput(const std::string& file, Timeline& timeline)
    : file_{file}, timeline_{timeline}, file_rank_{rank_in_name(file)} {
  if (file_rank_) timeline_.ranks.note(*file_rank_);
}

Symptom JobOutput::fatal_error(std::string_view message, std::string_view cause_id,
                               std::string_view name) {
  if (auto known = find_symptom(message, Context::fatal_error)) return std::move(*known);
  if (auto known = told_in_last_words(message)) return std::move(*known);
  return unknown_error(cause_id, name, message);
}

bool JobOutput::gives_no_reason(const Symptom& symptom, std::string_view text, bool is_exception) {
  if (!is_exception) {
    return symptom.is("job.exit-status") || symptom.is("job.abort") ||
           symptom.is("job.worker-died");
  }
  if (!symptom.generic || symptom.follows < Follows::own_error) return false;
  const std::string_view own_words = after(text, ": ").value_or("");
  // A null or a closed pipe is all that a caller gets from a library or a child that gave up.
  return symptom.is("job.exit-status") || contains_any(own_words, {"NoneType", "Broken pipe"}) ||
         (symptom.follows == Follows::own_error && text == "AssertionError") ||
         (tone_of(own_words).only_outcome && tone_of(own_words).trouble >= Trouble::stated);
}

void JobOutput::read(Line line, std::uint64_t number, const std::optional<Symptom>& found) {
  skip_line();
  if (line.message.empty()) return;
  note_place(line);
  if (read_summary(line, number)) return;
  if (line.level == Level::none) line.level = level_of(line.message);
  Process& process = process_of(line);
  if (read_traceback(process, line, number)) return;
  if (is_source_code(line.message)) return;
  if (extend_record(process, line, number, found)) return;

  std::optional<Symptom> symptom = reported_kernel_fault(line.message);
  if (!symptom) symptom = found;
  if (!symptom || symptom->follows == Follows::everything) {
    if (auto aborted = reported_abort(line.message)) symptom = std::move(aborted);
  }
  if (const std::string heading = std::exchange(heading_, {}); !symptom && !heading.empty()) {
    const std::string joined = fmt::format("{} {}", heading, line.message.substr(0, 300));
    if (const auto* error = reported_cuda_error(joined); error && line.message == error->message) {
      symptom = symptom_of(*error);
    }
  }
  if (line.message.ends_with(':')) heading_ = line.message.substr(0, 1000);
  if (!symptom && line.level == Level::fatal) {
    symptom = fatal_error(line.message, "job.fatal-error", "fatal error");
  }
  if (symptom) return read_symptom(process, line, number, std::move(*symptom));
  read_other_line(line, number);
}

void JobOutput::read_driver_line(const Line& line, std::uint64_t number) {
  if (driver_lines_.size() == last_driver_lines) driver_lines_.pop_front();
  driver_lines_.push_back(quote_at(line, number));
}

Quote JobOutput::quote_at(const Line& line, std::uint64_t number) const {
  return {.host = std::string{line.host},
          .rank = line.rank,
          .time = line.time,
          .not_before = last_time_,
          .number = number,
          .text = std::string{line.message.substr(0, 1300)}};
}

JobOutput::Record JobOutput::record_of(Symptom symptom, const Line& line, std::uint64_t number) {
  const bool caught = line.level == Level::warning;
  return {.quote = quote_at(line, number),
          .symptom = std::move(symptom),
          .before = caught ? std::nullopt : last_words_.take(number),
          .progress_needed = some_progress,
          .plain_lines = plain_lines_,
          .caught = caught,
          .from_system_log = !line.program.empty()};
}

JobOutput::Process& JobOutput::process_of(const Line& line) {
  if (processes_.size() == most_processes) close_all();
  // NCCL names the host on its own lines only, so the host tells no processes apart.
  return processes_[fmt::format("{}{}{}", line.rank.value_or(-1), line.process, line.program)];
}

void JobOutput::note_place(Line& line) {
  if (!line.rank_is_global) {
    // PyTorch's messages name their rank, behind that of a task or of nothing.
    if (const auto rank = number_after(line.message, "[Rank");
        rank && *rank >= 0 && *rank < Ranks::most) {
      line.rank = static_cast<int>(*rank);
    }
  } else if (file_rank_) {
    file_rank_ = line.rank;
  }
  if (!line.rank) line.rank = file_rank_;
  if (line.rank) timeline_.ranks.note(*line.rank, line.host);
  timeline_.ranks.read_startup(line.message, line.host);
  if (!line.program.empty() && programs_.size() < many_programs) programs_.emplace(line.program);
  if (!line.time.has_date()) return;
  last_time_ = line.time;
  for (const std::size_t event : untimed_) timeline_.events[event].not_after = line.time;
  untimed_.clear();
}

/// torchrun and mpirun end with a field on each line, and the exit status comes last.
bool JobOutput::read_summary(const Line& line, std::uint64_t number) {
  std::string_view text = line.message;
  if (text.starts_with("Root Cause (")) {
    in_root_cause_ = true;
  } else if (take(text, "host      : ")) {
    summary_host_ = text == "localhost" ? "" : text.substr(0, 80);
  } else if (take(text, "rank      : ")) {
    summary_rank_ = take_number(text);
  } else if (take(text, "Process name: [[")) {
    if (auto rank = after(text, "],")) summary_rank_ = take_number(*rank);
  } else if (summary_rank_ && starts_with_any(text, {"exitcode  : ", "Exit code: "})) {
    close_records();
    timeline_.ranks.note(*summary_rank_, summary_host_);
    if ((std::exchange(in_root_cause_, false) || text.starts_with('E')) &&
        !timeline_.ranks.first_observed) {
      timeline_.ranks.first_observed = summary_rank_;
    }
    Line entry = line;
    entry.host = summary_host_;
    entry.rank = std::exchange(summary_rank_, std::nullopt);
    if (auto ending = reported_ending(text)) add(record_of(std::move(*ending), entry, number));
    summary_host_.clear();
  } else if (!text.starts_with("traceback : Signal ")) {
    return false;
  }
  lines_to_follow_ = lines_followed;
  return true;
}

/// The lines after an error often say more than its first, as NCCL's "Last error:" does.
bool JobOutput::extend_record(Process& process, const Line& line, std::uint64_t number,
                              const std::optional<Symptom>& found) {
  constexpr int most_further_lines = 12;
  if (!process.record) return false;
  Record& record = *process.record;
  if (++record.further_lines > most_further_lines || number > record.quote.number + 100)
    return false;
  if (record.symptom.is("job.sanitizer") || record.symptom.is("job.gpu-core-dump")) {
    const std::string location = record.located ? "" : kernel_fault_location(line.message);
    if (!location.empty()) record.symptom.meaning += " " + location;
    record.located = record.located || !location.empty();
    if (contains(line.message, "  by thread ("))
      record.details.emplace_back(trim(line.message.substr(9, 200)));
    return !location.empty();
  }
  if (line.message == "Last error:") return record.reason_is_next = true;
  const bool completes =
      std::exchange(record.reason_is_next, false) ||
      (record.further_lines == 1 &&
       (record.quote.text.ends_with(':') || line.message.starts_with("what():") ||
        (record.symptom.is("job.fatal-error") && tone_of(record.quote.text).is_heading)));
  const auto symptom = completes ? find_symptom(line.message, Context::fatal_error) : found;
  if (symptom && symptom->signal == 0 && symptom->fails() && line.level != Level::warning &&
      (symptom->follows < record.symptom.follows ||
       (record.symptom.generic && record.symptom.follows == Follows::own_error &&
        symptom->follows < Follows::everything && (completes || !symptom->waits)))) {
    record.symptom = *symptom;
    record.quote.text = line.message.substr(0, 1300);
    record.quote.number = number;
    return true;
  }
  if (!completes || symptom || is_stack_frame(line.message)) return false;
  // A rule may stand between a heading and its text.
  if (std::ranges::none_of(line.message, is_letter)) return record.reason_is_next = true;
  const std::string more = " " + quote_of(line.message, 160);
  if (record.symptom.is("job.nccl-failure")) {
    record.symptom.meaning += ':' + more;
    record.located = true;
    return true;
  }
  record.quote.text += more;
  record.reason_is_next = more.ends_with(':') && record.further_lines < 3;
  if (record.symptom.generic && record.symptom.follows == Follows::own_error) {
    record.symptom.meaning += more;
  }
  return true;
}

void JobOutput::read_symptom(Process& process, Line line, std::uint64_t number, Symptom symptom) {
  // Libraries warn of what they tried and gave up, and then do something else.
  const bool vague = symptom.follows >= Follows::own_error && !symptom.is("job.crash");
  if (line.level == Level::warning && vague && (!symptom.lasting || symptom.signal != 0)) {
    return read_other_line(line, number);
  }
  const auto task = reported_task(line.message);
  const bool ends = task || symptom.signal != 0 || symptom.follows == Follows::everything;
  if (ends) close_records();
  if (task) {
    line.rank = task->rank;
    line.rank_is_global = false;
    if (!task->host.empty()) line.host = task->host;
    if (task->rank) timeline_.ranks.note(*task->rank, task->host);
    if (task->is_first && !timeline_.ranks.first_observed)
      timeline_.ranks.first_observed = task->rank;
  }
  Record record = record_of(std::move(symptom), line, number);
  if (line.time.clock == Time::Clock::none && line.level == Level::none) {
    record.progress_needed = much_progress;
  }
  if (task) record.progress_needed = never_survived;
  lines_to_follow_ = lines_followed;
  if (ends) return add(std::move(record));
  if (auto earlier = std::exchange(process.record, std::move(record))) add(std::move(*earlier));
}

void JobOutput::read_other_line(const Line& line, std::uint64_t number) {
  // The heading of a launcher's summary holds no new error.
  if (number < summary_until_) return;
  // An error may hold its own stack.
  const bool is_new_error = line.level >= Level::error && !last_words_.has_error();
  const bool heading = heads_stack(line.message);
  if (heading || (!is_new_error && is_stack_frame(line.message))) {
    return last_words_.read_frame(quote_at(line, number), heading);
  }
  Tone tone = tone_of(line.message, line.level);
  // A new record of the program's logger shows it at work, which the rest of an error does not.
  const bool is_news =
      line.level == Level::info || (line.level == Level::none && line.time.has_date());
  tone.starts_work = tone.starts_work || (is_news && !tone.winds_down);
  last_words_.read(quote_at(line, number), tone, line.indent);
  if (tone.trouble >= Trouble::stated) return;
  if (tone.trouble == Trouble::none && line.indent <= 1 &&
      is_word_character(line.message.front())) {
    ++plain_lines_;
  }
  if (tone.progress > 0 || tone.recovers || tone.is_done) {
    note_progress(tone.progress, tone.recovers, tone.is_done);
  }
}

/// In a job of several ranks, one's progress shows that all are alive.
void JobOutput::note_progress(int amount, bool recovering, bool finishing) {
  const bool had_error = !watched_.empty() || std::ranges::any_of(processes_, [](const auto& each) {
    return each.second.record.has_value();
  });
  for (auto each = processes_.begin(); each != processes_.end();) {
    Process& process = each->second;
    if (process.record && !process.chained) {
      add(*std::exchange(process.record, {}));
    }
    const bool idle = !process.record && !process.traceback && !process.ignoring;
    each = idle ? processes_.erase(each) : std::next(each);
  }
  std::erase_if(watched_, [&](Watched& each) {
    if (each.recovering && finishing) each.progress += progress_line;
    each.progress += amount;
    const bool survived = each.progress >= (each.recovering ? progress_line : each.progress_needed);
    each.recovering = each.recovering || recovering;
    if (!survived) return false;
    Event& event = timeline_.events[each.event];
    event.survived = true;
    if (Ranks::Rank* rank = event.rank ? timeline_.ranks.note(*event.rank) : nullptr) {
      rank->failed = rank->waits = false;
    }
    return true;
  });
  if (had_error && watched_.empty() && processes_.empty()) lines_to_follow_ = 0;
}

void JobOutput::close(Process& process) {
  if (process.record) add(*std::exchange(process.record, {}));
  if (!process.traceback) return;
  Record record = std::exchange(process.traceback, {})->start;
  record.symptom = symptom_of("job.exception", "traceback", Follows::everything);
  record.symptom.meaning += ", and the end of its traceback is missing";
  record.symptom.generic = true;
  add(std::move(record));
}

void JobOutput::close_records() {
  for (auto& [name, process] : processes_) {
    if (process.record) add(*std::exchange(process.record, {}));
  }
}

void JobOutput::close_all() {
  for (auto& [name, process] : processes_) close(process);
  processes_.clear();
}

void JobOutput::add_last_error(LastError error, std::string_view cause_id, int progress_needed) {
  Record record{.quote = std::move(error.quote), .progress_needed = progress_needed};
  std::optional<Symptom> known = told_in_last_words(record.quote.text);
  record.quote.text = in_brief(record.quote.text);
  record.symptom = unknown_error(cause_id, "last error", record.quote.text);
  if (known && record.symptom.fails()) record.symptom = std::move(*known);
  if (!error.next.empty()) record.details.push_back("then: " + quote_of(in_brief(error.next), 160));
  add(std::move(record));
}

/// The errors just before an ending that gives no reason are its cause, however harmless they
/// looked. Before any other vague error they are worth showing.
void JobOutput::look_behind(Record& record) {
  Symptom& symptom = record.symptom;
  if (symptom.follows == Follows::everything) {
    if (const auto last = std::exchange(last_exception_, {})) {
      Event& exception = timeline_.events[*last];
      if (exception.line + 50 > record.quote.number) exception.survived = false;
    }
  }
  std::optional<LastError> before = std::exchange(record.before, {});
  if (!before || before->tone.trouble < Trouble::implied || symptom.follows < Follows::own_error ||
      symptom.waits) {
    return;
  }
  const Quote& earlier = before->quote;
  const std::string_view text = record.quote.text;
  if (contains(earlier.text, after(text, ": ").value_or(text).substr(0, 40))) return;
  const bool is_close = before->lines_since <= 2;
  const bool is_telling = before->tone.trouble >= Trouble::stated && !before->tone.is_vague;
  const bool is_own = !earlier.rank || !record.quote.rank || earlier.rank == record.quote.rank;
  bool is_cause = gives_no_reason(symptom, text, record.is_exception);
  if (text.ends_with("(most recent call last):")) {
    is_cause = is_close && is_own && is_telling && before->tone.trouble < Trouble::logged;
  } else if (record.is_exception) {
    // A logger announces an exception in vague words.
    is_cause = is_cause && is_close && is_own && !before->tone.is_vague;
  } else if (symptom.is("job.assertion") || symptom.is("job.fatal-error")) {
    const bool weighs_more = before->tone.trouble == Trouble::logged &&
                             (symptom.is("job.fatal-error") || !before->tone.only_outcome);
    is_cause =
        is_close && is_own && !before->tone.is_vague && (weighs_more || tone_of(text).is_vague);
  } else {
    is_cause = is_cause && (before->tone.trouble >= Trouble::stated || before->is_fatal());
  }
  if (is_cause && (watched_.empty() || symptom.follows == Follows::own_error)) {
    add_last_error(std::move(*before), "job.fatal-error", record.progress_needed);
  } else if (symptom.is("job.crash") && is_telling && is_close && is_own) {
    symptom.meaning += " after: " + quote_of(in_brief(earlier.text), 200);
  } else if (symptom.is("job.nccl-failure") && !record.located &&
             contains(earlier.text, "NCCL WARN")) {
    symptom.meaning += ":" + quote_of(after(earlier.text, "NCCL WARN").value_or(""), 160);
  } else if (is_telling) {
    record.details.push_back("before it: " + quote_of(in_brief(earlier.text), 200));
  }
}

/// A program that worked on for many lines after an exception, and then failed for another reason,
/// had caught the first. Among ranks those lines may be another's.
void JobOutput::outlive_earlier_exceptions(const Record& record) {
  constexpr std::uint64_t many_lines = 15;
  if (record.quote.rank || record.symptom.follows > Follows::own_error || !record.is_exception ||
      gives_no_reason(record.symptom, record.quote.text, true)) {
    return;
  }
  std::erase_if(watched_, [&](const Watched& each) {
    Event& event = timeline_.events[each.event];
    if (event.rank || !event.symptom.generic ||
        each.plain_lines + many_lines > record.plain_lines) {
      return false;
    }
    return event.survived = true;
  });
}

void JobOutput::add(Record record) {
  Symptom& symptom = record.symptom;
  const bool handled = record.caught && !symptom.lasting;
  if (!handled) {
    look_behind(record);
    outlive_earlier_exceptions(record);
  }
  if (record.quote.rank && symptom.fails() && !handled) {
    // What a rank says after it gave up waiting is no reason of its own.
    const Ranks::Rank* const rank = timeline_.ranks.find(*record.quote.rank);
    if (rank != nullptr && rank->waits && symptom.follows == Follows::own_error) {
      symptom.follows = Follows::everything;
    }
    timeline_.ranks.note_failure(*record.quote.rank, symptom, record.quote.text);
  }
  const Line line{record.quote.host, record.quote.rank, record.quote.time, record.quote.text};
  const auto position = timeline_.add(symptom, line, file_, record.quote.number);
  if (!position) return;
  Event& event = timeline_.events[*position];
  if (event.count == 1) {
    event.details = std::move(record.details);
    if (!record.quote.time.has_date()) event.not_before = record.quote.not_before;
  }
  if (!record.quote.time.has_date()) {
    const bool time_has_passed =
        seconds_between(record.quote.not_before, last_time_).value_or(1) != 0;
    event.not_after = time_has_passed ? last_time_ : Time{};
    if (!event.not_after.has_date()) untimed_.insert(*position);
  }
  if (symptom.generic && record.from_system_log) system_events_.insert(*position);
  const auto watch = std::ranges::find(watched_, *position, &Watched::event);
  event.survived = handled && watch == watched_.end();
  if (handled) return;
  if (watch != watched_.end()) watched_.erase(watch);
  if (!symptom.fails() || symptom.lasting || record.progress_needed == never_survived) return;
  if (symptom.follows <= Follows::own_error) last_exception_ = position;
  watched_.push_back(
      {.event = *position,
       .progress_needed = record.progress_needed,
       .plain_lines = record.plain_lines,
       .recovering =
           symptom.follows <= Follows::own_error && record.details.empty() &&
           (tone_of(record.quote.text).recovers || contains(lower(record.quote.text), "caught"))});
}

void JobOutput::finish(std::uint64_t lines) {
  close_all();
  const bool whole_machine = programs_.size() == many_programs;
  const bool has_failed = std::ranges::any_of(
      timeline_.events, [&](const Event& each) { return each.fails() && each.file == file_; });
  std::optional<LastError> error = last_words_.take(lines);
  if (error && whole_machine && !error->is_fatal()) error.reset();
  for (Quote& each : driver_lines_) {
    const bool is_late = !error && each.number + last_driver_lines > lines;
    if (is_late && tone_of(each.text).trouble >= Trouble::stated)
      error = LastError{.quote = std::move(each)};
  }
  if (error && !has_failed) {
    const bool is_fatal = error->is_fatal() && !whole_machine;
    add_last_error(std::move(*error), is_fatal ? "job.last-error" : "job.late-error",
                   some_progress);
  }
  if (!whole_machine) return;
  for (const std::size_t event : system_events_)
    timeline_.events[event].symptom.exit = ExitStatus::ok;
}

}  // namespace cudactl::logs
