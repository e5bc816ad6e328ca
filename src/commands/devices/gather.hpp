#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/command.hpp"

namespace cudactl::devices {

/// What the output will show, so that nothing else is fetched.
struct Needs {
  bool properties = false;
  bool attributes = false;
  bool peers = false;
  /// NVML is started only if this has a value.
  std::optional<std::vector<std::string>> state_keys;
};

// Both return the inventory, which is the JSON's driver, devices, hidden and peers, and add to the
// report what got in the way.

/// CUDA's view, joined with NVML's.
Value gather(const Invocation& invocation, const Needs& needs, Report& report);
/// NVML's view alone.
Value gather_physical(const Invocation& invocation, const Needs& needs, Report& report);

}  // namespace cudactl::devices
