#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "report/render.hpp"

namespace cudactl {

inline std::string paint(const Terminal& terminal, std::string_view code, std::string_view text) {
  if (!terminal.color || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

inline std::string bold(const Terminal& terminal, std::string_view text) {
  return paint(terminal, "1", text);
}

inline std::string tint(const Terminal& terminal, std::optional<Status> tone,
                        std::string_view text) {
  constexpr std::array codes{"32", "2", "33", "1;31"};  // In the order of Status.
  return tone ? paint(terminal, codes.at(static_cast<std::size_t>(*tone)), text)
              : std::string{text};
}

}  // namespace cudactl
