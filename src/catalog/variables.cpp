#include "catalog/variables.hpp"

#include <cstdlib>

#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::catalog {

bool reads_as_on(const std::optional<std::string>& value) {
  return value && std::strtol(value->c_str(), nullptr, 10) == 1;
}

JitSwitches read_jit_switches(const FindVariable& find) {
  // The variable that names PTX outranks the general one, even to turn the switch off.
  const auto read = [&](const char* for_ptx, const char* general) {
    std::vector<std::string> on;
    for (const char* name : {for_ptx, general}) {
      const auto value = find(name);
      if (value && !reads_as_on(value)) break;
      if (value) on.emplace_back(name);
    }
    return on;
  };
  return {.force = read("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"),
          .disable = read("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT")};
}

std::optional<bool> grants_compute(std::string_view capabilities) {
  const auto each = words(replace_all(std::string{capabilities}, ",", " "));
  if (each.empty()) return std::nullopt;
  return contains(each, "compute") || contains(each, "all");
}

}  // namespace cudactl::catalog
