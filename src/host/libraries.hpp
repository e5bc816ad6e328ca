#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loader/search.hpp"
#include "support/reflection.hpp"

namespace cudactl::host {

/// Every candidate for one name, in the order that the loader tries them; then those in the usual
/// places that it does not search.
struct LibrarySearch {
  std::vector<loader::DriverFile> candidates;

  /// The one that the loader ends up with. Null if there is none.
  const loader::DriverFile* winner() const;
  /// Why the loader takes this one, or does not.
  std::string fate_of(const loader::DriverFile& candidate) const;
  /// Its path, its version and its fate.
  std::string describe(const loader::DriverFile& candidate) const;

  CUDACTL_MEMBERS(candidates)
};

/// Listing a system directory for the siblings takes a millisecond or two.
LibrarySearch search_library(const std::string& name, bool with_siblings = false);

}  // namespace cudactl::host
