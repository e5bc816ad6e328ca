#include "binary/ptx.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "binary/limits.hpp"

namespace cudactl::binary {
namespace {

struct Encoding {
  std::string_view mark;
  std::size_t width;     // Bytes per character.
  std::size_t low_byte;  // Which of them holds an ASCII character.
};

/// Windows editors write the first; PowerShell's `>` writes the second.
constexpr std::array<Encoding, 4> encodings{
    {{"\xEF\xBB\xBF", 1, 0}, {"\xFF\xFE", 2, 0}, {"\xFE\xFF", 2, 1}, {"", 1, 0}}};

Encoding encoding_of(std::string_view text) {
  return *std::ranges::find_if(encodings, [&](const auto& e) { return text.starts_with(e.mark); });
}

std::string decode(std::string_view bytes, const Encoding& encoding) {
  if (encoding.width == 1) return std::string{bytes};
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    text += bytes[at + 1 - encoding.low_byte] == 0 ? bytes[at + encoding.low_byte] : '\xff';
  }
  return text;
}

/// Splits PTX into words, leaving out comments and quoted strings.
class Words {
 public:
  explicit Words(std::string_view text) : text_{text} {}

  /// Empty at the end.
  std::string_view next() {
    skip_blanks();
    word_ = at_;
    at_ = std::min(text_.find_first_of(" \t\r\n\f\v,/(\"", at_ + 1), text_.size());
    return text_.substr(word_, at_ - word_);
  }
  bool exhausted() const { return at_ == text_.size(); }
  /// Where the last word began.
  std::size_t position() const { return word_; }

 private:
  void skip_blanks() {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 3> brackets{
        {{"//", "\n"}, {"/*", "*/"}, {"\"", "\""}}};
    for (;;) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n\f\v,", at_), text_.size());
      const auto* const pair = std::ranges::find_if(
          brackets, [&](const auto& b) { return text_.substr(at_).starts_with(b.first); });
      if (pair == brackets.end()) return;
      const auto end = text_.find(pair->second, at_ + pair->first.size());
      at_ = end == std::string_view::npos ? text_.size() : end + pair->second.size();
    }
  }

  std::string_view text_;
  std::size_t word_ = 0;
  std::size_t at_ = 0;
};

std::string text_of_start(const Region& file, std::uint64_t length) {
  return without_byte_order_mark(file.chunk(0, length).substr(0, length));
}

Image read_header(const Region& file, const Encoding& encoding) {
  const std::string text = text_of_start(file, limits::ptx_preamble_bytes);
  Words preamble{text};
  const auto expected = [&](std::string_view what) {
    return file.malformed(encoding.mark.size() + preamble.position() * encoding.width,
                          fmt::format("the PTX lacks {} here", what));
  };
  if (preamble.next() != ".version") throw expected(".version");
  const auto isa = Version::from_text(preamble.next());
  if (!isa || isa->major > 99) throw expected("a version such as 8.5");
  if (preamble.next() != ".target") throw expected(".target");
  // The architecture may follow options such as texmode_independent.
  for (auto word = preamble.next(); !word.empty() && !word.starts_with('.');
       word = preamble.next()) {
    if (!word.starts_with("sm_") && !word.starts_with("compute_")) continue;
    const auto arch = Arch::from_text(word.substr(word.find('_') + 1));
    if (!arch) break;
    return {.kind = ImageKind::ptx, .arch = *arch, .isa = *isa};
  }
  throw expected("a target such as sm_90");
}

std::optional<std::uint64_t> first_non_ascii_line(const Region& file, const Encoding& encoding) {
  constexpr std::uint64_t step = 1 << 16;
  std::uint64_t line = 1;
  for (std::uint64_t at = encoding.mark.size(); at < file.size(); at += step) {
    for (const char c : decode(file.chunk(at, step).substr(0, step), encoding)) {
      if (static_cast<unsigned char>(c) > 0x7f) return line;
      line += c == '\n' ? 1 : 0;
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_ptx(const Region& file) {
  // Most files give themselves away in the first read; only a long comment needs more.
  for (std::uint64_t length = 1 << 10; length <= limits::ptx_preamble_bytes; length *= 4) {
    const std::string text = text_of_start(file, length);
    Words preamble{text};
    const std::string_view word = preamble.next();
    const bool undecided = preamble.exhausted() && word.size() <= 8 && length < file.size();
    if (!undecided) return word == ".version";
  }
  return false;
}

Contents read_ptx(const Region& file) {
  const Encoding encoding = encoding_of(file.chunk(0, 3));
  const Image image = read_header(file, encoding);
  return {.format = Format::ptx,
          .groups = {{{image}}},
          .places = {{.size = file.size()}},
          .byte_order_mark = !encoding.mark.empty(),
          .non_ascii_line = first_non_ascii_line(file, encoding)};
}

std::vector<std::string> ptx_kernels(std::string_view text) {
  std::set<std::string_view> names;
  Words words{text};
  for (auto word = words.next(); !word.empty(); word = words.next()) {
    if (word == ".entry") names.insert(words.next());
  }
  return {names.begin(), names.end()};
}

std::string without_byte_order_mark(std::string_view text) {
  const Encoding encoding = encoding_of(text);
  return decode(text.substr(encoding.mark.size()), encoding);
}

}  // namespace cudactl::binary
