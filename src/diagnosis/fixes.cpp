#include "diagnosis/fixes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "catalog/shared_fixes.hpp"
#include "diagnosis/installation.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::diagnosis {
namespace {

/// nvidia-smi resets only a GPU that NVML reaches, and no virtual one.
bool can_be_reset(const Gpu& gpu) {
  const nvml::GpuState& state = gpu.readings();
  const bool reached = gpu.is_reachable() ||
                       (state.unreachable && state.unreachable->status == nvml::reset_required);
  return reached && state.vgpu.value != true;
}

Finding for_host(Finding finding, std::string sentence, std::vector<std::string> commands = {}) {
  return std::move(finding).with_fix(Owner::host, std::move(sentence), std::move(commands));
}

/// A reset tends to hang where the firmware does.
bool is_cured_by_reset(const XidClass& xid, const Gpu& gpu) {
  return xid.action == XidAction::reset_gpu && xid.certain && xid.cause->id != "gsp.unresponsive" &&
         can_be_reset(gpu);
}

// Each of these narrows the catalogue's fix for one cause, which the finding already has.

Finding narrow_lost_gpu(Finding finding, const Evidence& evidence, const Gpu& /*gpu*/) {
  if (evidence.platform.virtual_machine) {
    return for_host(
        std::move(finding),
        "Stop the virtual machine and start it again, which in a cloud moves it to other "
        "hardware. Tell the provider or the host's administrator, who can power-cycle the GPU.");
  }
  if (!evidence.platform.laptop) return finding;
  const bool awake = evidence.find_excerpt("cmdline", "pcie_port_pm=off") != nullptr;
  return for_host(std::move(finding),
                  fmt::format("Power the laptop off and on. If it recurs, update the BIOS{}, and "
                              "check the cooling and the charger.",
                              awake ? "" : ", boot with pcie_port_pm=off"));
}

Finding narrow_gsp_timeout(Finding finding, const Evidence& evidence, const Gpu& gpu) {
  constexpr unsigned hopper = 0x23;  // The high byte of its PCI ids.
  const bool needs_gsp = drivers_for(gpu).flavour == Flavour::open ||
                         (gpu.pci && gpu.pci->device_id.value_or(0) >> 8 == hopper);
  std::string alternative;
  if (const auto* off = evidence.find_excerpt("modprobe", "NVreg_EnableGpuFirmware=0")) {
    finding.evidence.push_back(quote(*off));
    alternative = evidence.module.open
                      ? " NVreg_EnableGpuFirmware=0 is set, but the open module ignores it."
                      : " NVreg_EnableGpuFirmware=0 is set, but counts only after a new initramfs "
                        "and a reboot.";
  } else if (!needs_gsp) {
    alternative = fmt::format(
        " Or do without that firmware: {}set the module option NVreg_EnableGpuFirmware=0.",
        evidence.module.open ? "install the proprietary module, and " : "");
  }
  return for_host(std::move(finding),
                  fix::of<"Power-cycle the machine, since a reset tends to hang too.",
                          fix::update_for_firmware> +
                      alternative);
}

Finding narrow_missing_firmware(Finding finding, const Evidence& evidence, const Gpu& /*gpu*/) {
  if (evidence.platform.container || !evidence.module.version) return finding;
  const std::string directory = "/lib/firmware/nvidia/" + *evidence.module.version;
  if (evidence.module.has_firmware != true) {
    return for_host(std::move(finding),
                    fmt::format("Install the package that has {}, and reboot.", directory));
  }
  return for_host(std::move(finding),
                  fmt::format("The firmware is in {}, so the module was loaded from an initramfs "
                              "that lacks it. Rebuild that, and reboot.",
                              directory),
                  {initramfs_command(evidence.platform)});
}

Finding narrow_unassigned_bar(Finding finding, const Evidence& evidence, const Gpu& /*gpu*/) {
  if (evidence.platform.virtual_machine) {
    return for_host(
        std::move(finding),
        "Give the virtual machine UEFI and a 64-bit MMIO window larger than all its GPUs' BARs.");
  }
  const host::Excerpt* set = evidence.find_excerpt("cmdline", "realloc");
  return for_host(std::move(finding),
                  fmt::format("Turn on Above 4G Decoding and turn off CSM in the BIOS, or boot {}.",
                              set != nullptr ? "without " + set->text : "with pci=realloc"));
}

Finding narrow_missing_interrupt(Finding finding, const Evidence& evidence, const Gpu& /*gpu*/) {
  for (const char* option : {"nomsi", "noapic", "acpi=off"}) {
    if (const auto* set = evidence.find_excerpt("cmdline", option)) {
      return with_setting_removed(std::move(finding), evidence, *set);
    }
  }
  return for_host(std::move(finding), evidence.platform.virtual_machine
                                          ? "Have the hypervisor allow MSI for the GPU."
                                          : "Update the BIOS, and try the card in another slot.");
}

Finding narrow_offline_memory(Finding finding, const Evidence& evidence, const Gpu& /*gpu*/) {
  if (evidence.find_excerpt("cmdline", "memhp_default_state=online_movable") == nullptr)
    return finding;
  return for_host(std::move(finding),
                  "The kernel's command line is right, so remove the udev rule that brings memory "
                  "online in another way, and reboot.",
                  {"grep -rs 'SUBSYSTEM.*\"memory\"' /etc/udev/rules.d /usr/lib/udev/rules.d"});
}

Finding narrow_excluded_gpu(Finding finding, const Evidence& evidence, const Gpu& /*gpu*/) {
  const host::Excerpt* set = evidence.find_setting("NVreg_ExcludedGpus");
  return set != nullptr ? with_setting_removed(std::move(finding), evidence, *set) : finding;
}

Finding narrow_rejected_signature(Finding finding, const Evidence& evidence, const Gpu& /*gpu*/) {
  return with_signing(std::move(finding), evidence);
}

Finding narrow_wrong_flavour(Finding finding, const Evidence& evidence, const Gpu& gpu) {
  const bool open = finding.reason == "module.open-required";
  DriverRange range = drivers_for(gpu);
  range.flavour = open ? Flavour::open : Flavour::proprietary;
  const host::ModuleFile* next = next_module(evidence);
  if (next != nullptr && next->open == open)
    return with_next_module_loaded(std::move(finding), evidence);
  return with_driver_install(
      std::move(finding), evidence,
      open ? "Install the open kernel module in its place, and reboot."
           : "Install the proprietary module, of driver 580 at most, and reboot.",
      range);
}

Finding narrow_wrong_branch(Finding finding, const Evidence& evidence, const Gpu& gpu) {
  const DriverRange range = drivers_for(gpu);
  if (range.flavour == Flavour::any && evidence.platform.virtual_machine) {
    return for_host(std::move(finding),
                    "The GPU is most likely a virtual one. Install the vGPU (GRID) guest driver "
                    "that the provider names.");
  }
  if (range.flavour == Flavour::any) return finding;
  const host::ModuleFile* next = next_module(evidence);
  const auto on_disk = Version::from_text(next != nullptr ? next->version : "");
  if (on_disk && range.has_branch(on_disk->major) && range.has_flavour(next->open == true)) {
    return with_next_module_loaded(std::move(finding), evidence);
  }
  return with_driver_install(
      std::move(finding), evidence,
      range.flavour == Flavour::open
          ? fmt::format("Install driver {} or newer, with the open kernel module.", range.oldest)
          : fmt::format("Install the legacy driver {}{}, with the proprietary module, and keep "
                        "updates from replacing it.",
                        range.newest,
                        range.newest < 525 ? " or older, which runs CUDA 11 at most" : ""),
      range);
}

struct NarrowerFix {
  std::string_view cause_id;
  Finding (*narrow)(Finding, const Evidence&, const Gpu&);
};

constexpr NarrowerFix narrower_fixes[]{
    {.cause_id = "hardware.lost", .narrow = narrow_lost_gpu},
    {.cause_id = "gsp.unresponsive", .narrow = narrow_gsp_timeout},
    {.cause_id = "gsp.firmware-missing", .narrow = narrow_missing_firmware},
    {.cause_id = "platform.bar-unassigned", .narrow = narrow_unassigned_bar},
    {.cause_id = "platform.no-interrupt", .narrow = narrow_missing_interrupt},
    {.cause_id = "platform.memory-offline", .narrow = narrow_offline_memory},
    {.cause_id = "module.gpu-excluded", .narrow = narrow_excluded_gpu},
    {.cause_id = "module.signature-rejected", .narrow = narrow_rejected_signature},
    {.cause_id = "module.open-required", .narrow = narrow_wrong_flavour},
    {.cause_id = "module.open-unsupported", .narrow = narrow_wrong_flavour},
    {.cause_id = "module.legacy-gpu", .narrow = narrow_wrong_branch},
    {.cause_id = "module.unsupported-gpu", .narrow = narrow_wrong_branch},
};

std::string identity_for_vendor(const Gpu& gpu) {
  const nvml::GpuState& state = gpu.readings();
  // The module still knows the VBIOS of a GPU that NVML has lost.
  const std::string vbios =
      state.vbios_version.value.value_or(gpu.module ? gpu.module->vbios_version : "");
  return fmt::format(
      "for the vendor: {}serial {}, UUID {}, VBIOS {}; add the output of nvidia-bug-report.sh",
      gpu.name.empty() ? "" : gpu.name + ", ", state.serial.value.value_or("unreadable"),
      gpu.id.uuid.empty() ? "unreadable" : gpu.id.uuid, vbios.empty() ? "unreadable" : vbios);
}

std::string counters_for_vendor(const nvml::GpuState& state) {
  std::vector<std::string> counters;
  const auto add = [&](const char* what, const auto& uncorrectable, const auto& corrected) {
    if (!uncorrectable) return;
    counters.push_back(fmt::format("{} {}/{}", what, *uncorrectable, Value(corrected).text()));
  };
  add("volatile ECC errors", state.ecc_uncorrected.value, state.ecc_corrected.value);
  add("aggregate ECC errors", state.ecc_lifetime_uncorrected.value,
      state.ecc_lifetime_corrected.value);
  add("remapped rows", state.remapped_rows.map(&nvml::RemappedRows::uncorrectable).value,
      state.remapped_rows.map(&nvml::RemappedRows::correctable).value);
  return counters.empty() ? "" : "its counters, uncorrectable/correctable: " + join(counters, ", ");
}

}  // namespace

std::string smi_command(const Gpu& gpu, std::string_view options) {
  const std::string& name = gpu.id.pci_bus_id.empty() ? gpu.id.uuid : gpu.id.pci_bus_id;
  return fmt::format("sudo nvidia-smi -i {} {}", name.empty() ? "PCI_ADDRESS" : shell_quote(name),
                     options);
}

Finding with_reset(Finding finding, const Gpu& gpu, std::string_view if_it_recurs) {
  if (!can_be_reset(gpu)) {
    return for_host(std::move(finding), fmt::format("{} {}", fix::drain_and_reboot, if_it_recurs));
  }
  return for_host(std::move(finding), fmt::format("{} {}", fix::drain_and_reset, if_it_recurs),
                  {smi_command(gpu, "--gpu-reset")});
}

std::string throttling_fix(const nvml::ClockReasons& reasons) {
  using enum nvml::ClockReason;
  const bool heat = contains(reasons, hardware_thermal) || contains(reasons, software_thermal);
  if (heat == contains(reasons, power_brake))
    return std::string{catalog::cause("clocks.throttled").fix};
  return heat ? "Check the cooling: the fans, the airflow and the heat sink."
              : "The machine itself applies the power brake. Check the power supplies and their "
                "cables, and the BMC's event log and power cap.";
}

Finding with_fix_for(Finding finding, const Evidence& evidence, const catalog::Cause& cause,
                     const Gpu& gpu) {
  finding = std::move(finding).because(cause).with_catalogue_fix(Owner::host);
  const auto* row = std::ranges::find(narrower_fixes, cause.id, &NarrowerFix::cause_id);
  return row != std::end(narrower_fixes) ? row->narrow(std::move(finding), evidence, gpu) : finding;
}

Finding with_fix_for(Finding finding, const Evidence& evidence, const XidClass& xid,
                     const Gpu& gpu) {
  finding = with_fix_for(std::move(finding), evidence, *xid.cause, gpu);
  if (xid.has_own_fix()) finding.fix = xid.next_step;
  if (is_cured_by_reset(xid, gpu)) finding.commands = {smi_command(gpu, "--gpu-reset")};
  return finding;
}

Finding with_xid(Finding finding, const host::XidMessage& xid, const Gpu& gpu) {
  const XidClass what = classify(xid);
  finding = for_host(std::move(finding), std::string{what.next_step}).because(*what.cause);
  if (xid.nvswitch) return finding;
  finding.xid = xid.number;
  if (is_cured_by_reset(what, gpu)) finding.commands = {smi_command(gpu, "--gpu-reset")};
  return finding;
}

std::vector<std::string> run_command(const host::Platform& platform, std::string_view options) {
  const bool podman = platform.runs_in(host::Engine::podman);
  if (!podman && !platform.runs_in(host::Engine::docker) && !platform.runs_in(host::Engine::other))
    return {};
  return {fmt::format("{} run {} IMAGE", podman ? "podman" : "docker", options)};
}

Finding with_gpus_for_container(Finding finding, const Evidence& evidence) {
  const host::Platform& platform = evidence.platform;
  const auto job = [&](const std::string& sentence, std::vector<std::string> commands = {}) {
    return std::move(finding).with_fix(Owner::job, sentence, std::move(commands));
  };
  switch (platform.container.value().engine) {
    case host::Engine::kubernetes:
      return job(
          "Give the pod a limit of nvidia.com/gpu, and 'runtimeClassName: nvidia' unless "
          "that is the node's default runtime.");
    case host::Engine::podman:
      return job("Start the container with GPUs, after 'nvidia-ctk cdi generate' on the host.",
                 run_command(platform, "--device nvidia.com/gpu=all"));
    case host::Engine::apptainer:
      return job("Start the container with the host's driver.",
                 {"apptainer exec --nv IMAGE COMMAND"});
    case host::Engine::enroot:
      return job("Set these in the container's environment, so that enroot brings the driver in.",
                 {"export NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility"});
    case host::Engine::lxc:
      return job(
          "Pass the /dev/nvidia* files to the container in its configuration (lxc.mount.entry, or "
          "devN in Proxmox). It needs the libraries of the host's driver version too; LXD and "
          "Incus do both with a gpu device and nvidia.runtime.");
    default:
      return job(
          "Start the container with GPUs, which brings the host's driver in. That takes the "
          "NVIDIA Container Toolkit on the host.",
          run_command(platform, platform.tegra ? "--runtime=nvidia" : "--gpus all"));
  }
}

Finding with_service_change(Finding finding, const host::Platform& platform,
                            std::string_view change) {
  const bool of_user = contains(platform.cgroup, "/user@");
  return std::move(finding).with_fix(
      Owner::job, fmt::format("In the systemd service, {}.", change),
      {fmt::format("{} edit {}", of_user ? "systemctl --user" : "sudo systemctl",
                   platform.service.empty() ? "SERVICE" : shell_quote(platform.service))});
}

Finding with_raise(Finding finding, const host::Platform& platform, const host::Limit& limit,
                   char flag, const char* name, std::optional<std::uint64_t> wanted) {
  if (!limit.hard || (wanted && limit.hard >= wanted)) {
    return std::move(finding).with_fix(
        Owner::job, "Raise the limit.",
        {fmt::format("ulimit -{} {}", flag, wanted ? std::to_string(*wanted) : "unlimited")});
  }
  const char* where = "where it is set: a script's own ulimit, or /etc/security/limits.conf";
  if (!platform.service.empty()) where = "in the service's Limit settings";
  if (!run_command(platform, "").empty()) where = "with the container's --ulimit";
  if (platform.runs_in(host::Engine::kubernetes))
    where = "in the settings of the node's container runtime";
  if (platform.slurm_job) where = "in Slurm's configuration, or in the shell that submits the job";
  return std::move(finding).with_fix(
      Owner::job,
      fmt::format("It is the hard limit, which 'ulimit -{}' cannot pass. Raise '{}' {}.", flag,
                  name, where));
}

Finding fitted_to(const host::Platform& platform, Finding finding) {
  const bool needs_hands =
      (finding.status == Status::fail && finding.exit == ExitStatus::hardware_fault) ||
      is_one_of(finding.id, {"pcie.degraded", "clocks.throttled"});
  if (platform.virtual_machine && needs_hands && finding.reason != "hardware.lost") {
    finding.fix += " This is a virtual machine, so any work on the hardware is for its provider.";
  }
  if (!platform.container) {
    if (finding.owner == Owner::image) finding.owner = Owner::host;
  } else if (finding.owner == Owner::host && !finding.commands.empty()) {
    finding.commands.insert(finding.commands.begin(), "# On the host, outside the container:");
  } else if (finding.owner == Owner::image) {
    for (std::string& command : finding.commands) {
      if (command.starts_with("sudo ")) command.erase(0, 5);
    }
  }
  return finding;
}

bool may_need_vendor(const Finding& finding) {
  const bool faulty = finding.status == Status::fail && finding.exit == ExitStatus::hardware_fault;
  return finding.gpu != GpuId{} && (faulty || finding.id == "memory.ecc");
}

void add_vendor_details(Findings& findings, const Inventory& inventory) {
  std::vector<std::string> described;
  for (Finding& finding : findings) {
    if (!may_need_vendor(finding)) continue;
    GpuId id = finding.gpu;
    for (const Gpu& each : inventory.gpus) {
      if (id.ordinal && id.pci_bus_id.empty() && each.id.ordinal == id.ordinal) id = each.id;
    }
    const Gpu* known = inventory.physical_of(id);
    const Gpu gpu = known != nullptr ? *known : Gpu{.id = id};
    if (contains(described, gpu.id.label())) continue;
    described.push_back(gpu.id.label());
    finding = std::move(finding)
                  .with_evidence(identity_for_vendor(gpu))
                  .with_evidence(counters_for_vendor(gpu.readings()));
  }
}

}  // namespace cudactl::diagnosis
