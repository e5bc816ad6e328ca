// GPUs that have fallen off the bus, and whether that is this run's trouble.

#include <cuda.h>

#include <algorithm>

#include "diagnosis/rule_functions.hpp"

namespace cudactl::diagnosis {
namespace {

constexpr int xid_fallen_off_the_bus = 79;

struct Loss {
  std::string proof;
  bool withheld = false;  ///< This process was never given that GPU, or has named others.
  /// It stood after every GPU in use, so its loss has changed none of their numbers.
  bool after_those_in_use = false;
};

bool is_reachable(const host::Board& board) { return board.error.empty(); }

bool all_in_use(const Evidence& evidence, auto precedes) {
  return std::ranges::all_of(evidence.in_use, [&](const GpuInUse& gpu) {
    const host::Board* board = evidence.nvml.find(gpu.uuid, gpu.pci_bus_id);
    return board != nullptr && precedes(*board);
  });
}

/// The error from opening a GPU's node, if it is known which node that is.
std::optional<int> node_error_of(const Evidence& evidence, const host::PciGpu& gpu) {
  const auto known =
      std::ranges::find(evidence.module_gpus, gpu.address, &host::PhysicalGpu::pci_bus_id);
  if (known == evidence.module_gpus.end() || !known->minor) return std::nullopt;
  const auto node = std::ranges::find(evidence.nodes, fmt::format("/dev/nvidia{}", *known->minor),
                                      &host::Node::path);
  return node != evidence.nodes.end() ? node->error : ENOENT;
}

/// For a GPU that is on the PCI bus and not among NVML's. The proof is empty if it is not lost.
Loss loss_on_bus(const Evidence& evidence, const host::PciGpu& gpu) {
  // Containers and schedulers withhold GPUs on purpose, by their nodes.
  const auto error = node_error_of(evidence, gpu);
  Loss loss{.withheld = evidence.pinned || error == ENOENT || error == EPERM || error == EACCES,
            .after_those_in_use =
                all_in_use(evidence, [&](auto& board) { return board.pci_bus_id < gpu.address; })};
  for (const host::Xid& xid : evidence.kernel.xids) {
    if (xid.number == xid_fallen_off_the_bus && xid.pci_bus_id == gpu.address) {
      loss.proof = xid.line;
    }
  }
  // A board that NVML cannot reach has no address to match, so then only an Xid is proof.
  if (!loss.proof.empty() || gpu.driver != "nvidia" ||
      !std::ranges::all_of(evidence.nvml.boards, is_reachable)) {
    return loss;
  }
  if (error == EIO) loss.proof = "its device node gives an I/O error";
  if (error == 0 && !evidence.process.container && !evidence.nvml.failure) {
    loss.proof = "it is on the PCI bus and its node opens, but NVML does not list it";
  }
  return loss;
}

std::vector<Loss> find_losses(const Evidence& evidence) {
  const NvmlView& nvml = evidence.nvml;
  std::vector<Loss> losses;
  for (const host::Board& lost : nvml.boards) {
    if (lost.status != host::nvml::gpu_is_lost) continue;
    losses.push_back({.proof = fmt::format("nvidia-smi's GPU {}: {}", lost.index, lost.error),
                      .withheld = evidence.pinned && evidence.use_of(lost) == nullptr,
                      .after_those_in_use = all_in_use(
                          evidence, [&](auto& board) { return board.index < lost.index; })});
  }
  if (nvml.failure && nvml.failure->code == host::nvml::gpu_is_lost) {
    losses.push_back({nvml.failure->message});
  }
  if (nvml.failure && evidence.cuda.started && !evidence.cuda.failure) return losses;

  for (const host::PciGpu& gpu : evidence.kernel.pci_gpus.value_or(std::vector<host::PciGpu>{})) {
    if (std::ranges::count(nvml.boards, gpu.address, &host::Board::pci_bus_id) > 0) continue;
    Loss loss = loss_on_bus(evidence, gpu);
    if (loss.proof.empty()) continue;
    loss.proof = fmt::format("{}: {}", gpu.address, loss.proof);
    losses.push_back(std::move(loss));
  }
  return losses;
}

bool selection_misses_a_gpu(const Evidence& evidence) {
  return host::interpret(evidence.process.variable("CUDA_VISIBLE_DEVICES"), evidence.gpus())
      .has(host::Token::Effect::matches_nothing);
}

/// A loss renumbers the GPUs after it, so a selection by number may now mean another GPU.
bool spares_this_run(const Evidence& evidence, const Loss& loss) {
  if (!evidence.cuda.started || evidence.cuda.failure || selection_misses_a_gpu(evidence)) {
    return false;
  }
  return loss.withheld || (evidence.narrowed && loss.after_those_in_use);
}

}  // namespace

Findings lost_gpus(const Evidence& evidence) {
  const std::vector<Loss> losses = find_losses(evidence);
  if (losses.empty()) return {};
  const bool spared =
      std::ranges::all_of(losses, [&](auto& loss) { return spares_this_run(evidence, loss); });
  Finding finding =
      spared ? problem(Status::warn, "a GPU that this run does not use has fallen off the bus")
             : problem(Status::fail, "a GPU has fallen off the bus");
  for (const Loss& loss : losses) finding.evidence.push_back(loss.proof);
  return {std::move(finding).with_fix(
      Owner::host,
      "Drain the node and power-cycle it. If it recurs, check the GPU's power and seating.")};
}

Cause needed_gpu_lost(const Evidence& evidence) {
  // A lost GPU is no excuse for another's trouble, a missing library, a bad variable or a full GPU.
  const host::Board* failed = evidence.failed_board();
  if (failed != nullptr && is_reachable(*failed)) return {};
  const int code = evidence.error();
  const bool missed =
      selection_misses_a_gpu(evidence) || std::ranges::none_of(evidence.nvml.boards, is_reachable);
  const bool could_follow = evidence.cuda.failure->is_death() || code == CUDA_ERROR_UNKNOWN ||
                            (code == CUDA_ERROR_NO_DEVICE && missed) ||
                            code == CUDA_ERROR_LAUNCH_FAILED || code == CUDA_ERROR_NOT_INITIALIZED;
  Findings lost = could_follow ? lost_gpus(evidence) : Findings{};
  return lost.empty() ? Cause{} : lost.front();
}

}  // namespace cudactl::diagnosis
