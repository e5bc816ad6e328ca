#include <algorithm>

#include "diagnosis/rule_functions.hpp"

namespace cudactl::diagnosis {
namespace {

using enum ExitStatus;

constexpr Rule rule_table[]{
    {"hardware.lost", hardware_fault, "A GPU has fallen off the bus",
     "NVML says so, Xid 79, or a GPU on PCI that NVML lacks", needed_gpu_lost, lost_gpus},
    {"driver.hung", driver_died, "A driver call never returns", "The call; Xid 119 or 120",
     driver_hung, nvml_hung},
    {"driver.crashed", driver_died, "A driver call kills its process", "The call and the signal",
     driver_crashed, nvml_crashed},
    {"limit.open-files", cuda_unusable, "Too few files may be open", "Error 304 under `ulimit -n`",
     open_files_limited, nullptr},
    {"limit.address-space", cuda_unusable, "Virtual memory is limited", "Error 2 under `ulimit -v`",
     address_space_limited, nullptr},
    {"driver.unloadable", cuda_unusable,
     "libcuda.so.1 is empty, dangling or for another architecture", "The loader's error; the file",
     library_unloadable, nullptr},
    {"driver.not-on-path", cuda_unusable, "The driver is mounted where the loader does not look",
     "A good library off the search path", library_off_path, nullptr},
    {"container.capabilities", cuda_unusable, "The container was given NVML alone",
     "NVIDIA_DRIVER_CAPABILITIES lacks `compute`", only_nvml_injected, nullptr},
    {"hardware.absent", cuda_unusable, "The machine has no NVIDIA GPU",
     "None on PCI, no device node, neither WSL nor Jetson", no_hardware, nullptr},
    {"driver.missing", cuda_unusable, "No driver, or a container started without GPUs",
     "No libcuda.so.1 anywhere", library_missing, nullptr},
    {"driver.stub", cuda_unusable,
     "The toolkit's link-time stub wins the search (a warning if only as libcuda.so)",
     "Error 34; its path", stub_loaded, stub_as_link_name},
    {"driver.compat-shadow", cuda_unusable,
     "A cuda-compat library wins the search and does not fit",
     "Error 803 or 804; its path and version", compat_shadows_driver, nullptr},
    {"driver.version-mismatch", cuda_unusable, "Libraries were upgraded under a loaded module",
     "Error 803; the two versions", versions_differ, nvml_version_differs},
    {"driver.too-old", cuda_unusable, "The driver is older than CUDA 12", "Its version",
     driver_too_old, nullptr},
    {"env.device-order", cuda_unusable,
     "CUDA_DEVICE_ORDER is invalid (a warning if unset among mixed models)", "Error 101; the value",
     invalid_device_order, ambiguous_device_order},
    {"module.not-loaded", cuda_unusable,
     "The kernel module is missing, or another driver has the card",
     "The PCI device's driver; /proc/modules", module_not_loaded, nullptr},
    {"node.cgroup-denied", cuda_unusable,
     "The device cgroup denies the nodes, as after a systemd reload", "Opening them gives EPERM",
     nodes_denied_by_cgroup, nullptr},
    {"node.permission", cuda_unusable, "The user may not open the device nodes",
     "Opening them gives EACCES", nodes_not_permitted, nullptr},
    {"node.missing", cuda_unusable, "The device nodes are absent or masked",
     "Opening them gives ENOENT", nodes_missing, nullptr},
    {"env.visible-devices", cuda_unusable,
     "CUDA_VISIBLE_DEVICES selects no GPU (a warning if part of it is void)",
     "The value, token by token", no_visible_device, doubtful_visible_devices},
    {"sandbox.seccomp", cuda_unusable, "A sandbox refuses a system call that CUDA needs",
     "Error 304; memfd_create is refused", system_call_refused, nullptr},
    {"uvm.unavailable", cuda_unusable,
     "/dev/nvidia-uvm is missing, unreadable or broken by a suspend", "Error 999; the node",
     uvm_unavailable, nullptr},
    {"mig.no-instance", cuda_unusable,
     "MIG is on without an instance (a warning if other GPUs work)", "NVML", only_empty_mig,
     empty_mig},
    {"fabric.not-ready", cuda_unusable, "Fabric Manager is absent or of another version",
     "Error 802; NVML's fabric state", fabric_not_ready, nullptr},
    {"memory.ecc", hardware_fault,
     "Uncorrectable errors since the driver loaded, or a row remap pending or failed",
     "Error 214; NVML's counters", ecc_error_met, ecc_errors},
    {"device.busy", cuda_unusable, "Exclusive or prohibited mode, or no memory left for a context",
     "Error 46 or 2; the holder's process id", device_busy, nullptr},
    {"mps.unreachable", cuda_unusable, "The MPS daemon cannot be reached",
     "Error 805 to 809; its pipe folder", mps_unreachable, nullptr},
    {"uvm.hmm", cuda_unusable, "Setting up HMM fails on this kernel",
     "Error 3 from cuInit with all else in order", hmm_fails, nullptr},
    {"jit.library-missing", cuda_unusable, "The driver's PTX compiler library is not installed",
     "Error 221", jit_library_missing, nullptr},
    {"env.debug", cuda_unusable,
     "A debugging variable was left set (a warning, unless it stops all kernels)", "The variable",
     jit_disabled, debug_variables},
    {"jit.cache", ok, "The JIT cache is off or unwritable, so PTX is compiled at every start",
     "CUDA_CACHE_*; the folder", nullptr, jit_cache_unusable},
    {"pcie.degraded", ok, "The link is slower or narrower than it can be, under load", "NVML",
     nullptr, degraded_links},
    {"clocks.throttled", ok, "Heat, a power brake or a hardware slowdown holds the clocks down",
     "NVML", nullptr, throttled_clocks},
};

Finding stamped(Finding finding, const Rule& rule) {
  finding.id = rule.id;
  finding.exit = rule.exit;
  return finding;
}

Finding first_that_fits(const Evidence& evidence) {
  for (const Rule& rule : rule_table) {
    if (rule.explain == nullptr) continue;
    if (auto cause = rule.explain(evidence)) {
      cause->evidence.insert(cause->evidence.begin(), evidence.symptom());
      std::erase(cause->evidence, cause->message);
      return stamped(std::move(*cause), rule);
    }
  }
  return fail("cuda.error", "{}", evidence.symptom())
      .with_evidence("no known cause fits what this machine shows")
      .with_fix({}, "Gather the evidence for a bug report.", {"cudactl doctor --redact --json"})
      .with_exit(cuda_unusable);
}

}  // namespace

std::span<const Rule> rules() { return rule_table; }

Finding root_cause(const Evidence& evidence) {
  return first_that_fits(evidence).on_device(evidence.cuda.device);
}

Findings notice_all(const Evidence& evidence, std::span<const Finding> known) {
  Findings found;
  for (const Rule& rule : rule_table) {
    if (rule.notice == nullptr) continue;
    for (Finding& finding : rule.notice(evidence)) {
      const bool told = std::ranges::any_of(known, [&](const Finding& other) {
        return other.id == rule.id && (!finding.device || other.device == finding.device);
      });
      if (!told) found.push_back(stamped(std::move(finding), rule));
    }
  }
  std::ranges::stable_sort(found, std::greater{}, &Finding::status);
  return found;
}

ExitStatus exit_status_of(std::string_view id) {
  const auto* rule = std::ranges::find(rule_table, id, &Rule::id);
  return rule != std::end(rule_table) ? rule->exit : cuda_unusable;
}

}  // namespace cudactl::diagnosis
