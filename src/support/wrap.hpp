#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cudactl {

/// Breaks text at spaces so that lines fit `width`, which is 0 for no limit. The text is taken to
/// start at column `start`; later lines are indented by `indent`. A long word is never split.
std::string wrap(std::string_view text, std::size_t width, std::size_t start, std::size_t indent);

/// The text followed by spaces up to `width` characters.
std::string pad(std::string_view text, std::size_t width);

}  // namespace cudactl
