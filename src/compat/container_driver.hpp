#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/container.hpp"
#include "loader/search.hpp"

// The driver's libraries are the node's to provide. This is about those that an image holds itself.
namespace cudactl::compat {

/// What a forward-compatible driver says of itself, in .note.cuda.fwd_compatibility.
struct CompatNote {
  std::optional<Version> cuda;
  std::vector<int> branches;  ///< Those of the kernel modules that it works with.
  std::vector<int> brands;    ///< NVML's numbers. The list is empty if the note names none.
};

/// One of the driver's libraries that the image holds itself.
struct OwnDriver {
  loader::DriverFile file;
  std::string real_path;
  std::optional<Version> version;
  std::optional<CompatNote> note;

  /// A data-centre driver from a package has the same note, and in an image it works in the same
  /// way. On a host the note tells nothing, since the host's own libcuda has it too.
  bool is_compat() const { return file.is_real() && (file.is_compat || note); }
  /// The node's driver is mounted into a system directory, which the loader searches last.
  bool hides_node() const {
    return file.source == loader::FoundBy::library_path || file.source == loader::FoundBy::cache;
  }
  /// "/a/libcuda.so.1 -> /a/libcuda.so (on LD_LIBRARY_PATH)".
  std::string describe() const;
};

/// Gives nothing for a file that the loader passes over.
std::optional<OwnDriver> examine_own(const files::System& system,
                                     const loader::Candidate& candidate);

/// Adds the findings of `image.driver`. Returns the compat driver that the loader reaches, if any.
std::optional<OwnDriver> evaluate_search_path(const Container& container, const TargetMachine& node,
                                              Start& start);

/// Gives nothing unless the library is an ELF file with a readable note.
std::optional<CompatNote> read_compat_note(files::Source& library);

/// Adds the findings about stubs, drivers and compat drivers, and sets `compat_cuda`.
void evaluate_drivers(const Container& container, Targets node, Start& start);

}  // namespace cudactl::compat
