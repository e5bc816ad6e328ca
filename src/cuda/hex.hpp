#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cudactl::detail {

inline std::string hex(std::span<const char> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) text += {digits[(byte >> 4) & 15], digits[byte & 15]};
  return text;
}

}  // namespace cudactl::detail
