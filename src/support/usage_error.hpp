#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace cudactl {

/// Bad usage, an unreadable input or an unwritable output. The message names the cause, and the
/// program ends with exit status 2 and no report.
class UsageError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit UsageError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error{fmt::format(format, std::forward<Args>(args)...)} {}
};

}  // namespace cudactl
