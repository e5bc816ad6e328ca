#include "cudactl/enums.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace cudactl {
namespace {

std::string_view either(std::string_view driver, std::string_view runtime, Spelling spelling) {
  return (spelling == Spelling::runtime && !runtime.empty()) || driver.empty() ? runtime : driver;
}

/// Lower case, without spaces, and with '-' and '_' alike.
std::string folded(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if (c != ' ') result += c == '-' ? '_' : static_cast<char>(std::tolower(c));
  }
  return result;
}

/// The value's one name, or its flags' names joined; nothing if any part has no name.
template <typename NameOf>
std::optional<std::string> spell(const Enumeration& enumeration, int value, NameOf name_of) {
  const auto exact = std::ranges::find(enumeration.values, value, &Enumerator::value);
  if (exact != enumeration.values.end()) return std::string{name_of(*exact)};
  if (!enumeration.is_flags) return std::nullopt;
  std::string names;
  for (const Enumerator& flag : enumeration.values) {
    if ((value & flag.value) == 0) continue;
    names.append(names.empty() ? "" : "|").append(name_of(flag));
    value &= ~flag.value;
  }
  if (value != 0 || names.empty()) return std::nullopt;
  return names;
}

std::optional<int> find_one(const Enumeration& enumeration, const std::string& text) {
  if (text.empty()) return std::nullopt;
  for (const Enumerator& entry : enumeration.values) {
    for (const auto name : {entry.driver_name, entry.runtime_name, entry.short_name}) {
      if (folded(name) == text) return entry.value;
    }
  }
  const bool hex = text.starts_with("0x");
  const char* const end = text.data() + text.size();
  int value = 0;
  const auto read = std::from_chars(text.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10);
  if (read.ec != std::errc{} || read.ptr != end) return std::nullopt;
  if (!spell(enumeration, value, [](const Enumerator&) { return "known"; })) return std::nullopt;
  return value;
}

}  // namespace

std::string Enumeration::name(int value, Spelling spelling) const {
  const auto known = spell(*this, value, [spelling](const Enumerator& entry) {
    return either(entry.driver_name, entry.runtime_name, spelling);
  });
  if (known) return *known;
  return "INVALID " + std::string{either(driver_type, runtime_type, spelling)} + ": " +
         std::to_string(value);
}

std::string Enumeration::short_name(int value) const {
  return spell(*this, value, [](const Enumerator& entry) { return entry.short_name; })
      .value_or(std::to_string(value));
}

std::vector<std::string> Enumeration::short_names() const {
  std::vector<std::string> names;
  for (const Enumerator& entry : values) names.emplace_back(entry.short_name);
  return names;
}

std::optional<int> Enumeration::find(std::string_view text) const {
  int combined = 0;
  for (;;) {
    const auto end = is_flags ? text.find_first_of("|,") : std::string_view::npos;
    const auto part = find_one(*this, folded(text.substr(0, end)));
    if (!part) return std::nullopt;
    combined |= *part;
    if (end == std::string_view::npos) return combined;
    text.remove_prefix(end + 1);
  }
}

}  // namespace cudactl
