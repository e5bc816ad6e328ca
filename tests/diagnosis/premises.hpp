#pragma once

#include <algorithm>

#include "diagnosis/snapshot.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

/// What each fix takes for granted, and the circumstances that a staged machine is put into to see
/// whether a fix is printed without it.
namespace cudactl::test::premise {

using host::Engine;

inline bool has_excerpt(const Snapshot& machine, std::string_view part) {
  return std::ranges::any_of(machine.excerpts, [&](const host::Excerpt& each) {
    return contains(each.file + ' ' + join(words(each.text), " "), part);
  });
}

inline bool any_gpu(const Snapshot& machine, auto holds) {
  return std::ranges::any_of(machine.inventory.gpus, holds);
}

inline host::ModuleInstall install_of(const Snapshot& machine) {
  return machine.module.install.value_or(host::ModuleInstall{});
}
inline host::NextBoot next_boot_of(const Snapshot& machine) {
  return install_of(machine).next_boot.value_or(host::NextBoot{});
}

inline bool lacks_headers(const Snapshot& machine) {
  const host::NextBoot next = next_boot_of(machine);
  return next.kernel == machine.module.kernel_release
             ? !next.headers
             : install_of(machine).headers != true || !next.headers;
}

/// The next boot loads another module than this one did, and not out of an old initramfs.
inline bool reboot_loads_another(const Snapshot& machine) {
  const host::NextBoot next = next_boot_of(machine);
  return next.module && (next.kernel != machine.module.kernel_release || next.changed != false);
}

inline bool uvm_is_loaded(const Snapshot& machine) {
  return contains(machine.module.loaded, "nvidia_uvm");
}
inline bool is_physical(const Snapshot& machine) { return !machine.platform.virtual_machine; }
inline bool sees_own_dev(const Snapshot& machine) {
  return !machine.platform.container &&
         (machine.platform.service.empty() || machine.platform.private_devices == false);
}

struct Premise {
  std::string_view advice;  ///< Words of a fix or of its commands.
  bool (*holds)(const Snapshot&);
};

inline constexpr Premise premises[]{
    {"Install the headers", lacks_headers},
    {"dkms autoinstall",
     [](auto& m) {
       return has_excerpt(m, "/var/lib/dkms") || contains(install_of(m).example_path, "dkms");
     }},
    {"akmods --force", [](auto& m) { return has_excerpt(m, "akmods"); }},
    {"install gcc-12", [](auto& m) { return !has_excerpt(m, "/usr/bin/gcc-12"); }},
    {"Reboot to load", reboot_loads_another},
    {"Reboot into", reboot_loads_another},
    {"sudo reboot", [](auto& m) { return next_boot_of(m).module.has_value(); }},
    {"initramfs holds the old one", [](auto& m) { return !reboot_loads_another(m); }},
    {"mokutil --import",
     [](auto& m) {
       return next_boot_of(m).module.value_or(host::ModuleFile{}).has_signature.value_or(true);
     }},
    {"echo 'blacklist nouveau'",
     [](auto& m) {
       return !has_excerpt(m, "blacklist nouveau") && install_of(m).built.value_or(true);
     }},
    {"driverctl unset", [](auto& m) { return has_excerpt(m, "driverctl"); }},
    {"sudo apt-get install l",
     [](auto& m) { return m.platform.is_like("debian") && !m.platform.container; }},
    {"sudo dnf",
     [](auto& m) { return m.platform.is_like("fedora") || m.platform.is_like("rhel"); }},
    {"Load nvidia_uvm", [](auto& m) { return !uvm_is_loaded(m); }},
    {"nvidia-modprobe -u",
     [](auto& m) {
       return !uvm_is_loaded(m) || sees_own_dev(m) ||
              m.device_files.at(1).major != m.device_files.at(1).kernel_major;
     }},
    {"Create them", sees_own_dev},
    {"uvm_disable_hmm=1' |", [](auto& m) { return !has_excerpt(m, "uvm_disable_hmm=1"); }},
    {"srun ", [](auto& m) { return m.platform.slurm_job || has_excerpt(m, "slurm"); }},
    {"unset CUDA_VISIBLE_DEVICES", [](auto& m) { return !m.platform.slurm_job; }},
    {"docker run", [](auto& m) { return m.platform.runs_in(Engine::docker); }},
    {"podman run", [](auto& m) { return m.platform.runs_in(Engine::podman); }},
    {"cdi generate",
     [](auto& m) { return m.platform.container && !m.platform.runs_in(Engine::lxc); }},
    {"systemctl edit", [](auto& m) { return m.platform.in_service(); }},
    {"usermod",
     [](auto& m) {
       return std::ranges::none_of(m.device_files, &host::DeviceFile::group_lists_user);
     }},
    {"Wait for",
     [](auto& m) {
       return any_gpu(m, [](const Gpu& gpu) {
         return !gpu.readings().processes.value || !gpu.state->processes.value->empty();
       });
     }},
    {"-mig 0", [](auto& m) { return !m.platform.container && !m.platform.slurm_job; }},
    {"--gpu-reset",
     [](auto& m) {
       return any_gpu(m, [](const Gpu& gpu) { return gpu.state && gpu.state->vgpu.value != true; });
     }},
    {"NVreg_EnableGpuFirmware=0.",
     [](auto& m) {
       return !any_gpu(m, [](const Gpu& gpu) { return gpu.pci && gpu.pci->device_id == 0x2330; });
     }},
    {"enable --now nvidia-fabricmanager",
     [](auto& m) {
       return m.nvswitches > 0 || (is_physical(m) && !m.platform.container) ||
              m.inventory.gpus.size() == 8;
     }},
    {"Install Fabric Manager of", [](auto& m) { return !has_excerpt(m, "nv-fabricmanager"); }},
    {"oot with iommu=pt", [](auto& m) { return !has_excerpt(m, "iommu=pt"); }},
    {"See whether root", [](auto& m) { return !m.process.is_root || m.platform.container; }},
    {"seating", is_physical},
    {"Above 4G", is_physical},
    {"with pci=realloc", [](auto& m) { return !has_excerpt(m, "pci=realloc"); }},
    {"package that has /lib/firmware",
     [](auto& m) { return !m.module.has_firmware.value_or(false); }},
};

struct Circumstance {
  std::string_view name;
  void (*apply)(Snapshot&);
};

/// In a container nothing is read of the host's files.
template <Engine engine>
void enter(Snapshot& machine) {
  machine.platform.container = host::Container{engine, "a test"};
  machine.platform.service.clear();
  machine.module.install.reset();
  std::erase_if(machine.excerpts, [](auto& each) { return each.topic != "cmdline"; });
}

inline constexpr Circumstance circumstances[]{
    {"as staged", [](Snapshot&) {}},
    {"in Docker", enter<Engine::docker>},
    {"in podman", enter<Engine::podman>},
    {"in a pod", enter<Engine::kubernetes>},
    {"in LXC", enter<Engine::lxc>},
    {"in Apptainer", enter<Engine::apptainer>},
    {"in a virtual machine", [](Snapshot& m) { m.platform.virtual_machine = true; }},
    {"in a Slurm job", [](Snapshot& m) { m.platform.slurm_job = true; }},
    {"in a service with PrivateDevices",
     [](Snapshot& m) {
       m.platform.service = "a.service";
       m.platform.private_devices = true;
     }},
    {"as root", [](Snapshot& m) { m.process.is_root = true; }},
    {"as a user", [](Snapshot& m) { m.process.is_root = false; }},
    {"on Fedora", [](Snapshot& m) { m.platform.distribution = {"fedora"}; }},
    {"on a vGPU",
     [](Snapshot& m) {
       for (Gpu& gpu : m.inventory.gpus) {
         if (gpu.state) gpu.state->vgpu.value = true;
       }
     }},
    {"after each setting was made",
     [](Snapshot& m) {
       m.excerpts.push_back({"modprobe", "/etc/modprobe.d/a.conf", "blacklist nouveau"});
       m.excerpts.push_back(
           {"modprobe", "/etc/modprobe.d/a.conf", "options nvidia_uvm uvm_disable_hmm=1"});
       m.excerpts.push_back({"cmdline", "/proc/cmdline", "pci=realloc"});
       m.excerpts.push_back({"cmdline", "/proc/cmdline", "iommu=pt"});
       m.module.has_firmware = true;
     }},
    {"after the headers were installed and a reboot",
     [](Snapshot& m) {
       if (!m.module.install || !m.module.install->next_boot) return;
       m.module.install->headers = m.module.install->next_boot->headers = true;
       m.module.install->next_boot->changed = false;
     }},
};

}  // namespace cudactl::test::premise
