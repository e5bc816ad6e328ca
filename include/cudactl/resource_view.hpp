#pragma once

#include <cuda.h>
#include <driver_types.h>

#include <concepts>
#include <optional>
#include <span>
#include <string>

#include "cudactl/array.hpp"
#include "cudactl/structure.hpp"

namespace cudactl {

template <>
const Enumeration& enumeration<CUresourceViewFormat>();

/// One of the 35 formats in which a texture can view an array.
struct ViewFormat {
  Enumerator names;
  /// What it reads an array's cell as. Nothing for the format NONE.
  std::optional<Element> element;
  /// Each cell is a block of 4 by 4 texels, and must be exactly `element`.
  bool block_compressed = false;

  CUresourceViewFormat value() const noexcept { return CUresourceViewFormat(names.value); }
};

/// In order of value, which is also the index.
std::span<const ViewFormat> view_formats();

/// The driver's structure is described in the driver's spelling, the runtime's in the runtime's.
Structure describe(const CUDA_RESOURCE_VIEW_DESC& view);
Structure describe(const cudaResourceViewDesc& view);

template <typename T>
concept ResourceView =
    std::same_as<T, CUDA_RESOURCE_VIEW_DESC> || std::same_as<T, cudaResourceViewDesc>;

/// `CUDA_RESOURCE_VIEW_DESC[format=...,width=...]`.
std::string to_string(const ResourceView auto& view) { return to_string(describe(view)); }
/// The "CUDA resource view descriptor:" block.
std::string to_formatted_string(const ResourceView auto& view) {
  return to_formatted_string(describe(view));
}

}  // namespace cudactl
