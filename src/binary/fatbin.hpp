#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "binary/contents.hpp"
#include "binary/region.hpp"

namespace cudactl::binary {

/// The magic number, the version and the header's size: the same in every fatbin.
constexpr std::string_view fatbin_magic{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};

struct FatbinEntry {
  Image image;
  Region payload;  ///< Without padding where it is compressed.
  std::uint64_t unpacked_size = 0;
  bool lz4 = false;
  bool opaque = false;  ///< Obfuscated, or of a kind whose inside is not known.
  int cuda_major = 0;   ///< The oldest toolkit that can have written it.
};

struct Fatbin {
  Region region;
  std::vector<FatbinEntry> entries;
  bool has_code = false;
};

/// Walks the entry headers of the fatbin at `offset`, forwards only, and checks their sizes.
Fatbin read_fatbin(const Region& file, std::uint64_t offset);

/// An entry's image, decompressed.
std::string unpack(const FatbinEntry& entry);

/// Unpacks every image and checks its structure too.
void check_images(const Fatbin& fatbin);

/// The toolkit's major version as the first cubin records it, or 0.
int recorded_cuda_major(const Fatbin& fatbin);

}  // namespace cudactl::binary
