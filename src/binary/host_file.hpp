#pragma once

#include "binary/collector.hpp"
#include "binary/region.hpp"

namespace cudactl::binary {

/// Finds the fatbins in an object file, an executable or a shared library.
void read_host_file(const Region& file, Collector& collector);

}  // namespace cudactl::binary
