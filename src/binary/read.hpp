#pragma once

#include <string>

#include "binary/contents.hpp"
#include "binary/source.hpp"

namespace cudactl::binary {

/// Reads one file, of whichever format its first bytes show. A wheel is only recognised: its
/// members are files of their own. `path` is empty for such a member; otherwise it locates the
/// members of a thin archive. Throws BadFile.
Contents read_contents(Source& source, const std::string& path);

}  // namespace cudactl::binary
