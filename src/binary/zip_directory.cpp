#include "binary/bad_file.hpp"
#include "binary/zip.hpp"

#ifdef CUDACTL_HAS_MINIZIP

#include <minizip/unzip.h>

#include <algorithm>
#include <exception>

#include "binary/limits.hpp"
#include "binary/region.hpp"
#include "support/strings.hpp"

namespace cudactl::binary {
namespace {

/// Presents a Source to minizip as a file.
class Cursor {
 public:
  explicit Cursor(Source& source) : window_{source} {}

  Region file() { return Region{window_}; }

  zlib_filefunc64_def functions() {
    return {
        .zopen64_file = [](void* self, const void*, int) { return self; },
        .zread_file = [](void* self, void*, void* out,
                         uLong size) { return static_cast<Cursor*>(self)->read(out, size); },
        .ztell64_file = [](void* self, void*) { return static_cast<Cursor*>(self)->position_; },
        .zseek64_file = [](void* self, void*, ZPOS64_T offset,
                           int origin) { return static_cast<Cursor*>(self)->seek(offset, origin); },
        .zclose_file = [](void*, void*) { return 0; },
        .zerror_file = [](void*, void*) { return 0; },
        .opaque = this};
  }

  /// Throws what made minizip give up: a failed read, or else `problem` where it last read.
  [[noreturn]] void fail(std::string_view problem) const {
    if (failure_) std::rethrow_exception(failure_);
    throw Malformed{std::min<std::uint64_t>(position_, window_.size()), problem};
  }

 private:
  uLong read(void* out, uLong size) noexcept {
    try {
      const auto got = file().chunk(position_, size).copy(static_cast<char*>(out), size);
      position_ += got;
      return got;
    } catch (...) {
      failure_ = std::current_exception();  // It must not unwind through C.
      return 0;
    }
  }

  long seek(ZPOS64_T offset, int origin) {
    if (origin == ZLIB_FILEFUNC_SEEK_SET) position_ = 0;
    if (origin == ZLIB_FILEFUNC_SEEK_END) position_ = window_.size();
    position_ += offset;
    return 0;
  }

  Window window_;
  ZPOS64_T position_ = 0;
  std::exception_ptr failure_;
};

/// minizip 1.1, which Debian 12 ships, ignores the ZIP64 field on 64-bit Linux. So the three
/// numbers that it can replace are read here, from the directory's record at `at`.
void read_extent(const Region& zip, std::uint64_t at, const unz_file_info64& info,
                 ZipEntry& entry) {
  constexpr std::uint16_t zip64_field = 1;
  const auto field = [&](std::uint64_t offset) {
    return zip.get<std::uint16_t>(offset, "a field");
  };
  const std::uint64_t extras_end = at + 46 + info.size_filename + info.size_file_extra;
  std::uint64_t extra = extras_end - info.size_file_extra;
  while (extra + 4 <= extras_end && field(extra) != zip64_field) extra += 4 + field(extra + 2);

  std::uint64_t wide = extra + 4;
  for (const auto& [number, offset] :
       {std::pair{&entry.size, 24}, std::pair{&entry.packed_size, 20},
        std::pair{&entry.header_offset, 42}}) {
    *number = zip.get<std::uint32_t>(at + offset, "a directory entry");
    if (*number != UINT32_MAX || wide + 8 > extras_end) continue;
    *number = zip.get<std::uint64_t>(wide, "a ZIP64 field");
    wide += 8;
  }
}

ZipEntry current_entry(unzFile zip, Cursor& cursor) {
  unz_file_info64 info{};
  std::string name(4096, '\0');
  if (unzGetCurrentFileInfo64(zip, &info, name.data(), name.size(), nullptr, 0, nullptr, 0) != 0) {
    cursor.fail("not an entry of the zip directory");
  }
  const bool deflated = info.compression_method == Z_DEFLATED;
  const bool encrypted = (info.flag & 1) != 0;
  ZipEntry entry{.name = name.substr(0, info.size_filename),
                 .crc = static_cast<std::uint32_t>(info.crc),
                 .deflated = deflated,
                 .readable = !encrypted && (deflated || info.compression_method == 0)};
  read_extent(cursor.file(), unzGetOffset64(zip), info, entry);
  return entry;
}

}  // namespace

std::vector<ZipEntry> list_zip(Source& zip) {
  Cursor cursor{zip};
  auto functions = cursor.functions();
  const std::unique_ptr<void, int (*)(unzFile)> file{unzOpen2_64("", &functions), unzClose};
  unz_global_info64 info{};
  if (!file || unzGetGlobalInfo64(file.get(), &info) != UNZ_OK) {
    throw Malformed{zip.size(), "the zip file ends without its directory; it may be truncated"};
  }
  if (info.number_entry > limits::files) {
    throw BadFile{fmt::format("exceeds the limit of {} members", limits::files)};
  }

  std::vector<ZipEntry> entries;
  const std::uint64_t most = limits::unpacked_bytes(zip.size());
  std::uint64_t unpacked = 0;
  std::uint64_t packed = 0;
  for (std::uint64_t i = 0; i < info.number_entry; ++i) {
    if ((i == 0 ? unzGoToFirstFile(file.get()) : unzGoToNextFile(file.get())) != UNZ_OK) {
      cursor.fail("not an entry of the zip directory");
    }
    ZipEntry entry = current_entry(file.get(), cursor);
    if (entry.size > most - unpacked) {
      throw BadFile{fmt::format("unpacks to more than its limit of {}", human_bytes(most))};
    }
    if (entry.packed_size > zip.size() - packed) cursor.fail("the members overlap or are cut off");
    unpacked += entry.size;
    packed += entry.packed_size;
    if (entry.size > 0) entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace cudactl::binary

#else

std::vector<cudactl::binary::ZipEntry> cudactl::binary::list_zip(Source& /*zip*/) {
  throw BadFile{
      "is a wheel or zip file, and this cudactl was built without minizip; unzip it and name the "
      "folder, or install libminizip-dev and rebuild"};
}

#endif
