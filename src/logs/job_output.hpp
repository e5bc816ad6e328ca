#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "logs/endings.hpp"
#include "logs/last_words.hpp"
#include "logs/timeline.hpp"

namespace cudactl::logs {

/// Reads what programs and their launchers print, in one file. It joins the lines of each process
/// into records, such as a traceback, and watches whether the job goes on after an error.
class JobOutput {
 public:
  JobOutput(const std::string& file, Timeline& timeline);

  /// `found` is what the line says by itself.
  void read(Line line, std::uint64_t number, const std::optional<Symptom>& found);
  /// Passes over a line of the kernel's.
  void skip_line() { lines_to_follow_ -= lines_to_follow_ > 0 ? 1 : 0; }
  /// Takes a line of the driver's in which nothing known was found.
  void read_driver_line(const Line& line, std::uint64_t number);
  /// Something is unfinished, so that the next line matters whatever it holds.
  bool wants_next_line() const { return lines_to_follow_ > 0; }
  /// `lines` is how many the file had.
  void finish(std::uint64_t lines);

 private:
  static constexpr int lines_followed = 300;
  static constexpr int some_progress = 2 * progress_line;
  /// A dying program flushes up to 8 KiB of older output after its error, so this takes more.
  static constexpr int much_progress = 130 * progress_line;
  static constexpr int never_survived = 1 << 30;

  /// An error whose further lines may still come.
  struct Record {
    Quote quote;
    Symptom symptom;
    std::vector<std::string> details;
    std::optional<LastError> before;  ///< The errors in unknown words that led up to it.
    int progress_needed = 0;          ///< How much progress shows that the program survived it.
    std::uint64_t plain_lines = 0;    ///< The file's count of them when it began.
    bool caught = false;              ///< Its logger says that it was handled.
    bool from_system_log = false;
    bool is_exception = false;
    bool located = false;  ///< The place of a kernel's fault, or NCCL's reason, has been added.
    bool reason_is_next = false;
    int further_lines = 0;
  };

  struct Traceback {
    std::string margin;  ///< What a logger has put before its first line.
    std::size_t indent = 0;
    std::string innermost_frame;
    bool source_is_next = false;
    Record start;
  };

  struct Process {
    std::optional<Traceback> traceback;
    std::optional<Record> record;
    bool chained = false;   ///< Another exception has been announced, which this one led to.
    bool ignoring = false;  ///< Python has announced an exception that it ignores.
  };

  /// An event that the program may yet turn out to have survived.
  struct Watched {
    std::size_t event;
    int progress_needed;
    int progress = 0;
    std::uint64_t plain_lines = 0;
    bool recovering = false;
  };

  /// Returns what is known of a fatal error by its parts, or else the error as it stands.
  static Symptom fatal_error(std::string_view message, std::string_view cause_id,
                             std::string_view name);
  /// Whether a record says that the program ended, and leaves it to the errors above to say why.
  static bool gives_no_reason(const Symptom& symptom, std::string_view text, bool is_exception);
  static void join_chain(Record earlier, Record& last);

  Quote quote_at(const Line& line, std::uint64_t number) const;
  Record record_of(Symptom symptom, const Line& line, std::uint64_t number);
  Process& process_of(const Line& line);
  void note_place(Line& line);
  bool read_summary(const Line& line, std::uint64_t number);
  bool read_traceback(Process& process, Line& line, std::uint64_t number);
  void begin_traceback(Process& process, const Line& line, std::uint64_t number,
                       std::string_view before_header);
  void read_frame(Traceback& traceback, std::string_view frame);
  void read_exception(Process& process, const Line& line, std::uint64_t number,
                      std::string_view type);
  bool extend_record(Process& process, const Line& line, std::uint64_t number,
                     const std::optional<Symptom>& found);
  void read_symptom(Process& process, Line line, std::uint64_t number, Symptom symptom);
  void read_other_line(const Line& line, std::uint64_t number);
  void note_progress(int amount, bool recovering, bool finishing);
  void close(Process& process);
  void close_records();
  void close_all();
  void look_behind(Record& record);
  void outlive_earlier_exceptions(const Record& record);
  void add_last_error(LastError error, std::string_view cause_id, int progress_needed);
  void add(Record record);

  const std::string& file_;
  Timeline& timeline_;
  std::optional<int> file_rank_;  // The rank that the file's name gives.
  std::map<std::string, Process> processes_;
  std::vector<Watched> watched_;
  std::set<std::size_t> untimed_;  // Events that wait for the file's next time.
  std::set<std::size_t> system_events_;
  std::set<std::string, std::less<>> programs_;  // A few of those that a system's log names.
  LastWords last_words_;
  std::deque<Quote> driver_lines_;  // The last few.
  std::uint64_t plain_lines_ = 0;   // Those that showed a program at work, and told of no trouble.
  std::string heading_;             // The line before, if it ends with a colon.
  std::optional<std::size_t> last_exception_;
  Time last_time_;
  int lines_to_follow_ = lines_followed;

  // These are the fields of the entry of a launcher's summary that is being read.
  std::string summary_host_;
  std::optional<int> summary_rank_;
  bool in_root_cause_ = false;
  std::uint64_t summary_until_ = 0;  // The line behind the heading of a summary.
};

}  // namespace cudactl::logs
