#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnosis/attempt.hpp"
#include "host/board.hpp"

namespace cudactl::diagnosis {

/// What NVML said, as far as it got.
struct NvmlView {
  std::optional<std::string> driver_version;
  std::optional<Version> cuda_version;
  std::vector<host::Board> boards;
  std::optional<Failure> failure;

  /// The board that a CUDA device is, or is a MIG instance of. Null if NVML does not list it.
  const host::Board* find(std::string_view uuid, std::string_view pci_bus_id) const {
    for (const std::string_view address : {std::string_view{}, pci_bus_id}) {
      for (const host::Board& board : boards) {
        if (board.hosts(uuid, address)) return &board;
      }
    }
    return nullptr;
  }
};

}  // namespace cudactl::diagnosis
