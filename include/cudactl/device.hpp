#pragma once

#include <cuda.h>

#include <cstddef>
#include <optional>
#include <string>

#include "cudactl/capability.hpp"
#include "cudactl/driver.hpp"

namespace cudactl {

/// A GPU as CUDA numbers it. Cheap to copy; owns nothing.
class Device {
 public:
  /// The driver must have been started.
  Device(const Driver& driver, int ordinal);

  int ordinal() const noexcept { return ordinal_; }
  std::string name() const;
  /// "GPU-" and the UUID. For a MIG instance, the instance's own UUID.
  std::string uuid() const;
  /// "0000:3b:00.0".
  std::string pci_bus_id() const;
  std::size_t total_memory() const;
  ComputeCapability compute_capability() const;
  int attribute(CUdevice_attribute attribute) const;
  /// Nothing where the driver does not know the attribute. Takes a number, because the driver
  /// may be newer than the headers.
  std::optional<int> find_attribute(int attribute) const;
  bool can_access_peer(const Device& peer) const;

  CUdevice get() const noexcept { return handle_; }
  const Driver& driver() const noexcept { return *driver_; }

 private:
  const Driver* driver_;
  int ordinal_;
  CUdevice handle_ = 0;
};

}  // namespace cudactl
