#include "host/board.hpp"

#include <algorithm>

#include "host/identifiers.hpp"
#include "host/state_reader.hpp"

namespace cudactl::host {

bool Board::hosts(std::string_view other_uuid, std::string_view other_pci_bus_id) const {
  const std::string wanted = bare_uuid(other_uuid);
  const auto is_wanted = [&](const Value& instance) {
    return bare_uuid(instance["uuid"].text()) == wanted;
  };
  return (!uuid.empty() && bare_uuid(uuid) == wanted) ||
         std::ranges::any_of(state["migInstances"].items(), is_wanted) ||
         (!pci_bus_id.empty() && pci_bus_id == other_pci_bus_id);
}

Board read_board(const Nvml& nvml, int index, std::span<const std::string> keys) {
  Board board{.index = index};
  const auto reached = [&](const char* function, auto... args) {
    board.status = nvml.call(function, args...);
    if (board.status != nvml::success) board.error = nvml.describe(function, board.status);
    return board.status == nvml::success;
  };
  nvml::Handle gpu = nullptr;
  if (!reached("nvmlDeviceGetHandleByIndex_v2", static_cast<unsigned>(index), &gpu)) return board;

  // An integrated GPU has no PCI address, and is none the worse for it.
  nvml::PciInfo pci{};
  if (reached("nvmlDeviceGetPciInfo_v3", gpu, &pci)) {
    board.pci_bus_id = pci_address(pci.bus_id).value_or("");
  } else if (board.status != nvml::not_supported) {
    return board;
  }
  nvml.take_loss();
  board = {.index = index,
           .uuid = nvml.get_text("nvmlDeviceGetUUID", gpu).value_or(""),
           .name = nvml.get_text("nvmlDeviceGetName", gpu).value_or(""),
           .pci_bus_id = board.pci_bus_id};
  ComputeCapability capability;
  if (nvml.call("nvmlDeviceGetCudaComputeCapability", gpu, &capability.major, &capability.minor) ==
      nvml::success) {
    board.capability = capability;
  }

  StateReader reader{nvml, gpu, index};
  for (const StateField& field : state_fields()) {
    if (std::ranges::count(keys, field.key) > 0) board.state.set(field.key, field.read(reader));
  }
  if (const char* function = nvml.take_loss()) {
    board.status = nvml::gpu_is_lost;
    board.error = nvml.describe(function, board.status);
  }
  return board;
}

}  // namespace cudactl::host
