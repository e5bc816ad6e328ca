#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cudactl/device.hpp"
#include "cudactl/structure.hpp"

namespace cudactl {

template <>
const Enumeration& enumeration<CUcomputemode>();

/// A driver attribute: its CUdevice_attribute number, and its enumerator's name in camelCase.
struct AttributeInfo {
  int id;
  std::string_view key;
  std::string_view unit;
  std::string_view meaning;
};

/// A field of cudaDeviceProp.
struct PropertyInfo {
  std::string_view key;
  std::vector<int> attributes;  ///< Where it comes from: several for an array, none for identity.
  std::string_view unit;
  std::string_view meaning;
};

/// Every attribute of CUDA 13.0, in order of number.
std::span<const AttributeInfo> device_attributes();
/// Every field of CUDA 12's cudaDeviceProp in its order, then those that CUDA 13 added.
std::span<const PropertyInfo> device_properties();

/// std::monostate where the driver has no value.
using PropertyValue =
    std::variant<std::monostate, std::int64_t, std::vector<std::int64_t>, std::string>;

/// What cudaGetDeviceProperties reports, read through the driver alone.
struct DeviceProperties {
  std::vector<std::pair<std::string, PropertyValue>> fields;

  /// Throws std::out_of_range for a key that is no field.
  const PropertyValue& at(std::string_view key) const;
};

DeviceProperties read_properties(const Device& device);

Structure describe(const DeviceProperties& properties);
/// `cudaDeviceProp[name=...,uuid=...]`.
std::string to_string(const DeviceProperties& properties);
/// The "Device properties:" block.
std::string to_formatted_string(const DeviceProperties& properties);

}  // namespace cudactl
