#pragma once

#include <cuda.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cudactl {

/// CUDA names most things twice: CU_STREAM_NON_BLOCKING and cudaStreamNonBlocking.
enum class Spelling { driver, runtime };

struct Enumerator {
  int value;
  std::string_view driver_name;   ///< Empty where only the runtime has it.
  std::string_view runtime_name;  ///< Empty where only the driver has it.
  std::string_view short_name;
};

/// The names of one CUDA enumeration.
struct Enumeration {
  std::string_view driver_type;
  std::string_view runtime_type;
  std::span<const Enumerator> values;
  bool is_flags = false;  ///< Values may be combined.

  /// "CU_PREFER_PTX"; flags joined by '|'; "INVALID CUjit_fallback: 7" for an unknown value.
  std::string name(int value, Spelling spelling = Spelling::driver) const;
  /// "ptx"; flags joined by '|'; the number for an unknown value.
  std::string short_name(int value) const;
  std::vector<std::string> short_names() const;
  /// Takes the driver, runtime or short name in any letter case, or the number. Flags may be
  /// joined by '|' or ','.
  std::optional<int> find(std::string_view text) const;
};

/// Defined for each enumeration beside the wrapper that uses it.
template <typename Enum>
const Enumeration& enumeration();

template <typename Enum>
  requires std::is_enum_v<Enum>
std::string to_string(Enum value, Spelling spelling = Spelling::driver) {
  return enumeration<Enum>().name(static_cast<int>(value), spelling);
}

template <typename Enum>
  requires std::is_enum_v<Enum>
std::optional<Enum> from_string(std::string_view text) {
  const auto value = enumeration<Enum>().find(text);
  if (!value) return std::nullopt;
  return static_cast<Enum>(*value);
}

}  // namespace cudactl
