// The kernel module, its device nodes, and calls that never came back from it.

#include <cuda.h>

#include <algorithm>

#include "diagnosis/rule_functions.hpp"
#include "support/file_descriptor.hpp"
#include "support/strings.hpp"

namespace cudactl::diagnosis {
namespace {

using host::Node;

Cause death(const Evidence& evidence, const std::optional<Failure>& failure, Failure::Kind kind) {
  if (!failure || failure->kind != kind) return {};
  Finding finding = problem(Status::fail, "{}", failure->message);
  for (const host::Xid& xid : evidence.kernel.xids) finding.evidence.push_back(xid.line);
  if (kind == Failure::Kind::crashed) {
    return std::move(finding).with_fix(
        Owner::host,
        "Reboot. If it recurs, reinstall the driver, and clear LD_PRELOAD if it is set.");
  }
  return std::move(finding).with_fix(Owner::host,
                                     "Look for an Xid in the kernel log, and reboot. If the "
                                     "machine is merely slow, raise --timeout.",
                                     {"sudo dmesg | grep NVRM"});
}

Findings as_list(const Cause& cause) { return cause ? Findings{*cause} : Findings{}; }

std::string describe(const Node& node) {
  return fmt::format("{}: {}", node.path, host::describe_node_error(node.error));
}

/// The nodes that keep CUDA from every GPU with one of these errors: the control node, or all of
/// the GPUs'. Being denied only some GPUs is how schedulers share a machine.
std::vector<std::string> blocking(const Evidence& evidence, std::initializer_list<int> errors) {
  if (!evidence.init_failed() || !evidence.has_usual_driver()) return {};
  std::vector<std::string> lines;
  bool any_gpu_open = false;
  bool control_blocks = false;
  for (const Node& node : evidence.nodes) {
    if (node.path == host::uvm_node) continue;
    const bool is_control = node.path == host::control_node;
    any_gpu_open |= !is_control && node.error == 0;
    if (std::ranges::count(errors, node.error) == 0) continue;
    control_blocks |= is_control;
    lines.push_back(describe(node));
  }
  return control_blocks || !any_gpu_open ? lines : std::vector<std::string>{};
}

/// The UVM module shows no sign of its own, so it is blamed only where nothing else could be.
bool only_uvm_is_left(const Evidence& evidence) {
  return evidence.init_failed() && evidence.cuda.failure->call == "cuInit" &&
         evidence.has_usual_driver() && !evidence.nvml.failure && !evidence.started_elsewhere &&
         ecc_errors(evidence).empty();
}

Cause with_nodes(Finding finding, std::vector<std::string> lines) {
  if (lines.empty()) return {};
  finding.evidence = std::move(lines);
  return finding;
}

}  // namespace

Cause driver_hung(const Evidence& evidence) {
  return death(evidence, evidence.cuda.failure, Failure::Kind::hung);
}

Findings nvml_hung(const Evidence& evidence) {
  return as_list(death(evidence, evidence.nvml.failure, Failure::Kind::hung));
}

Cause driver_crashed(const Evidence& evidence) {
  return death(evidence, evidence.cuda.failure, Failure::Kind::crashed);
}

Findings nvml_crashed(const Evidence& evidence) {
  return as_list(death(evidence, evidence.nvml.failure, Failure::Kind::crashed));
}

Cause module_not_loaded(const Evidence& evidence) {
  const auto gpus = evidence.kernel.pci_gpus.value_or(std::vector<host::PciGpu>{});
  if (!evidence.init_failed() || !evidence.has_usual_driver() || gpus.empty() ||
      std::ranges::count(gpus, "nvidia", &host::PciGpu::driver) > 0) {
    return {};
  }
  const auto taken = std::ranges::find_if(gpus, [](auto& gpu) { return !gpu.driver.empty(); });
  Finding finding =
      taken != gpus.end()
          ? problem(Status::fail, "the GPU belongs to {}, not to NVIDIA's module", taken->driver)
          : problem(Status::fail, "NVIDIA's kernel module does not drive any GPU");
  for (const auto& [address, driver] : gpus) {
    finding.evidence.push_back(
        fmt::format("{}: {}", address, driver.empty() ? "no driver" : driver));
  }
  if (taken == gpus.end()) {
    return std::move(finding).with_fix(
        Owner::host,
        "Build the module for the running kernel and load it. Under Secure Boot it must be signed.",
        {"sudo dkms autoinstall && sudo modprobe nvidia"});
  }
  if (taken->driver == "nouveau") {
    return std::move(finding).with_fix(
        Owner::host, "Blacklist nouveau and reboot.",
        {"echo 'blacklist nouveau' | sudo tee /etc/modprobe.d/blacklist-nouveau.conf",
         "sudo update-initramfs -u && sudo reboot"});
  }
  return std::move(finding).with_fix(
      Owner::host, "If no virtual machine needs it, give it back.",
      {"sudo driverctl unset-override " + shell_quote(taken->address)});
}

Cause nodes_denied_by_cgroup(const Evidence& evidence) {
  Finding finding =
      problem(Status::fail, "the device nodes exist, but this process's cgroup denies them");
  finding =
      evidence.process.container
          ? std::move(finding).with_fix(
                Owner::host,
                "Recreate the container: a systemd reload takes GPUs from running ones. "
                "Those given through CDI stay.",
                {"docker run --device nvidia.com/gpu=all IMAGE"})
          : std::move(finding).with_fix(
                Owner::job, "Ask the scheduler for a GPU. In Slurm:", {"srun --gpus=1 COMMAND"});
  return with_nodes(std::move(finding), blocking(evidence, {EPERM}));
}

Cause nodes_not_permitted(const Evidence& evidence) {
  return with_nodes(problem(Status::fail, "this user may not open the GPU's device nodes")
                        .with_fix(Owner::host, "Join the group that owns them, and log in again.",
                                  {"sudo usermod -aG $(stat -c %G /dev/nvidiactl) $USER"}),
                    blocking(evidence, {EACCES}));
}

Cause nodes_missing(const Evidence& evidence) {
  // Any error but this one shows that the library did reach the module.
  if (evidence.error() != CUDA_ERROR_NO_DEVICE || !evidence.nvml.boards.empty()) return {};
  Finding finding = problem(Status::fail, "the GPU's device nodes are missing");
  finding = evidence.process.container
                ? std::move(finding).with_fix(Owner::job, "Start the container with GPUs.",
                                              {"docker run --gpus all IMAGE"})
                : std::move(finding).with_fix(Owner::host, "Create them.",
                                              {"sudo nvidia-modprobe -u -c 0"});
  return with_nodes(std::move(finding), blocking(evidence, {ENOENT, ENOTTY, ENXIO}));
}

Cause uvm_unavailable(const Evidence& evidence) {
  const int code = evidence.error();
  if (!evidence.init_failed() || !evidence.has_usual_driver()) return {};
  const Node node{host::uvm_node, evidence.node_error(host::uvm_node)};
  if (node.error != 0 && (code == CUDA_ERROR_UNKNOWN || code == CUDA_ERROR_OPERATING_SYSTEM)) {
    Finding finding =
        problem(Status::fail, "CUDA cannot open {}, which nvidia-smi does not need", node.path)
            .with_evidence(describe(node));
    if (node.error == EACCES) {
      return std::move(finding).with_fix(Owner::host, "Let users open it.",
                                         {"sudo chmod 666 /dev/nvidia-uvm"});
    }
    return std::move(finding).with_fix(
        Owner::host,
        "Load the module and create its node on the host, then start any container anew.",
        {"sudo nvidia-modprobe -u -c 0"});
  }
  if (code != CUDA_ERROR_UNKNOWN || !only_uvm_is_left(evidence)) return {};
  return problem(Status::fail,
                 "most likely nvidia_uvm is in a bad state, as a suspend can leave it")
      .with_evidence("NVML works and the device nodes open")
      .with_fix(Owner::host, "Stop all CUDA programs and reload the module.",
                {"sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm"});
}

Cause hmm_fails(const Evidence& evidence) {
  if (evidence.error() != CUDA_ERROR_NOT_INITIALIZED || !only_uvm_is_left(evidence) ||
      evidence.kernel.hmm_disabled == true) {
    return {};
  }
  return problem(Status::fail, "most likely nvidia_uvm cannot set up HMM on this kernel")
      .with_evidence("NVML works, and HMM is not disabled")
      .with_fix(Owner::host, "Disable HMM and reload the module.",
                {"echo 'options nvidia_uvm uvm_disable_hmm=1' | sudo tee /etc/modprobe.d/uvm.conf",
                 "sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm"});
}

}  // namespace cudactl::diagnosis
