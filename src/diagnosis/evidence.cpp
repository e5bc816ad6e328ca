#include "diagnosis/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cudactl::diagnosis {
namespace {

host::PhysicalGpu as_physical(const host::Board& board) {
  host::PhysicalGpu gpu{board.uuid, board.pci_bus_id, board.name, board.capability};
  gpu.mig = board.state["migMode"] == Value(true);
  for (const Value& instance : board.state["migInstances"].items()) {
    gpu.instances.push_back(instance["uuid"].text());
  }
  return gpu;
}

}  // namespace

int Evidence::error() const { return cuda.failure ? cuda.failure->code : 0; }

bool Evidence::init_failed() const { return error() != 0 && !cuda.started; }

bool Evidence::library_missing() const {
  return cuda.failure && cuda.failure->kind == Failure::Kind::not_loaded;
}

std::string Evidence::symptom() const { return cuda.failure ? cuda.failure->message : ""; }

int Evidence::node_error(std::string_view path) const {
  const auto node = std::ranges::find(nodes, path, &host::Node::path);
  return node != nodes.end() ? node->error : 0;
}

std::vector<host::PhysicalGpu> Evidence::gpus() const {
  std::vector<host::PhysicalGpu> found;
  if (!nvml.failure) {
    for (const host::Board& board : nvml.boards) {
      if (board.error.empty()) found.push_back(as_physical(board));
    }
  }
  if (found.empty()) {
    // The module lists the host's GPUs, of which a container or a Slurm job may have a few.
    for (const host::PhysicalGpu& gpu : module_gpus) {
      const std::string path = fmt::format("/dev/nvidia{}", gpu.minor.value_or(-1));
      const auto node = std::ranges::find(nodes, path, &host::Node::path);
      const int refusal = node != nodes.end() ? node->error : ENOENT;
      if (refusal != ENOENT && refusal != EPERM && refusal != EACCES) found.push_back(gpu);
    }
  }
  return host::in_cuda_order(found, process.variable("CUDA_DEVICE_ORDER"));
}

const host::Board* Evidence::failed_board() const {
  const auto board = std::ranges::find_if(nvml.boards, [&](const host::Board& each) {
    const GpuInUse* use = use_of(each);
    return use != nullptr && use->ordinal == cuda.device;
  });
  return board != nvml.boards.end() ? &*board : nullptr;
}

const GpuInUse* Evidence::use_of(const host::Board& board) const {
  const auto use = std::ranges::find_if(
      in_use, [&](const GpuInUse& gpu) { return nvml.find(gpu.uuid, gpu.pci_bus_id) == &board; });
  return use != in_use.end() ? &*use : nullptr;
}

std::optional<std::string> driver_version(const Attempt& cuda, const NvmlView& nvml) {
  if (nvml.driver_version) return nvml.driver_version;
  if (auto version = host::module_version()) return version;
  const std::string version = host::library_version(cuda.library);
  return version.empty() ? std::nullopt : std::optional{version};
}

}  // namespace cudactl::diagnosis
