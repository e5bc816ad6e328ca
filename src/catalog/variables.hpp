#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// How NVIDIA's driver and container toolkit read their environment variables. The variables may be
// those of this process, of a saved or a traced one, or of an image.
namespace cudactl::catalog {

/// Whether the driver takes a value of CUDA_LAUNCH_BLOCKING, CUDA_CACHE_DISABLE and their like as
/// "on". It reads a leading number and wants 1: "01" and "1x" are on; "2" and "true" are off.
bool reads_as_on(const std::optional<std::string>& value);

/// Each list has the variables to unset, the deciding one first. It is empty if the switch is off.
struct JitSwitches {
  std::vector<std::string> force;    ///< Cubins in a fatbin are ignored.
  std::vector<std::string> disable;  ///< PTX is not compiled.
};

using FindVariable = std::function<std::optional<std::string>(const std::string& name)>;

JitSwitches read_jit_switches(const FindVariable& find);

/// Whether this NVIDIA_DRIVER_CAPABILITIES has the container toolkit mount libcuda. An empty value
/// gives nothing, since it leaves that to the toolkit's default.
std::optional<bool> grants_compute(std::string_view capabilities);

}  // namespace cudactl::catalog
