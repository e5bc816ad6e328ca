#include <algorithm>

#include "commands/top/frame_report.hpp"
#include "support/display.hpp"
#include "support/strings.hpp"

namespace cudactl::top {
namespace {

using ProcessRow = std::vector<Cell>;

/// Makes the text printable, and cuts it to `width` characters.
std::string clipped(std::string_view outside_text, std::size_t width) {
  std::string text = printable(outside_text);
  if (display_width(text) <= width) return text;
  return std::string{first_characters(text, width - std::min<std::size_t>(width, 3))} + "...";
}

std::string job_of(const host::Confinement& inside) {
  if (!inside.slurm_job.empty()) return "slurm " + inside.slurm_job;
  return inside.container.empty() ? "-" : inside.container;
}

ProcessRow process_row(const Gpu& gpu, const char* type, std::optional<unsigned> pid,
                       std::optional<std::uint64_t> memory,
                       const std::optional<host::LocalProcess>& local, const std::string& remark) {
  const host::LocalProcess process = local.value_or(host::LocalProcess{});
  return {gpu.id.smi_index,
          or_null(gpu.id.uuid),
          type,
          pid,
          local ? Cell{process.user, clipped(process.user, 12)} : Cell{nullptr},
          memory ? Cell{*memory, human_bytes(*memory)} : Cell{nullptr},
          local ? Cell{process.age, short_duration(process.age)} : Cell{nullptr},
          clipped(job_of(process.inside), 16),
          or_null(process.inside.container),
          or_null(process.inside.slurm_job),
          Cell{or_null(process.command), remark + process.command}};
}

std::vector<ProcessRow> rows_on(const WatchedGpu& watched) {
  const auto& [users, foreign_ids, holders] = watched.usage;
  const Gpu& gpu = watched.gpu;
  std::vector<ProcessRow> rows;
  for (const auto& [process, local, utilization] : users) {
    const char* unknown = foreign_ids ? "(a process of another PID namespace)" : "(not visible)";
    rows.push_back(process_row(gpu, process.graphics ? "graphics" : "compute", process.pid,
                               process.memory, local, local ? "" : unknown));
  }
  if (const std::uint64_t memory = unlisted_memory(gpu.readings()); memory > 0) {
    rows.push_back(process_row(gpu, "unlisted", {}, memory, {}, "(held by no listed process)"));
  }
  for (const auto& holder : holders.value_or(std::vector<host::LocalProcess>{})) {
    rows.push_back(process_row(gpu, "open", holder.pid, {}, holder, "(has it open) "));
  }
  return rows;
}

/// Takes rows from the end of the longest list, so that each GPU keeps its largest users.
std::size_t shorten(std::vector<std::vector<ProcessRow>>& lists, std::size_t most) {
  std::size_t total = 0;
  for (const auto& rows : lists) total += rows.size();
  if (most == 0 || total <= most) return 0;
  const std::size_t left_out = total - most + 1;  // One row goes to say so.
  for (std::size_t i = 0; i < left_out; ++i) {
    std::ranges::max_element(lists.rbegin(), lists.rend(), {}, std::ranges::size)->pop_back();
  }
  return left_out;
}

void clip_commands(Table& table, std::size_t width) {
  constexpr std::size_t shortest = 12;
  std::size_t start = 0;
  for (std::size_t i = 0; i + 1 < table.columns.size(); ++i) {
    std::size_t widest = table.columns[i].heading.size();
    if (widest == 0) continue;
    for (const ProcessRow& row : table.rows) widest = std::max(widest, display_width(row[i].text));
    start += widest + 2;
  }
  for (ProcessRow& row : table.rows) {
    row.back().text = clipped(row.back().text, std::max(width, start + shortest) - start);
  }
}

}  // namespace

Table process_table(const Frame& frame, std::size_t width, std::size_t most_rows) {
  constexpr std::size_t job_column = 7;
  constexpr std::size_t container_column = 8;
  constexpr std::size_t slurm_column = 9;
  Table table{.key = "processes",
              .columns{{"nvidiaSmiIndex", "GPU"},
                       {"uuid", ""},
                       {"type", ""},
                       {"pid", "PID"},
                       {"user", "User"},
                       {"memoryUsedBytes", "Memory"},
                       {"ageSeconds", "Age"},
                       {"", ""},
                       {"container", ""},
                       {"slurmJob", ""},
                       {"command", "Command"}}};
  std::vector<std::vector<ProcessRow>> lists;
  for (const WatchedGpu& watched : frame.gpus) lists.push_back(rows_on(watched));
  const std::size_t left_out = shorten(lists, most_rows);
  for (auto& rows : lists) std::ranges::move(rows, std::back_inserter(table.rows));
  for (const ProcessRow& row : table.rows) {
    std::string& heading = table.columns[job_column].heading;
    if (!row[slurm_column].value.is_null()) heading = "Job";
    if (!row[container_column].value.is_null() && heading.empty()) heading = "Container";
  }
  if (left_out > 0) {
    table.rows.emplace_back(table.columns.size()).back().text =
        fmt::format("and {} more", left_out);
  }
  if (width != 0) clip_commands(table, width);
  return table;
}

std::vector<std::string> process_notes(const Frame& frame) {
  bool foreign = false, unlisted = false, may_have_any = false;
  std::vector<std::string> unread;
  for (const WatchedGpu& watched : frame.gpus) {
    const nvml::GpuState& state = watched.gpu.readings();
    foreign |= watched.usage.foreign_ids;
    unlisted |= unlisted_memory(state) > 0;
    may_have_any |= !watched.usage.users.empty() || !state.processes.value;
    // The row of a GPU that does not answer says so already.
    if (watched.gpu.is_reachable() && !state.processes.value) {
      unread.push_back(std::to_string(*watched.gpu.id.smi_index));
    }
  }
  std::vector<std::string> notes;
  if (foreign) {
    notes.emplace_back("NVML's process ids are another PID namespace's: look them up on the host.");
  } else if (unlisted && !host::in_initial_pid_namespace()) {
    notes.emplace_back("NVML may not list processes outside this container's PID namespace.");
  }
  if (!unread.empty()) {
    notes.push_back(fmt::format("The processes of GPU {} are unknown.", join(unread, ", ")));
  } else if (!may_have_any && !unlisted) {
    notes.emplace_back("No processes.");
  }
  return notes;
}

}  // namespace cudactl::top
