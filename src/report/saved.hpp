#pragma once

#include <string>
#include <string_view>

#include "support/value.hpp"

namespace cudactl {

/// Reads the saved JSON of `command` as people save it: with a byte-order mark, as UTF-16, with
/// CRLF, with keys reordered or added. "-" is standard input. Throws UsageError, naming the file
/// and the cause, for one that is unreadable, over 64 MiB, cut, foreign or of a newer format.
Value read_saved_report(const std::string& path, std::string_view command);

}  // namespace cudactl
