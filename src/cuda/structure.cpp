#include "cudactl/structure.hpp"

#include <array>
#include <charconv>
#include <cstdint>

namespace cudactl {

std::string to_string(const Structure& structure) {
  std::string text = structure.type_name + '[';
  const char* separator = "";
  for (const auto& [key, value] : structure.fields) {
    text.append(std::exchange(separator, ",")).append(key).append("=").append(value);
  }
  return text + ']';
}

std::string to_formatted_string(const Structure& structure) {
  std::string text = structure.heading;
  for (const auto& [key, value] : structure.fields) {
    text.append("\n    ").append(key).append("=").append(value);
  }
  return text;
}

std::string handle_to_string(std::string_view type_name, const void* handle, Spelling spelling) {
  const bool hex = spelling == Spelling::driver;
  std::array<char, 24> digits{};
  std::to_chars(digits.data(), digits.data() + digits.size() - 1,
                reinterpret_cast<std::uintptr_t>(handle), hex ? 16 : 10);
  return std::string{type_name} + "[nativePointer=" + (hex ? "0x" : "") + digits.data() + ']';
}

}  // namespace cudactl
