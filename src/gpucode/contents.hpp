#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cudactl/capability.hpp"
#include "files/source.hpp"
#include "support/reflection.hpp"
#include "support/version.hpp"

// What a file holds, as plain data: the readers fill it in and the rules evaluate it.
namespace cudactl::gpucode {

enum class FileKind {
  ptx,
  cubin,
  fatbin,
  object,
  program,
  archive,  ///< A static library.
  source,
  other,
  // Collections of files.
  directory,
  wheel,
  zip,
  conda,
  tar,
  deb,
  rpm,
  other_archive,
  image,
};
enum class CodeKind { cubin, ptx, lto, unknown };
/// The letter after an architecture's number: none, f or a.
enum class Suffix { none, family, specific };

struct Arch {
  ComputeCapability capability;
  Suffix suffix = Suffix::none;

  /// From the number in a name or a header: 121 is 12.1.
  static constexpr Arch from_number(int number, Suffix suffix = Suffix::none) {
    return {{number / 10, number % 10}, suffix};
  }
  /// Reads "90" or "90a".
  static std::optional<Arch> from_text(std::string_view text);

  friend auto operator<=>(const Arch&, const Arch&) = default;
};

/// One compiled form of a module.
struct KernelImage {
  CodeKind kind = CodeKind::unknown;
  Arch arch;
  Version isa;  ///< The PTX version. Other kinds have none.
  bool zstd = false;

  friend auto operator<=>(const KernelImage&, const KernelImage&) = default;
};

enum class Role {
  module,       ///< Loaded as it stands.
  relocatable,  ///< Compiled with -rdc and not linked yet.
  linked,       ///< The output of a device link, whose inputs are in the same file.
  link_input,   ///< Kept so that the driver can repeat the device link for another GPU.
  stub,         ///< Holds no code, like the fatbin that nvcc's link step adds.
};

/// The modules of a file that were built for the same targets.
struct ModuleGroup {
  std::vector<KernelImage> images;  ///< Sorted.
  std::uint64_t count = 1;
  Role role = Role::module;

  /// Whether a program would ask the driver for these modules.
  bool counts() const { return role != Role::stub && role != Role::link_input; }
};

struct ModulePlace {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t group = 0;   ///< Index into Contents::groups.
  std::uint32_t member = 0;  ///< In a thin archive, the index into Contents::outside_members.
};

struct Contents {
  FileKind format = FileKind::other;
  std::vector<ModuleGroup> groups;
  std::vector<ModulePlace> places;
  std::vector<std::string> outside_members;
  /// The major version of the toolkit that built the file, or 0 if nothing shows it.
  int cuda_major = 0;
  /// Two things that the driver refuses in a PTX file.
  bool byte_order_mark = false;
  std::optional<std::uint64_t> non_ascii_line;

  std::uint64_t module_count() const;
};

struct ImageCount {
  CodeKind kind;
  Arch arch;
  std::uint64_t count;
};

/// Whether a file of this format is what cuModuleLoadData takes, with no host code around it.
constexpr bool is_bare(FileKind format) {
  return format == FileKind::ptx || format == FileKind::cubin || format == FileKind::fatbin;
}

constexpr bool is_collection(FileKind format) { return format >= FileKind::directory; }

/// The images that matter to a verdict: no stubs, and of a link's inputs only the PTX.
std::vector<ImageCount> count_images(const Contents& contents);
/// The images that count_images leaves out.
std::vector<ImageCount> count_ignored_images(const Contents& contents);

constexpr auto enum_names(FileKind /*of*/) {
  return std::array{"ptx",    "cubin", "fatbin", "object",        "program", "archive",
                    "source", "other", "folder", "wheel",         "zip",     "conda",
                    "tar",    "deb",   "rpm",    "other-archive", "image"};
}
constexpr auto enum_names(Role /*of*/) {
  return std::array{"module", "relocatable", "linked", "link-input", "stub"};
}
constexpr auto enum_names(CodeKind /*of*/) { return std::array{"cubin", "ptx", "lto", "unknown"}; }

/// The kind's name for people, such as "tar archive".
std::string_view title_of(FileKind kind);
/// The architecture as nvcc's -arch spells it, such as "sm_90a".
std::string to_string(Arch arch);
/// As nvcc's code= spells it: "sm_90a", "compute_90", "lto_90".
std::string code_name(CodeKind kind, Arch arch);
/// Lists the images without repeats: "sm_80 sm_90 compute_90".
std::string code_names(std::span<const KernelImage> images);

/// Reads one file, of whichever format its first bytes show; a collection is FileKind::other.
/// `path` is empty for a file that is not on disk; otherwise it locates the members of a thin
/// archive. Throws BadFile.
Contents read_contents(files::Source& source, const std::string& path);

}  // namespace cudactl::gpucode
