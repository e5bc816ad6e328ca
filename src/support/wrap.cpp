#include "support/wrap.hpp"

#include <algorithm>

#include "support/strings.hpp"
#include "support/unicode.hpp"

namespace cudactl {

std::string wrap(std::string_view text, std::size_t width, std::size_t start, std::size_t indent) {
  std::string wrapped;
  std::size_t column = start;
  bool first = true;
  for (const std::string& word : split(text, ' ')) {
    const std::size_t length = display_width(word);
    if (width != 0 && column > indent && column + 1 + length > width && !first) {
      wrapped.append("\n").append(indent, ' ');
      column = indent;
    } else if (!first) {
      wrapped += ' ';
      ++column;
    }
    wrapped += word;
    column += length;
    first = false;
  }
  return wrapped;
}

std::string pad(std::string_view text, std::size_t width) {
  return std::string{text}.append(width - std::min(width, display_width(text)), ' ');
}

}  // namespace cudactl
