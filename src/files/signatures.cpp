#include "files/signatures.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "files/bad_file.hpp"
#include "files/static_library.hpp"
#include "files/text.hpp"
#include "support/cursor.hpp"
#include "support/strings.hpp"

namespace cudactl::files {
namespace {

using namespace std::string_view_literals;

constexpr std::array packed_signatures{
    "\x1f\x8b\x08"sv,            // gzip
    "\x28\xb5\x2f\xfd"sv,        // zstd
    "\x50\x2a\x4d\x18"sv,        // zstd, as pzstd writes it
    "\xfd\x37\x7a\x58\x5a\0"sv,  // xz
    "\x04\x22\x4d\x18"sv,        // LZ4
    "\x02\x21\x4c\x18"sv,        // LZ4, as the kernel takes it
    "\xed\xab\xee\xdb"sv,        // .rpm
    "!<arch>\ndebian-binary"sv,
    "07070100"sv,  // cpio
    "07070200"sv,  // cpio with checksums
};

struct ForeignArchive {
  std::size_t offset;
  std::string_view signature;
  std::string_view name;
};

constexpr auto foreign_archives = std::to_array<ForeignArchive>({
    {0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive"},
    {0, "Rar!\x1a\x07", "a RAR archive"},
    {0, "hsqs", "a SquashFS image"},
    {32, "SIF_MAGIC", "an Apptainer image"},
    {0, "MSCF\0\0\0\0"sv, "a cabinet file"},
    {0, "xar!\0"sv, "a xar archive"},
    {0, "LZIP\1", "compressed with lzip"},
    {0, "\x89LZO\0"sv, "compressed with lzop"},
    {0, "\x1f\x9d\x90", "compressed with compress"},
    {0, "PK\7\x08", "a part of a split zip file"},
    {0, "#!/bin/sh\n# This script was generated using Makeself", "a self-extracting installer"},
    {0, "#!/bin/sh\n#\n# Created by constructor", "a self-extracting installer"},
});

bool is_named_like_archive(std::string_view name) {
  return ends_with_any(name, {".whl", ".conda", ".deb", ".rpm", ".jar", ".zip", ".tar", ".tgz",
                              ".txz", ".tbz2", ".tar.gz", ".tar.xz", ".tar.zst", ".tar.bz2",
                              ".tar.lzma", ".tlz", ".tar.br", ".pex", ".pyz"});
}

bool starts_like_ptx(std::string_view head) {
  if (byte_order_mark(head) == 2) return true;
  head.remove_prefix(byte_order_mark(head));
  const std::string_view text = trim(head);
  if (text.size() < 8 && head.size() > head_size / 2) return true;  // So far, only white space.
  return text.starts_with('/') || text.starts_with(".version");
}

}  // namespace

std::string head_of(Source& file) {
  std::string head(std::min<std::uint64_t>(head_size, file.size()), '\0');
  file.read(0, head);
  return head;
}

/// The oldest tar files have no signature, but every header holds the sum of its bytes.
bool has_tar_header(std::string_view head) {
  constexpr std::size_t checksum = 148;
  constexpr std::size_t width = 8;
  if (head.size() >= 262 && head.substr(257, 5) == "ustar") return true;
  if (head.size() < head_size) return false;
  unsigned long sum = width * ' ';
  for (std::size_t i = 0; i < head_size; ++i) {
    if (i < checksum || i >= checksum + width) sum += static_cast<unsigned char>(head[i]);
  }
  return sum == std::strtoul(std::string{head.substr(checksum, width)}.c_str(), nullptr, 8);
}

bool is_zip(std::string_view head) {
  // Python's zipapp and pex put one line before it.
  if (head.starts_with("#!")) head.remove_prefix(head.find('\n') + 1);
  return head.starts_with("PK\3\4") || head.starts_with("PK\5\6");
}

bool is_packed(std::string_view head) {
  const bool bzip2 = head.starts_with("BZh") && head.size() >= 10 && head.substr(4, 6) == "1AY&SY";
  const bool lzma = head.starts_with("\x5d\0\0"sv) && head.size() > 13 &&
                    head.substr(5, 8).find_first_not_of('\xff') == std::string_view::npos;
  const bool old_cpio = head.starts_with("070707") && head.find_first_not_of("01234567") == 76;
  return bzip2 || lzma || old_cpio || is_zip(head) || has_tar_header(head) ||
         std::ranges::any_of(packed_signatures, [&](auto each) { return head.starts_with(each); });
}

bool may_hold_gpu_code(std::string_view head) {
  const std::array signatures{fatbin_magic.substr(0, 4), archive_magic, thin_archive_magic,
                              std::string_view{ELFMAG}, "MZ"sv};
  return std::ranges::any_of(signatures, [&](auto each) { return head.starts_with(each); }) ||
         starts_like_ptx(head);
}

bool is_library_name(std::string_view name) {
  const auto suffix = name.rfind(".so");
  return suffix != name.npos && name.find_first_not_of("0123456789.", suffix + 3) == name.npos &&
         (name.size() == suffix + 3 || name[suffix + 3] == '.');
}

bool is_named_like_code(std::string_view name) {
  return is_library_name(name) || ends_with_any(name, {".ptx", ".cubin", ".fatbin"});
}

void refuse_if_unopened(std::string_view path, std::string_view head) {
  for (const auto& [offset, signature, name] : foreign_archives) {
    if (head.size() > offset && head.substr(offset).starts_with(signature)) {
      throw BadFile{fmt::format("is {}, which cudactl does not open; unpack it first", name)};
    }
  }
  const std::string_view name = path.substr(path.find_last_of("/!") + 1);
  if (head.starts_with("#!") &&
      (contains(head, "CRCsum=") || contains(head, packed_signatures[0]))) {
    throw BadFile{"is a self-extracting installer, which cudactl does not open; unpack it first"};
  }
  const bool archive = is_named_like_archive(name);
  const bool code = is_named_like_code(name);
  // macOS leaves a "._" file of attributes beside each file that it copies.
  if ((!archive && !code && !contains(name, ".so.")) || name.starts_with("._")) return;
  if (head.empty()) throw BadFile{"is empty"};
  if (head.starts_with("version https://git-lfs")) {
    throw BadFile{"is a Git LFS pointer, not the file itself; run 'git lfs pull'"};
  }
  if (name.ends_with(".ptx") && starts_like_ptx(head)) {
    throw BadFile{"has no .version after its comments; it may be truncated"};
  }
  const bool zeros = head.find_first_not_of('\0') == std::string_view::npos;
  if (code && zeros) throw BadFile{"begins with nothing but zeros"};
  if (code && trim(head).starts_with('<')) throw BadFile{"is a web page or XML, not code"};
  if (archive && !(zeros && name.ends_with(".tar"))) {
    throw BadFile{"is named like an archive, but does not begin like one"};
  }
}

}  // namespace cudactl::files
