#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cudactl/capability.hpp"
#include "host/nvml.hpp"
#include "support/value.hpp"

namespace cudactl::host {

/// A physical GPU as NVML sees it.
struct Board {
  int index = 0;  ///< nvidia-smi's.
  std::string uuid;
  std::string name;
  std::string pci_bus_id;
  std::optional<ComputeCapability> capability;
  /// The state fields that were asked for, each null where the GPU has no answer.
  Value state;
  /// Why NVML cannot reach it, if it cannot.
  nvml::Status status = nvml::success;
  std::string error;
  /// The state was read while a load of our own was running.
  bool under_load = false;

  /// Whether `uuid` is this board's or one of its MIG instances', and else the PCI address its.
  bool hosts(std::string_view other_uuid, std::string_view other_pci_bus_id) const;

  static auto members_of(auto& self) {
    return std::tie(self.index, self.uuid, self.name, self.pci_bus_id, self.capability, self.state,
                    self.status, self.error, self.under_load);
  }
};

class StateReader;

/// One key of a GPU's `state`.
struct StateField {
  std::string_view key;
  std::string_view unit;
  std::string_view meaning;
  Value (*read)(StateReader&);
};

std::span<const StateField> state_fields();
/// The keys of all of them.
std::vector<std::string> state_keys();

/// Reads a board's identity and the named state fields, and nothing else: each costs a call.
Board read_board(const Nvml& nvml, int index, std::span<const std::string> keys);

}  // namespace cudactl::host
