#include "support/parse.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "support/strings.hpp"
#include "support/usage_error.hpp"

namespace cudactl {
namespace {

struct WholeNumber {
  bool negative = false;
  std::optional<std::uint64_t> magnitude;  // Nothing if it overflows.
};

WholeNumber read_whole_number(std::string_view text) {
  std::string_view digits = trim(text);
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  const bool hex = digits.starts_with("0x") || digits.starts_with("0X");
  if (hex) digits.remove_prefix(2);
  const auto is_digit = [hex](unsigned char c) { return hex ? std::isxdigit(c) : std::isdigit(c); };
  if (digits.empty() || !std::ranges::all_of(digits, is_digit)) {
    throw UsageError{"'{}' is not a whole number", text};
  }
  return {negative, to_number<std::uint64_t>(digits, hex ? 16 : 10)};
}

std::optional<double> to_real(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::string copy{text};
  double number = 0;
  const auto [stop, error] = std::from_chars(copy.data(), copy.data() + copy.size(), number);
  if (error != std::errc{} || stop != copy.data() + copy.size() || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

std::optional<double> bytes_per(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "bytes") return 1;
  const auto power = std::string_view{"kmgt"}.find(unit.front());
  if (power == std::string_view::npos) return std::nullopt;
  const std::string_view rest = unit.substr(1);
  if (rest == "b") return std::pow(1000.0, power + 1);
  if (rest.empty() || rest == "i" || rest == "ib") return std::pow(1024.0, power + 1);
  return std::nullopt;
}

}  // namespace

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto [negative, magnitude] = read_whole_number(text);
  if (magnitude && std::in_range<std::int64_t>(*magnitude)) {
    const auto number = static_cast<std::int64_t>(*magnitude) * (negative ? -1 : 1);
    if (number >= least && number <= most) return number;
  }
  throw UsageError{"{} is out of range; use {} to {}", trim(text), least, most};
}

std::uint64_t parse_unsigned(std::string_view text, std::uint64_t most) {
  const auto [negative, magnitude] = read_whole_number(text);
  if (magnitude && *magnitude <= most && (!negative || *magnitude == 0)) return *magnitude;
  throw UsageError{"{} is out of range; use 0 to {}", trim(text), most};
}

double parse_real(std::string_view text, double least, double most) {
  const auto number = to_real(trim(text));
  if (!number) throw UsageError{"'{}' is not a number such as 2 or 0.5", text};
  if (*number < least || *number > most) {
    throw UsageError{"{} is out of range; use {} to {}", trim(text), least, most};
  }
  return *number;
}

std::uint64_t parse_size(std::string_view text) {
  const std::string size = lower(trim(text));
  const auto unit_start = std::min(size.find_first_not_of("0123456789."), size.size());
  const auto amount = to_real(size.substr(0, unit_start));
  const auto factor = bytes_per(trim(std::string_view{size}.substr(unit_start)));
  if (!amount || !factor) {
    throw UsageError{"'{}' is not a size such as 4096, 40GB (10^9) or 40GiB (2^30)", text};
  }
  const double bytes = std::round(*amount * *factor);
  if (bytes > 0x1p53) throw UsageError{"{} is too large; the most is 8 PiB", trim(text)};
  return static_cast<std::uint64_t>(bytes);
}

Version parse_version(std::string_view text) {
  if (const auto version = Version::from_text(trim(text))) return *version;
  throw UsageError{"'{}' is not a version such as 12.4 or 550.54.15", text};
}

Version parse_cuda_version(std::string_view text) {
  const Version version = parse_version(text);
  if (version.major >= 9 && version.major <= 30) return {version.major, version.minor};
  throw UsageError{
      "{} is no CUDA version from 9.0 on; give the one that nvidia-smi shows, such as 12.4", text};
}

Version parse_driver_version(std::string_view text) {
  const Version version = parse_version(text);
  if (version.major >= 100) return version;
  throw UsageError{"{} is no driver version, such as 550 or 550.54.15", text};
}

}  // namespace cudactl
