// The part of JobOutput that reads tracebacks, and the chains of exceptions that they end in.

#include <algorithm>
#include <utility>

#include "logs/job_output.hpp"
#include "support/cursor.hpp"
#include "support/strings.hpp"

namespace cudactl::logs {
namespace {

constexpr std::string_view traceback_header = "Traceback (most recent call last)";
constexpr std::uint64_t longest_traceback = 2000;

/// Whether two texts are the same but for their digits, as the prefixes of one logger are.
bool same_but_for_digits(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b,
                            [](char x, char y) { return x == y || (is_digit(x) && is_digit(y)); });
}

/// Turns `File "train.py", line 7, in step` into "train.py:7, in step".
std::string frame_text(std::string_view frame) {
  take(frame, "File \"");
  return quote_of(replace_all(std::string{frame}, "\", line ", ":"), 200);
}

/// Takes off what a logger has put before each line of a traceback, and measures the indent anew.
void strip_margin(Line& line, std::string_view margin) {
  if (margin.empty() || !same_but_for_digits(line.message.substr(0, margin.size()), margin)) return;
  line.message.remove_prefix(margin.size());
  line.indent = take_while(line.message, [](char c) { return c == ' '; }).size();
}

/// Takes off the words that Java, .NET or JavaScript put before an exception. Returns whether they
/// call it the cause of the exception above.
bool strip_exception_label(std::string_view& text) {
  std::string_view rest = text;
  const bool is_inner = !take_any(rest, {"Caused by: ", "---> "}).empty();
  if (!is_inner) take_any(rest, {"Unhandled exception. ", "Unhandled Exception: ", "Uncaught "});
  if (take(rest, "Exception in thread \"")) rest = after(rest, "\" ").value_or("");
  if (exception_type(rest, false).empty()) return false;
  text = rest;
  return is_inner;
}

}  // namespace

bool JobOutput::read_traceback(Process& process, Line& line, std::uint64_t number) {
  std::string_view& text = line.message;
  if (contains_any(text,
                   {"The above exception was the direct", "handling of the above exception"})) {
    return process.chained = true;
  }
  if (contains_any(text, {"Exception ignored ", "--- Logging error ---"})) {
    return process.ignoring = true;
  }
  if (const std::size_t at = text.find(traceback_header); at != text.npos) {
    begin_traceback(process, line, number, text.substr(0, at));
    return true;
  }

  Traceback* const open = process.traceback ? &*process.traceback : nullptr;
  if (open != nullptr) strip_margin(line, open->margin);
  // An exception group has a rule down its left side, and pytest an E.
  while (take(text, "| ") || take(text, "E   ")) take_spaces(text);
  if (open != nullptr && text.starts_with("File ")) {
    read_frame(*open, text);
    return true;
  }
  // The cause stands below the exception that it led to, and takes that one's place.
  if (strip_exception_label(text) && process.record && process.record->is_exception) {
    process.record.reset();
  }
  const bool indented = open != nullptr && line.indent > open->indent;
  const std::string_view type = exception_type(text, open != nullptr && !indented);
  if (!type.empty()) read_exception(process, line, number, type);
  return !type.empty() || text.empty() ||
         (indented && open->start.quote.number + longest_traceback > number &&
          (std::exchange(open->source_is_next, false) || line.level == Level::none));
}

void JobOutput::begin_traceback(Process& process, const Line& line, std::uint64_t number,
                                std::string_view before_header) {
  if (!process.chained && process.record) add(*std::exchange(process.record, {}));
  // IPython puts the exception's type there, which is no margin.
  const std::string_view margin = trim(before_header.substr(0, 200));
  const bool is_type = std::ranges::all_of(margin, is_word_character);
  process.traceback = {.margin = std::string{is_type ? "" : margin},
                       .indent = before_header.empty() ? line.indent : 1,
                       .start = record_of({}, line, number)};
  process.traceback->start.caught |= std::exchange(process.ignoring, false);
  // PyTorch puts the rank before a traceback only if nothing caught the exception.
  if (line.rank_is_global) process.traceback->start.progress_needed = much_progress;
  lines_to_follow_ = lines_followed;
}

void JobOutput::read_frame(Traceback& traceback, std::string_view frame) {
  // Unlike a script, a module that was started with -m flushes its output after the traceback.
  if (contains(frame, "_run_module_as_main")) traceback.start.progress_needed = much_progress;
  traceback.innermost_frame = frame.starts_with("File \"") ? frame_text(frame) : "";
  traceback.source_is_next = true;
  lines_to_follow_ = lines_followed;
}

void JobOutput::read_exception(Process& process, const Line& line, std::uint64_t number,
                               std::string_view type) {
  Record record = record_of(fatal_error(line.message, "job.exception", type), line, number);
  record.is_exception = true;
  if (auto traceback = std::exchange(process.traceback, {})) {
    record.before = std::move(traceback->start.before);
    record.progress_needed = traceback->start.progress_needed;
    record.caught = traceback->start.caught;
    if (!traceback->innermost_frame.empty()) {
      record.details.push_back("raised at " + traceback->innermost_frame);
    }
  }
  if (const auto task = reported_task(line.message); task && task->rank) {
    record.quote.rank = task->rank;
  }
  const bool chained = std::exchange(process.chained, false);
  lines_to_follow_ = lines_followed;
  if (record.symptom.follows == Follows::everything) summary_until_ = number + 5;
  std::optional<Record> earlier = std::exchange(process.record, std::move(record));
  if (!earlier) return;
  if (!chained) return add(std::move(*earlier));
  join_chain(std::move(*earlier), *process.record);
}

/// The last exception of a chain is the one that ended the program. An earlier one stands for the
/// chain if the last gives no reason, or if it is more than the everyday kind that programs catch.
void JobOutput::join_chain(Record earlier, Record& last) {
  const bool says_more =
      last.symptom.follows >= Follows::own_error &&
      (!earlier.symptom.generic || (gives_no_reason(last.symptom, last.quote.text, true) &&
                                    contains(earlier.quote.text, ": ")));
  if (says_more) {
    earlier.progress_needed = last.progress_needed;
    earlier.caught = last.caught;
    earlier.further_lines = 0;
    if (earlier.symptom.generic)
      earlier.details.push_back("it led to " + quote_of(last.quote.text, 160));
    last = std::move(earlier);
  } else {
    last.details.push_back("it followed " + quote_of(earlier.quote.text, 160));
    last.before = std::move(earlier.before);
  }
}

}  // namespace cudactl::logs
