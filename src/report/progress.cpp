#include "report/progress.hpp"

#include "support/file_descriptor.hpp"
#include "support/unicode.hpp"

namespace cudactl {

void Progress::show(std::string_view text) {
  if (width_ == 0) return;
  // A line that wraps could not be taken back.
  std::string line = printable(text.substr(0, 4 * width_));
  while (display_width(line) >= width_) line.pop_back();
  write_all(STDERR_FILENO, '\r' + line + "\x1b[K");
  shown_ = true;
}

void Progress::clear() noexcept {
  if (std::exchange(shown_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace cudactl
