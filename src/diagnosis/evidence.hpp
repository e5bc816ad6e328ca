#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnosis/attempt.hpp"
#include "diagnosis/nvml_view.hpp"
#include "host/kernel.hpp"
#include "host/libraries.hpp"
#include "host/surroundings.hpp"

namespace cudactl::diagnosis {

/// A GPU that the run is about.
struct GpuInUse {
  std::optional<int> ordinal;
  std::string uuid;
  std::string pci_bus_id;
};

/// Everything that the rules judge. Plain data, collected elsewhere.
struct Evidence {
  Attempt cuda;
  NvmlView nvml;
  host::Kernel kernel;
  host::Surroundings process;
  host::LibrarySearch libcuda;      ///< libcuda.so.1, which programs run with.
  host::LibrarySearch libcuda_dev;  ///< libcuda.so, which some open instead.
  /// The control, UVM and GPU nodes; empty where nothing gave cause to open them.
  std::vector<host::Node> nodes;
  std::vector<host::PhysicalGpu> module_gpus;
  std::vector<GpuInUse> in_use;
  /// The user chose some GPUs, so the others' troubles are not this run's.
  bool narrowed = false;
  /// They were chosen by UUID or PCI address, which no renumbering changes.
  bool pinned = false;
  /// CUDA started in another worker, so what all GPUs share is in order.
  bool started_elsewhere = false;

  /// The CUresult that the attempt failed with, or 0.
  int error() const;
  /// A library was opened, and cuInit refused.
  bool init_failed() const;
  bool library_missing() const;
  /// The attempt's own words; empty if it did not fail.
  std::string symptom() const;
  /// WSL and Jetson have neither the usual module nor its nodes.
  bool has_usual_driver() const { return !process.wsl && !process.tegra; }
  /// The error from opening a node, or 0.
  int node_error(std::string_view path) const;
  /// The GPUs that this process could have, in CUDA's order, from the best source there is.
  std::vector<host::PhysicalGpu> gpus() const;
  /// The board that the attempt failed on, if that is known.
  const host::Board* failed_board() const;
  /// Null if the run is not about that board.
  const GpuInUse* use_of(const host::Board& board) const;
};

/// NVML's, or else the kernel module's, or else the one in libcuda's file name.
std::optional<std::string> driver_version(const Attempt& cuda, const NvmlView& nvml);

}  // namespace cudactl::diagnosis
