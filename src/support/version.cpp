#include "support/version.hpp"

#include <fmt/format.h>

#include <array>

#include "support/parse.hpp"
#include "support/strings.hpp"

namespace cudactl {

std::optional<Version> Version::from_text(std::string_view text) {
  const auto parts = split(text, '.');
  std::array<int, 3> numbers{};
  if (parts.size() > numbers.size()) return std::nullopt;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto number = to_number<int>(parts[i]);
    if (!number || *number < 0) return std::nullopt;
    numbers[i] = *number;
  }
  return Version{numbers[0], numbers[1], numbers[2]};
}

std::string to_string(Version version) {
  if (version.patch == 0) return fmt::format("{}.{}", version.major, version.minor);
  return fmt::format("{}.{}.{:02}", version.major, version.minor, version.patch);
}

}  // namespace cudactl
