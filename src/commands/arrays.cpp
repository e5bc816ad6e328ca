#include "commands/arrays.hpp"

#include <algorithm>
#include <limits>

#include "commands/arguments.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"

namespace cudactl::arrays {
namespace {

/// The attributes that bound width, height and depth.
using Bounds = std::array<std::optional<CUdevice_attribute>, 3>;

#define MAX(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE##name

/// An array must be within one of these.
std::vector<Bounds> bounds_of(const CUDA_ARRAY3D_DESCRIPTOR& array, bool mipmapped) {
  const bool layered = (array.Flags & CUDA_ARRAY3D_LAYERED) != 0;
  if ((array.Flags & CUDA_ARRAY3D_CUBEMAP) != 0) {
    if (!layered) return {{MAX(CUBEMAP_WIDTH), MAX(CUBEMAP_WIDTH)}};
    return {{MAX(CUBEMAP_LAYERED_WIDTH), MAX(CUBEMAP_LAYERED_WIDTH), MAX(CUBEMAP_LAYERED_LAYERS)}};
  }
  if (array.Height == 0) {
    if (layered) return {{MAX(1D_LAYERED_WIDTH), std::nullopt, MAX(1D_LAYERED_LAYERS)}};
    return {{mipmapped ? MAX(1D_MIPMAPPED_WIDTH) : MAX(1D_WIDTH)}};
  }
  if (layered) return {{MAX(2D_LAYERED_WIDTH), MAX(2D_LAYERED_HEIGHT), MAX(2D_LAYERED_LAYERS)}};
  if (array.Depth != 0) {
    return {{MAX(3D_WIDTH), MAX(3D_HEIGHT), MAX(3D_DEPTH)},
            {MAX(3D_WIDTH_ALTERNATE), MAX(3D_HEIGHT_ALTERNATE), MAX(3D_DEPTH_ALTERNATE)}};
  }
  if (mipmapped) return {{MAX(2D_MIPMAPPED_WIDTH), MAX(2D_MIPMAPPED_HEIGHT)}};
  return {{MAX(2D_WIDTH), MAX(2D_HEIGHT)}};
}

#undef MAX

/// "float4" is "float32x4". Anything else is returned as it is.
std::string from_vector_type(const std::string& name) {
  constexpr std::pair<std::string_view, std::string_view> types[]{
      {"uchar", "uint8"}, {"char", "int8"}, {"ushort", "uint16"}, {"short", "int16"},
      {"uint", "uint32"}, {"int", "int32"}, {"half", "float16"},  {"float", "float32"}};
  for (const auto& [theirs, ours] : types) {
    if (name == theirs) return std::string{ours};
    for (const int channels : {1, 2, 3, 4}) {
      if (name == fmt::format("{}{}", theirs, channels)) {
        return fmt::format("{}x{}", ours, channels);
      }
    }
  }
  return name;
}

}  // namespace

std::vector<Element> elements() {
  std::vector<Element> all;
  for (const Enumerator& type : enumeration<CUarray_format>().values) {
    for (const unsigned channels : {1, 2, 4}) all.push_back({CUarray_format(type.value), channels});
  }
  return all;
}

std::vector<std::string> element_names() {
  std::vector<std::string> names;
  for (const Element element : elements()) names.push_back(to_string(element));
  return names;
}

Element parse_element(std::string_view text) {
  const auto parts = split(from_vector_type(lower(trim(text))), 'x');
  const auto format = from_string<CUarray_format>(parts.front());
  if (!format || parts.size() > 2) reject_choice(text, element_names());
  const unsigned channels = parts.size() == 2 ? to_number<unsigned>(parts[1]).value_or(0) : 1;
  if (channels != 1 && channels != 2 && channels != 4) {
    throw UsageError{"an array's element has 1, 2 or 4 channels, unlike '{}'", text};
  }
  return {*format, channels};
}

Triple parse_triple(std::string_view text, std::size_t absent) {
  // Among commas, 0x10 is a number.
  const auto parts =
      contains(text, ",") ? split(text, ',') : split(replace_all(lower(text), "×", "x"), 'x');
  Triple numbers{absent, absent, absent};
  if (parts.size() > numbers.size()) throw UsageError{"'{}' has more than three numbers", text};
  std::ranges::transform(parts, numbers.begin(), [](auto& part) { return parse_unsigned(part); });
  return numbers;
}

Triple parse_array_size(std::string_view text) {
  const Triple size = parse_triple(text, 0);
  if (size[0] == 0 || (size[1] == 0 && size[2] != 0)) {
    throw UsageError{"'{}' is no array: only its last dimensions may be 0", text};
  }
  if (constexpr std::size_t most = std::numeric_limits<int>::max(); std::ranges::max(size) > most) {
    throw UsageError{"'{}' is no array: a dimension is at most {}", text, most};
  }
  return size;
}

std::string size_text(const Triple& size) {
  std::vector<std::string> parts;
  for (const std::size_t length : size) {
    if (length != 0) parts.push_back(std::to_string(length));
  }
  return join(parts, "x");
}

std::optional<std::string> exceeded_limit(const Device& device,
                                          const CUDA_ARRAY3D_DESCRIPTOR& array, bool mipmapped) {
  const Triple size{array.Width, array.Height, array.Depth};
  std::vector<std::string> limits;
  for (const Bounds& bounds : bounds_of(array, mipmapped)) {
    Triple most{};
    bool fits = true;
    for (std::size_t axis = 0; axis < bounds.size(); ++axis) {
      if (!bounds[axis]) continue;
      most[axis] = device.attribute(*bounds[axis]);
      fits &= size[axis] <= most[axis];
    }
    if (fits) return std::nullopt;
    limits.push_back(size_text(most));
  }
  return join(limits, " or ");
}

}  // namespace cudactl::arrays
