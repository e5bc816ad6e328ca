#include "diagnosis/xids.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "support/cursor.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::diagnosis {
namespace {

namespace xid_rows = catalog::xid_rows;

XidClass joined_with_cause(const catalog::Xid& row) {
  const catalog::Cause& cause = catalog::cause(row.cause_id);
  return {.cause = &cause,
          .meaning = row.meaning.empty() ? cause.meaning : row.meaning,
          .fault = cause.fault,
          .action = row.action,
          .leaves = row.leaves,
          .sets_recovery = row.sets_recovery,
          .next_step = row.fix.empty() ? cause.fix : row.fix,
          .consequence = row.consequence,
          .known = cause.id != "xid.unknown",
          .certain = !row.text_decides};
}

bool says_non_fatal(std::string_view text) {
  const std::string lowered = lower(text);
  return contains(lowered, "non-fatal") || contains(lowered, "nonfatal");
}

bool says_fatal(std::string_view text) {
  return contains(lower(text), "fatal") && !says_non_fatal(text);
}

/// Xid 74 ends in the link's error registers. Bits 0, 23 and 30 of the first are harmless.
bool has_only_harmless_bits(std::string_view text) {
  const std::size_t open = text.find("(0x");
  if (open == std::string_view::npos) return false;
  std::uint32_t harmless = 1U << 0 | 1U << 23 | 1U << 30;
  bool any = false;
  for (const std::string& field :
       split(text.substr(open + 1, text.find(')', open) - open - 1), ',')) {
    const std::string_view word = trim(field);
    const auto bits =
        word.starts_with("0x") ? to_number<std::uint32_t>(word.substr(2), 16) : std::nullopt;
    if (!bits || (*bits & ~harmless) != 0) return false;
    any = any || *bits != 0;
    harmless = 0;
  }
  return any;
}

/// Reads "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)".
std::optional<XidClass> classify_recovery(std::string_view text) {
  constexpr std::string_view marker = " to 0x";
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos) return std::nullopt;
  const auto number = to_number<std::size_t>(text.substr(at + marker.size(), 1));
  const auto recoveries = catalog::xid_recoveries();
  if (!number || *number >= recoveries.size()) return std::nullopt;
  XidClass asked = joined_with_cause(recoveries[*number]);
  asked.sets_recovery = asked.consequence = true;
  return asked;
}

/// The Xid that this one names may have left the log, and it was bad enough to stop a process.
std::optional<XidClass> classify_by_named_cause(std::string_view text) {
  const auto named = number_after(text, "caused by previous Xid");
  auto earlier = named ? find_xid(static_cast<int>(*named)) : std::nullopt;
  if (!earlier) return std::nullopt;
  earlier->caused_by = static_cast<int>(*named);
  earlier->consequence = earlier->certain = true;
  return earlier;
}

const catalog::Xid& nvswitch_row(const host::XidMessage& xid) {
  // Fabric Manager's guide lists these as fatal to the whole switch, whatever the line says.
  constexpr std::array always_fatal{12020, 22003, 22011};
  const bool fatal = says_fatal(xid.text) || (xid.number >= 23001 && xid.number <= 23017) ||
                     contains(always_fatal, xid.number);
  if (fatal && !says_non_fatal(xid.text)) return xid_rows::nvswitch_fatal;
  if (xid.number == 10004 || xid.number == 10005) return xid_rows::nvswitch_thermal;
  // One error takes several lines, of which the first says how bad it is.
  return says_non_fatal(xid.text) ? xid_rows::nvswitch_non_fatal : xid_rows::nvswitch_detail;
}

}  // namespace

std::optional<XidClass> find_xid(int number) {
  if (number < 1 || number > catalog::last_xid) return std::nullopt;
  for (const catalog::Xid& row : catalog::xids()) {
    if (contains(row.numbers, number)) return joined_with_cause(row);
  }
  return joined_with_cause(xid_rows::retired);
}

std::string XidClass::clause() const {
  return caused_by ? fmt::format("it follows Xid {}: {}", *caused_by, meaning)
                   : std::string{meaning};
}

XidClass classify(const host::XidMessage& xid) {
  if (xid.nvswitch) return joined_with_cause(nvswitch_row(xid));
  auto entry = find_xid(xid.number);
  if (!entry) return joined_with_cause(xid_rows::unknown);
  if (xid.text.empty()) return *entry;
  const bool text_decides = !std::exchange(entry->certain, true);
  if (xid.number == 154) return classify_recovery(xid.text).value_or(*entry);
  if (entry->consequence) return classify_by_named_cause(xid.text).value_or(*entry);
  if (text_decides &&
      (says_non_fatal(xid.text) || (xid.number == 74 && has_only_harmless_bits(xid.text)))) {
    return joined_with_cause(xid_rows::nvlink_non_fatal);
  }
  return *entry;
}

}  // namespace cudactl::diagnosis
