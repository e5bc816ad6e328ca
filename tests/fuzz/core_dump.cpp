// Links: cudactl_gpucode
// Seeds: cp "$root"/tests/job/dumps/*.dump .

#include "gpucode/core_dump.hpp"

#include <cstddef>
#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cudactl;
  try {
    files::MemoryRegion file{{reinterpret_cast<const char*>(data), size}};
    gpucode::read_core_dump(file.all());
  } catch (const files::BadFile&) {
    return 0;
  }
  return 0;
}
