#include "support/unicode.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace cudactl {
namespace {

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

struct Character {
  char32_t code = 0;
  std::size_t length = 0;  // 0 if the bytes are not UTF-8.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  const std::size_t length = lead >= 0xF0 ? 4 : (lead >= 0xE0 ? 3 : 2);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return {};
  char32_t code = lead & (0xFFU >> (length + 1));
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return {};
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  if (code < least.at(length) || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return {};
  return {code, length};
}

bool is_safe(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool layout = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !control && !layout && code != 0xFFFE && code != 0xFFFF;
}

void append_utf8(std::string& text, char32_t code) {
  const int extra = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  constexpr std::array<char32_t, 4> lead{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(lead.at(extra) | code >> (6 * extra));
  for (int i = extra - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(text, code >> 11 == 0x1B ? 0xFFFD : code);
  }
  return text;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    const std::string_view bytes = text.substr(0, std::max<std::size_t>(length, 1));
    if (length != 0 && is_safe(code)) {
      safe += bytes;
    } else {
      for (const unsigned char byte : bytes) safe += fmt::format("\\x{:02x}", byte);
    }
    text.remove_prefix(bytes.size());
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

std::string decode_text(std::string bytes) {
  if (bytes.size() >= 2) {
    const bool lone_nul = (bytes[0] == '\0') != (bytes[1] == '\0');
    if (lone_nul || bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
      bytes = from_utf16(bytes, bytes[0] == '\0' || bytes[0] == '\xFE');
    }
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace cudactl
