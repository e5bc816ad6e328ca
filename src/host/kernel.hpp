#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "host/visibility.hpp"

/// What Linux tells of NVIDIA's hardware and kernel module, without root.
namespace cudactl::host {

struct PciGpu {
  std::string address;
  std::string driver;  ///< The kernel driver bound to it; empty if none is.
};

struct Xid {
  int number;
  std::string pci_bus_id;
  std::string line;
};

struct Kernel {
  std::string release;
  /// Nothing where the PCI bus cannot be seen at all, as in some sandboxes.
  std::optional<std::vector<PciGpu>> pci_gpus;
  std::optional<std::string> module_version;
  std::vector<std::string> modules;  ///< Those that bear on NVIDIA GPUs.
  std::optional<bool> hmm_disabled;
  std::vector<Xid> xids;  ///< The latest few, if the kernel log is readable.
};

struct Node {
  std::string path;
  int error = 0;  ///< From opening it; ENOTTY if something else is in its place.

  static auto members_of(auto& self) { return std::tie(self.path, self.error); }
};

std::string describe_node_error(int error);

inline constexpr const char* control_node = "/dev/nvidiactl";
inline constexpr const char* uvm_node = "/dev/nvidia-uvm";

Kernel read_kernel();
std::optional<std::string> module_version();
/// Each /dev/nvidiaN that exists.
std::vector<std::string> gpu_nodes();
/// The PCI addresses of the GPUs that the module drives.
std::vector<std::string> module_gpus();

// These two enter the driver, and can hang with it: call them in a worker.

PhysicalGpu read_module_gpu(const std::string& pci_bus_id);
Node try_node(const std::string& path);

}  // namespace cudactl::host
