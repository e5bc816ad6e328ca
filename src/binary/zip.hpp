#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "binary/source.hpp"

namespace cudactl::binary {

struct ZipEntry {
  std::string name;
  std::uint64_t header_offset = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  bool deflated = false;
  bool readable = false;  ///< Stored or deflated, and not encrypted.
};

/// The members of a wheel or another zip file that are not empty. Throws BadFile.
std::vector<ZipEntry> list_zip(Source& zip);

/// A member, unpacked as it is read. `zip` must outlive it. Throws BadFile.
std::unique_ptr<Source> open_zip_member(Source& zip, const ZipEntry& entry);

}  // namespace cudactl::binary
