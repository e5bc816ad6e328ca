#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cudactl/array.hpp"

/// CUDA arrays as resview and memcpy3d take them from the command line.
namespace cudactl::arrays {

/// Every plain element that an array can have.
std::vector<Element> elements();
std::vector<std::string> element_names();
/// "uint32x2", "float32" for one channel, or a CUDA type such as "uchar4". Throws UsageError.
Element parse_element(std::string_view text);

using Triple = std::array<std::size_t, 3>;

/// One to three numbers, as "64x32x4" or "64,32,4", with `absent` for the rest. Throws UsageError.
Triple parse_triple(std::string_view text, std::size_t absent);
/// An array's size, in which an absent dimension is 0. Throws UsageError.
Triple parse_array_size(std::string_view text);
/// "64x32", without the dimensions that are absent.
std::string size_text(const Triple& size);

/// The device's limit for this kind of array, as text, if the array is beyond it.
std::optional<std::string> exceeded_limit(const Device& device,
                                          const CUDA_ARRAY3D_DESCRIPTOR& array, bool mipmapped);

}  // namespace cudactl::arrays
