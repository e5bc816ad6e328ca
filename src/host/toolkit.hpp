#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "files/file_system.hpp"
#include "support/version.hpp"

// What the headers of a CUDA toolkit tell of it, so that no compiler has to be run.
namespace cudactl::host {

/// The start of a header of the toolkit that this nvcc belongs to. Empty if it has no such header.
std::string toolkit_header(const files::FileSystem& files, const std::string& nvcc,
                           const std::string& name);

/// The number after `#define NAME`.
std::optional<int> defined_number(std::string_view header, std::string_view name);

/// Nothing if there is no cuda.h beside this nvcc.
std::optional<Version> toolkit_version(const files::FileSystem& files, const std::string& nvcc);

}  // namespace cudactl::host
