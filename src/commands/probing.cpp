#include "commands/probing.hpp"

#include <unistd.h>

#include "support/files.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"

namespace cudactl::probing {

std::vector<Format> formats() {
  return {Format::text, Format::compact, Format::json, Format::csv, Format::junit};
}

Paragraph heading(const Device& device) {
  return {fmt::format("Device {}: {}", device.ordinal(), device.name()), Paragraph::Style::heading};
}

Table about(const Device& device, Table table) {
  table.columns.insert(table.columns.begin(), {"device", ""});
  for (auto& row : table.rows) row.insert(row.begin(), device.ordinal());
  return table;
}

Cell yes_no(bool answer) { return {answer, answer ? "yes" : "no"}; }

std::optional<int> parse_flags(const Arguments& arguments, std::string_view option,
                               const Enumeration& flags) {
  if (!arguments.has(option)) return std::nullopt;
  const std::string all = join(arguments.list(option), "|");
  if (const auto value = flags.find(all)) return value;
  const auto parts = split(all, '|');
  const auto unknown = std::ranges::find_if(parts, [&](auto& part) { return !flags.find(part); });
  try {
    reject_choice(trim(*unknown), flags.short_names());
  } catch (const UsageError& error) {
    throw UsageError{"{}: {}", option, error.what()};
  }
}

Hold::Hold(const kernels::Basic& basic, const StreamRef& stream)
    : stream_{stream}, gate_{basic}, possible_{!launches_block()} {
  if (possible_) gate_.hold(stream, std::chrono::seconds{2});
}

void Hold::linger() { ::usleep(2000); }

bool Hold::release() const {
  gate_.open();
  stream_.synchronize();
  return possible_ && !gate_.timed_out();
}

Finding could_not_hold(std::string_view id) {
  if (!launches_block()) return skip(id, "the kernel that kept work pending ran out of time");
  return skip(id, "no work is ever pending, because CUDA_LAUNCH_BLOCKING is set");
}

bool launches_block() {
  return to_number<int>(trim(variable("CUDA_LAUNCH_BLOCKING").value_or(""))).value_or(0) != 0;
}

}  // namespace cudactl::probing
