// The hardware's health. A false alarm here costs someone a node, so each rule wants proof.

#include <cuda.h>

#include <algorithm>

#include "diagnosis/rule_functions.hpp"
#include "support/strings.hpp"

namespace cudactl::diagnosis {
namespace {

using host::Board;

/// An idle GPU rightly lowers its clocks, and the speed and width of its link.
bool is_loaded(const Board& board) {
  return board.under_load || board.state["gpuUtilizationPercent"].integer() >= 50;
}

/// Applies `judge` to each board that the run is about: all of them, unless the user chose.
Findings for_each_board(const Evidence& evidence, Cause (*judge)(const Board&)) {
  Findings found;
  for (const Board& board : evidence.nvml.boards) {
    const GpuInUse* use = evidence.use_of(board);
    if (use == nullptr && evidence.narrowed) continue;
    if (Cause finding = judge(board)) {
      if (use == nullptr) {
        finding->evidence.push_back(fmt::format("this is nvidia-smi's GPU {}", board.index));
      }
      found.push_back(std::move(*finding).on_device(use != nullptr ? use->ordinal : std::nullopt));
    }
  }
  return found;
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
  if (failed) {
    return std::move(finding).with_fix(Owner::host, "Drain the node and replace the GPU.");
  }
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
    if (std::ranges::count(board.state["clockReasons"].items(), Value(reason)) > 0) {
      reasons.emplace_back(reason);
    }
  }
  if (reasons.empty() || !is_loaded(board)) return {};
  return problem(Status::warn, "the clocks are held down by {}", join(reasons, ", "))
      .with_evidence(fmt::format("{} of {} MHz at {} C", board.state["smClockMHz"].text(),
                                 board.state["smClockMaxMHz"].text(),
                                 board.state["temperatureCelsius"].text()))
      .with_fix(Owner::host, "Check the cooling, the power supply and its cables.");
}

}  // namespace

Cause ecc_error_met(const Evidence& evidence) {
  // A GPU with bad memory may also refuse to start, and give no reason.
  const bool named = evidence.error() == CUDA_ERROR_ECC_UNCORRECTABLE;
  if (!named && evidence.error() != CUDA_ERROR_UNKNOWN) return {};
  for (const Finding& counted : ecc_errors(evidence)) {
    if (!counted.device || counted.device == evidence.cuda.device) return counted;
  }
  if (!named) return {};
  return problem(Status::fail, "the GPU met an uncorrectable memory error")
      .with_fix(Owner::host, "Drain the node and reset the GPU.", {"sudo nvidia-smi --gpu-reset"});
}

Findings ecc_errors(const Evidence& evidence) { return for_each_board(evidence, judge_memory); }
Findings degraded_links(const Evidence& evidence) { return for_each_board(evidence, judge_link); }
Findings throttled_clocks(const Evidence& evidence) {
  return for_each_board(evidence, judge_clocks);
}

}  // namespace cudactl::diagnosis
