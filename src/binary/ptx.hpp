#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "binary/contents.hpp"
#include "binary/region.hpp"

namespace cudactl::binary {

/// Whether the first thing after any byte-order mark and comments is `.version`.
bool is_ptx(const Region& file);

/// Reads `.version` and `.target`, and notes the bytes that the driver would refuse.
Contents read_ptx(const Region& file);

/// The names after `.entry`, each once.
std::vector<std::string> ptx_kernels(std::string_view text);

/// The text as it would be had it been saved with no byte-order mark, from UTF-8 or UTF-16.
std::string without_byte_order_mark(std::string_view text);

}  // namespace cudactl::binary
