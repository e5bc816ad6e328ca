// Whether there is a GPU, and whether it is set up to take this process's work.

#include <cuda.h>

#include <algorithm>

#include "diagnosis/rule_functions.hpp"
#include "support/file_descriptor.hpp"
#include "support/strings.hpp"

namespace cudactl::diagnosis {
namespace {

using host::Board;

bool is_empty_mig(const Board& board) {
  const Value& instances = board.state["migInstances"];
  return board.state["migMode"] == Value(true) && instances.is_list() && instances.items().empty();
}

}  // namespace

Cause no_hardware(const Evidence& evidence) {
  const auto& pci = evidence.kernel.pci_gpus;
  const bool any_node =
      std::ranges::any_of(evidence.nodes, [](auto& node) { return node.error != ENOENT; });
  const bool any_sign = (pci && !pci->empty()) || any_node || !evidence.nvml.boards.empty() ||
                        evidence.kernel.module_version || !evidence.has_usual_driver();
  // Without a library or a view of the bus, nothing has really looked.
  const bool looked =
      evidence.error() == CUDA_ERROR_NO_DEVICE || (evidence.library_missing() && pci);
  if (any_sign || !looked) return {};
  return problem(Status::fail, "this machine has no NVIDIA GPU")
      .with_evidence(pci ? "none is on the PCI bus, and there is no /dev/nvidia*"
                         : "there is no /dev/nvidia*")
      .with_fix(Owner::host, "Use a machine that has one. To see what cudactl shows there:",
                {"cudactl devices --from h100"});
}

Cause only_empty_mig(const Evidence& evidence) {
  Findings empty = empty_mig(evidence);
  const auto gpus = evidence.gpus();
  const auto visible =
      host::interpret(evidence.process.variable("CUDA_VISIBLE_DEVICES"), gpus).visible;
  const auto usable = [](const host::PhysicalGpu& gpu) {
    return !gpu.mig || !gpu.instances.empty();
  };
  if (!evidence.init_failed() || empty.empty() || std::ranges::any_of(visible, usable)) return {};
  empty.front().status = Status::fail;
  return empty.front();
}

Findings empty_mig(const Evidence& evidence) {
  Findings found;
  if (evidence.narrowed && evidence.cuda.started) return found;
  for (const Board& board : evidence.nvml.boards) {
    if (!is_empty_mig(board)) continue;
    found.push_back(
        problem(Status::warn, "the GPU at {} is in MIG mode and has no instance", board.pci_bus_id)
            .with_fix(Owner::host,
                      "Create an instance with 'nvidia-smi mig -cgi PROFILE -C', or turn MIG off.",
                      {fmt::format("sudo nvidia-smi -i {} -mig 0", board.index)}));
  }
  return found;
}

Cause fabric_not_ready(const Evidence& evidence) {
  std::vector<std::string> waiting;
  for (const Board& board : evidence.nvml.boards) {
    const auto state = board.state["fabricState"].string();
    if (state && state != "ready") {
      waiting.push_back(fmt::format("{}: fabric state {}", board.pci_bus_id, *state));
    }
  }
  if (evidence.error() != CUDA_ERROR_SYSTEM_NOT_READY) return {};
  Finding finding =
      problem(Status::fail,
              "the NVSwitch fabric is not set up, so Fabric Manager is stopped or does not fit");
  finding.evidence = waiting;
  return std::move(finding).with_fix(
      Owner::host,
      fmt::format(
          "Install Fabric Manager of exactly the driver's version{} and start it.",
          evidence.kernel.module_version ? ", " + *evidence.kernel.module_version + "," : ""),
      {"sudo systemctl enable --now nvidia-fabricmanager"});
}

Cause device_busy(const Evidence& evidence) {
  const auto& boards = evidence.nvml.boards;
  const Board* board = boards.size() == 1 ? boards.data() : evidence.failed_board();
  const Value state = board != nullptr ? board->state : Value();
  const bool full = evidence.error() == CUDA_ERROR_OUT_OF_MEMORY && evidence.cuda.started;
  if (evidence.error() != CUDA_ERROR_DEVICE_UNAVAILABLE && !full) return {};

  const auto mode = state["computeMode"].integer();
  if (mode == CU_COMPUTEMODE_PROHIBITED && board != nullptr) {
    return problem(Status::fail, "the compute mode of the GPU at {} is 'prohibited'",
                   board->pci_bus_id)
        .with_fix(Owner::host, "Allow contexts again.",
                  {fmt::format("sudo nvidia-smi -i {} -c DEFAULT", board->index)});
  }
  const bool exclusive = mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
  Finding finding =
      problem(Status::fail, "{}",
              full        ? "the GPU has too little free memory"
              : exclusive ? "the GPU is in exclusive-process mode, and another process has it"
                          : "the GPU is busy or unavailable");
  if (board != nullptr && boards.size() > 1) {
    finding.evidence.push_back("it is at " + board->pci_bus_id);
  }
  if (const auto free = state["memoryFreeBytes"].integer(); free && full) {
    finding.evidence.push_back(human_bytes(*free) + " are free");
  }
  for (const Value& process : state["processes"].items()) {
    finding.evidence.push_back(fmt::format("process {} ({}) is using it", process["pid"].text(),
                                           process["name"].string().value_or("name not visible")));
  }
  return std::move(finding).with_fix(Owner::job,
                                     "Wait for its users to end, or choose another GPU.",
                                     {"cudactl devices --physical -q uuid,processes"});
}

Cause mps_unreachable(const Evidence& evidence) {
  if (evidence.error() < CUDA_ERROR_MPS_CONNECTION_FAILED ||
      evidence.error() > CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED) {
    return {};
  }
  const host::Folder& pipes = evidence.process.mps_pipes;
  return problem(Status::fail, "the MPS daemon cannot be reached, or takes no more clients")
      .with_evidence(fmt::format("its pipe folder is {}{}", pipes.path,
                                 pipes.error != 0 ? ": " + error_text(pipes.error) : ""))
      .with_fix(
          Owner::host,
          "Give this user access to that folder and restart the daemon; if no daemon should "
          "run, remove the folder.",
          {"ls -ld " + shell_quote(pipes.path), "echo get_server_list | nvidia-cuda-mps-control"});
}

}  // namespace cudactl::diagnosis
