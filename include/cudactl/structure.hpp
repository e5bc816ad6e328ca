#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cudactl/enums.hpp"

namespace cudactl {

/// A CUDA structure laid out for printing. Each printable type has a `describe` that returns one.
struct Structure {
  std::string type_name;
  std::string heading;
  std::vector<std::pair<std::string, std::string>> fields;
};

/// One line: `TypeName[key=value,key=value]`.
std::string to_string(const Structure& structure);
/// The heading, then a `key=value` line for each field, indented by four spaces.
std::string to_formatted_string(const Structure& structure);

/// `CUstream[nativePointer=0xff]` in the driver's spelling, `cudaStream_t[nativePointer=255]` in
/// the runtime's.
std::string handle_to_string(std::string_view type_name, const void* handle, Spelling spelling);

}  // namespace cudactl
