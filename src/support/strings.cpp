#include "support/strings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <numeric>

#include "support/cursor.hpp"

namespace cudactl {
namespace {

constexpr std::string_view white_space = " \t\r\n\v\f";

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

/// Letter case and punctuation are what people most often get wrong, so a guess ignores them.
std::string letters_of(std::string_view text) {
  std::string letters = lower(text);
  std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
  return letters;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (;;) {
    const auto end = text.find(separator);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string> words(std::string_view text) {
  std::vector<std::string> found;
  for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
    found.emplace_back(text.substr(0, text.find_first_of(white_space)));
  }
  return found;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  std::string text;
  for (const auto& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
  }
  return text;
}

std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string lowered{text};
  for (char& c : lowered) c = is_capital(c) ? static_cast<char>(c | 0x20) : c;
  return lowered;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  auto at = from.empty() ? std::string::npos : text.find(from);
  if (at == std::string::npos) return text;
  std::string replaced;
  std::size_t done = 0;
  for (; at != std::string::npos; at = text.find(from, done)) {
    replaced.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  return replaced.append(text, done);
}

std::string as_sentence(std::string clause) {
  if (clause.empty()) return clause;
  clause.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(clause.front())));
  return clause + '.';
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string> abridged(std::vector<std::string> lines, std::size_t most) {
  if (lines.size() <= most + 1) return lines;
  const std::size_t left_out = lines.size() - most;
  lines.resize(most);
  lines.push_back(fmt::format("and {} more", left_out));
  return lines;
}

std::vector<std::string> number_runs(std::span<const int> numbers) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] - 1 == numbers[last]) ++last;
    runs.push_back(first == last ? std::to_string(numbers[first])
                                 : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return runs;
}

std::string human_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1023.95; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

std::string human_duration(double seconds) {
  const auto in = [](double value, const char* unit) {
    return fmt::format("{:.{}f} {}", value, value < 9.95 ? 1 : 0, unit);
  };
  if (seconds < 0.0009995) return in(seconds * 1e6, "us");
  if (seconds < 0.9995) return in(seconds * 1e3, "ms");
  const auto whole = std::lround(seconds);
  if (whole < 120) return in(seconds, "s");
  if (whole < 7200) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string short_duration(std::int64_t seconds) {
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  if (hours >= 24) return fmt::format("{}d{:02}h", hours / 24, hours % 24);
  if (hours > 0) return fmt::format("{}h{:02}m", hours, minutes % 60);
  return minutes > 0 ? fmt::format("{}m", minutes) : fmt::format("{}s", seconds);
}

std::string shell_quote(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || contains("%+,-./:=@_", std::string(1, static_cast<char>(c)));
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string{text};
  return "'" + replace_all(std::string{text}, "'", R"('\'')") + "'";
}

std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates) {
  const std::string typed = letters_of(word.substr(0, 200));
  std::optional<std::string> best;
  std::size_t best_cost = std::max<std::size_t>(2, typed.size() / 3) + 1;
  std::optional<std::string> containing;
  for (const auto& candidate : candidates) {
    const std::string letters = letters_of(candidate);
    const std::size_t cost = edit_distance(typed, letters);
    if (cost < best_cost && cost < typed.size()) {
      best_cost = cost;
      best = candidate;
    }
    if (!containing && typed.size() >= 3 && contains(letters, typed)) containing = candidate;
  }
  return best && (best_cost <= 1 || !containing) ? best : containing;
}

std::string did_you_mean(std::string_view word, std::span<const std::string> candidates) {
  const auto guess = closest(word, candidates);
  return guess ? fmt::format("; did you mean '{}'?", *guess) : "";
}

}  // namespace cudactl
