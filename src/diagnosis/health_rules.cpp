// The hardware's health. A false alarm here costs someone a node, so each rule wants proof.

#include <cuda.h>

#include <algorithm>

#include "diagnosis/rule_functions.hpp"
#include "support/strings.hpp"

namespace cudactl::diagnosis {
namespace {

using host::Board;

constexpr int xid_fallen_off_the_bus = 79;

/// An idle GPU rightly lowers its clocks, and the speed and width of its link.
bool is_loaded(const Board& board) {
  return board.under_load || board.state["gpuUtilizationPercent"].integer() >= 50;
}

/// Applies `judge` to each board that the run is about, or to all if CUDA showed none.
Findings for_each_board(const Evidence& evidence, Cause (*judge)(const Board&)) {
  Findings found;
  for (const Board& board : evidence.nvml.boards) {
    const GpuInUse* use = evidence.use_of(board);
    if (use == nullptr && (evidence.narrowed || !evidence.in_use.empty())) continue;
    if (Cause finding = judge(board)) {
      found.push_back(std::move(*finding).on_device(use != nullptr ? use->ordinal : std::nullopt));
    }
  }
  return found;
}

/// Why a GPU that is on the PCI bus, and not among NVML's, counts as lost; empty if it does not.
std::string proof_of_loss(const Evidence& evidence, const host::PciGpu& gpu) {
  for (const host::Xid& xid : evidence.kernel.xids) {
    if (xid.number == xid_fallen_off_the_bus && xid.pci_bus_id == gpu.address) return xid.line;
  }
  // Containers and schedulers withhold GPUs on purpose, by their nodes.
  const auto known =
      std::ranges::find(evidence.module_gpus, gpu.address, &host::PhysicalGpu::pci_bus_id);
  if (gpu.driver != "nvidia" || known == evidence.module_gpus.end() || !known->minor) return "";
  const std::string path = fmt::format("/dev/nvidia{}", *known->minor);
  const auto node = std::ranges::find(evidence.nodes, path, &host::Node::path);
  if (node == evidence.nodes.end()) return "";
  if (node->error == EIO) return path + " gives an I/O error";
  const bool withheld = node->error != 0 || evidence.process.container || evidence.nvml.failure;
  return withheld
             ? ""
             : fmt::format("it is on the PCI bus and {} opens, but NVML does not list it", path);
}

Cause judge_memory(const Board& board) {
  const Value& state = board.state;
  const auto errors = state["eccUncorrectedErrors"].integer().value_or(0);
  const bool failed = state["rowRemapFailed"] == Value(true);
  const bool pending =
      state["rowRemapPending"] == Value(true) || state["pageRetirementPending"] == Value(true);
  if (errors == 0 && !failed && !pending) return {};
  Finding finding =
      problem(Status::fail, "the GPU at {} has faulty memory", board.pci_bus_id)
          .with_evidence(errors > 0
                             ? count_of(errors, "uncorrectable error") + " since the driver loaded"
                             : "")
          .with_evidence(pending ? "bad memory is waiting for a reset to be taken out of use" : "")
          .with_evidence(failed ? "a bad row could not be remapped" : "");
  if (failed)
    return std::move(finding).with_fix(Owner::host, "Drain the node and replace the GPU.");
  return std::move(finding).with_fix(
      Owner::host, "Drain the node and reset the GPU.",
      {fmt::format("sudo nvidia-smi -i {} --gpu-reset", board.index)});
}

Cause judge_link(const Board& board) {
  const Value& state = board.state;
  const auto below_max = [&](const std::string& key) {
    const auto now = state[key].integer();
    return now && now < state[key + "Max"].integer();
  };
  if (!is_loaded(board) || (!below_max("pcieGeneration") && !below_max("pcieLanes"))) return {};
  return problem(Status::warn, "under load the link runs at PCIe {} x{}, and could at {} x{}",
                 state["pcieGeneration"].text(), state["pcieLanes"].text(),
                 state["pcieGenerationMax"].text(), state["pcieLanesMax"].text())
      .with_fix(Owner::host, "Unless the slot is wired that way, reseat the card and its riser.");
}

Cause judge_clocks(const Board& board) {
  // Idling, a power cap and chosen clocks are all as they should be.
  std::vector<std::string> reasons;
  for (const char* reason :
       {"hardwareSlowdown", "softwareThermal", "hardwareThermal", "powerBrake"}) {
    if (std::ranges::count(board.state["clockReasons"].items(), Value(reason)) > 0)
      reasons.emplace_back(reason);
  }
  if (reasons.empty() || !is_loaded(board)) return {};
  return problem(Status::warn, "the clocks are held down by {}", join(reasons, ", "))
      .with_evidence(fmt::format("{} of {} MHz at {} C", board.state["smClockMHz"].text(),
                                 board.state["smClockMaxMHz"].text(),
                                 board.state["temperatureCelsius"].text()))
      .with_fix(Owner::host, "Check the cooling, the power supply and its cables.");
}

}  // namespace

Findings lost_gpus(const Evidence& evidence) {
  const auto& boards = evidence.nvml.boards;
  std::vector<std::string> proofs;
  for (const Board& board : boards) {
    if (board.status != host::nvml::gpu_is_lost) continue;
    proofs.push_back(fmt::format("nvidia-smi's GPU {}: {}", board.index, board.error));
  }
  if (evidence.nvml.failure && evidence.nvml.failure->code == host::nvml::gpu_is_lost) {
    proofs.push_back(evidence.nvml.failure->message);
  }
  // A board that NVML cannot reach has no address to match, so then only an Xid is proof.
  const bool all_named =
      std::ranges::all_of(boards, [](auto& board) { return board.error.empty(); });
  for (const host::PciGpu& gpu : evidence.kernel.pci_gpus.value_or(std::vector<host::PciGpu>{})) {
    if (std::ranges::count(boards, gpu.address, &Board::pci_bus_id) > 0 ||
        (evidence.nvml.failure && evidence.cuda.started && !evidence.cuda.failure)) {
      continue;
    }
    const std::string proof = proof_of_loss(evidence, {gpu.address, all_named ? gpu.driver : ""});
    if (!proof.empty()) proofs.push_back(fmt::format("{}: {}", gpu.address, proof));
  }
  if (proofs.empty()) return {};
  const bool others_only = evidence.narrowed && evidence.cuda.started && !evidence.cuda.failure;
  Finding finding =
      problem(others_only ? Status::warn : Status::fail, "a GPU has fallen off the bus");
  finding.evidence = proofs;
  return {std::move(finding).with_fix(
      Owner::host,
      "Drain the node and power-cycle it. If it recurs, check the GPU's power and seating.")};
}

Cause needed_gpu_lost(const Evidence& evidence) {
  // A lost GPU is no excuse for a missing library, a bad variable or a full GPU.
  const int code = evidence.error();
  const bool none_reached =
      std::ranges::none_of(evidence.nvml.boards, [](auto& board) { return board.error.empty(); });
  const bool could_follow = evidence.cuda.failure->is_death() || code == CUDA_ERROR_UNKNOWN ||
                            (code == CUDA_ERROR_NO_DEVICE && none_reached) ||
                            code == CUDA_ERROR_LAUNCH_FAILED || code == CUDA_ERROR_NOT_INITIALIZED;
  Findings lost = could_follow ? lost_gpus(evidence) : Findings{};
  return lost.empty() ? Cause{} : lost.front();
}

Cause ecc_error_met(const Evidence& evidence) {
  if (evidence.error() != CUDA_ERROR_ECC_UNCORRECTABLE) return {};
  for (const Finding& counted : ecc_errors(evidence)) {
    if (!counted.device || counted.device == evidence.cuda.device) return counted;
  }
  return problem(Status::fail, "the GPU met an uncorrectable memory error")
      .with_fix(Owner::host, "Drain the node and reset the GPU.", {"sudo nvidia-smi --gpu-reset"});
}

Findings ecc_errors(const Evidence& evidence) { return for_each_board(evidence, judge_memory); }
Findings degraded_links(const Evidence& evidence) { return for_each_board(evidence, judge_link); }
Findings throttled_clocks(const Evidence& evidence) {
  return for_each_board(evidence, judge_clocks);
}

}  // namespace cudactl::diagnosis
