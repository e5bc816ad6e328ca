#pragma once

#include "commands/arguments.hpp"
#include "commands/memcpy3d/copy.hpp"

namespace cudactl::memcpy3d {

/// The copy that the options describe, if any does. Throws UsageError.
std::optional<Copy> read_copy(const Arguments& arguments);

/// A box inside padded allocations, on every route among host, device and array; then as a peer
/// copy.
std::vector<Copy> every_route();

}  // namespace cudactl::memcpy3d
