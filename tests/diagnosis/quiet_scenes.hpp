#pragma once

#include "diagnosis/scene.hpp"

namespace cudactl::test::scenes {

inline Staging small_shm() {
  return file("/proc/mounts", "shm /dev/shm tmpfs rw,size=65536k 0 0\n");
}
inline Staging translating_iommu() { return file(first_gpu + "/iommu_group/type", "DMA-FQ\n"); }

inline const std::string rdma_port = "/sys/class/infiniband/mlx5_0/ports/1";
inline Staging port_in(const std::string& state) {
  return all_of({file(rdma_port + "/state", state), file(rdma_port + "/phys_state", "5: LinkUp"),
                 file(rdma_port + "/link_layer", "InfiniBand"),
                 file(rdma_port + "/rate", "400 Gb/sec")});
}
/// The counter reads as the id of the process that reads it, so it differs between two samples.
inline Staging flapping() {
  return
      [](Rig& rig) { rig.link("root" + rdma_port + "/counters/link_downed", "/proc/self/stat"); };
}

/// What only slows or misleads.
inline std::vector<Scene> warnings() {
  return {
      {"pcie.degraded", "nvml.utilization=99 nvml.lanes=4", {}, "x4"},
      {"clocks.throttled", "nvml.utilization=99 nvml.reasons=0x80", {}, "powerBrake"},
      {"pcie.degraded", "nvml.replays=90000", file("/proc/uptime", "3600.00 1"), "90000 replays"},
      {"clocks.throttled", "nvml.memory-temperature=99", {}, "99 C"},
      {"clocks.throttled", "nvml.hardware-thermal-ns=30000000000", {}, "30 s"},
      {"memory.ecc", "nvml.uncorrected=1", {}, "contained"},
      {"gpu.recovery", "nvml.recovery-action=3", {}, "P2P"},
      {"gpu.xid", "", logged({xid(62, "32344000 0000b670")}), "asks for no recovery"},
      {"nvlink.fault", "nvml.nvlinks=4 nvml.nvlink-recoveries=7", {}, "recover 7 times"},
      {"nvlink.fault",
       "nvml.nvlinks=2 nvml.field-error.162=3 nvml.field.215=3",
       {},
       "recover 6 times"},
      {"nvlink.fault", "gpus=8 nvml.nvlinks=12 nvml.nvlinks-down@4=12", {}, "12 of the 12"},
      {"gpu.xid", "", logged({xid(45, "channel 0x00000008 caused by previous Xid 62")}),
       "follows Xid 62"},
      {"gpu.xid", "", logged({xid(250, "new")}), "does not know"},
      {"vgpu.unlicensed", "nvml.vgpu=1 nvml.licensed=0", {}, "slows down"},
      {"health.unreadable", "fail=nvmlDeviceGetTotalEccErrors:999", {}, "ECC counters"},
      {"health.unreadable", "fail=nvmlDeviceGetRemappedRows:4", {}, "row remaps"},
      {"health.unreadable", "fail=nvmlInit_v2:999", {}, "any GPU"},
      {"health.unreadable", "", without({"lib/libnvidia-ml.so.1"}), "Install"},
      {"health.unreadable", "", all_of({without({"lib/libnvidia-ml.so.1"}), file("/.dockerenv")}),
       "compute,utility"},
      {"gpu.not-started", "", unbound_twin(), "drivers/nvidia/bind"},
      {"hardware.lost", "",
       all_of({logged({xid(79, "GPU has fallen off the bus.", "8b")}), file("/.dockerenv")}),
       "0000:8b:00.0"},
      {"hardware.lost", "",
       file("/dev/kmsg", "4,1,1,-;" + xid(79, "GPU has fallen off the bus.", "8b") +
                             "\n4,2,900000000,-;NVRM: loading NVIDIA UNIX Open Kernel Module\n"),
       "0000:8b:00.0"},
      {"limit.shared-memory", "gpus=2", all_of({small_shm(), file("/.dockerenv")}), "--shm-size"},
      {"limit.locked-memory", "gpus=2", file("/dev/infiniband/uverbs0"), "ulimit -l",
       "ulimit -S -l 64;"},
      {"p2p.obstructed", "gpus=2", translating_iommu(), "iommu=pt"},
      {"fabric.imex", "gpus=2 nvml.fabric=3 nvml.cluster=7", {}, "nvidia-imex"},
      {"rdma.port", "", port_in("2: INIT"), "subnet manager"},
      {"rdma.errors", "", all_of({port_in("4: ACTIVE"), flapping()}), "link_downed"},
      {"rdma.unusable", "", all_of({port_in("4: ACTIVE"), with("SLURM_NNODES", "2")}), "ib_uverbs"},
      {"jit.cache", "", with("CUDA_CACHE_DISABLE", "1"), "unset CUDA_CACHE_DISABLE"},
      {"jit.cache", "", with("CUDA_CACHE_PATH", "/dev/null/cache"), "unwritable"},
      {"env.debug", "", with("CUDA_LAUNCH_BLOCKING", "1"), "unset CUDA_LAUNCH_BLOCKING"},
      {"env.skip-abort", "", with("CUDA_COREDUMP_GENERATION_FLAGS", "skip_abort"),
       "unset CUDA_COREDUMP"},
      {"env.device-order", "machine=mixed", {}, "Tesla T4"},
      {"env.visible-devices", "machine=eight", with("CUDA_VISIBLE_DEVICES", "0;1"),
       "export CUDA_VISIBLE_DEVICES=0,1"},
      {"env.visible-devices", "machine=eight", with("CUDA_VISIBLE_DEVICES", "1-3"), "=1,2,3"},
      {"driver.stub", "", in_front("stubs", "libcuda.so", built("stub.so")), "libcuda.so"},
  };
}

/// Healthy machines that look as if they might fail.
inline std::vector<Scene> false_alarms() {
  const Staging unusual_host =
      without({"root/dev", "root/proc", "root/sys", "lib/libnvidia-ml.so.1"});
  const Staging second_gpu_on_pci = all_of(
      {file("/sys/bus/pci/devices/0000:2b:00.0/vendor", "0x10de"),
       file("/sys/bus/pci/devices/0000:2b:00.0/class", "0x030200"),
       file("/proc/driver/nvidia/gpus/0000:2b:00.0/information", "Device Minor: 1\n"),
       [](Rig& rig) { rig.link("root/sys/bus/pci/devices/0000:2b:00.0/driver", "../nvidia"); }});
  return {
      {"an idle link", "nvml.generation=1 nvml.lanes=8"},
      {"idle clocks", "nvml.clock=345 nvml.reasons=1"},
      {"a power cap under load", "nvml.utilization=100 nvml.clock=1500 nvml.reasons=4"},
      {"corrected and old errors", "nvml.corrected=90 nvml.lifetime-uncorrected=3 nvml.remapped=3"},
      {"GPUs without links to each other", "machine=mixed",
       with("CUDA_DEVICE_ORDER", "PCI_BUS_ID")},
      {"a newer compat library", "",
       in_front("compat", "libcuda.so.590.44.01", built("libcuda.so.580.178.04"))},
      {"GPUs hidden on purpose", "machine=eight nvml.uncorrected@0=1",
       with("CUDA_VISIBLE_DEVICES", "2,3,-1")},
      {"a program's own bug", "",
       logged({xid(31, "Ch 00000008, MMU Fault"), xid(13, "Graphics Exception")})},
      {"harmless words of the driver", "",
       logged({"NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.178.04",
               "NVRM: GPU at PCI:0000:1b:00: GPU-a0b2c3d4"})},
      {"a warning's stack trace", "", logged({"RIP: 0010:nv_drm_flush+0x1c/0x40 [nvidia]"})},
      {"a display card of another model", "",
       all_of({unbound_twin(), file(twin_gpu + "/device", "0x1fb0")})},
      {"a virtual function", "gpus=2",
       all_of({unbound_twin(), file(twin_gpu + "/config", "\xff\xff\xff\xff"),
               [](Rig& rig) { rig.link("root" + twin_gpu + "/physfn", "../0000:1b:00.0"); }})},
      {"an unreadable log", "", refusing("/dev/kmsg", EPERM)},
      {"another GPU's Xid", "gpus=2",
       all_of({logged({xid(95, "Uncontained", "2b")}), with("CUDA_VISIBLE_DEVICES", "0")})},
      {"a card without its bridge", "nvml.nvlinks=12 nvml.nvlinks-down=12"},
      {"two bridged pairs and a fifth card", "gpus=5 nvml.nvlinks=12 nvml.nvlinks-down@4=12"},
      {"a sound fabric", "gpus=2 nvml.fabric=3 nvml.nvlinks=18"},
      {"a few replays", "nvml.replays=200", file("/proc/uptime", "60.00 1")},
      {"time under the power cap", "nvml.power-capped-ns=900000000000"},
      {"a licensed vGPU", "nvml.vgpu=1"},
      {"a ready confidential GPU", "nvml.confidential=1 nvml.confidential-ready=1"},
      {"a reading that needs root", "fail=nvmlDeviceGetSramEccErrorStatus:4"},
      {"an old driver", "fail=nvmlDeviceGetFieldValues:3"},
      {"a small /dev/shm for one GPU", "", small_shm()},
      {"an IOMMU in a virtual machine", "gpus=2",
       all_of({translating_iommu(), file("/proc/cpuinfo", "flags : sse hypervisor\n")})},
      {"a switch that the driver reads as off", "",
       all_of({with("CUDA_LAUNCH_BLOCKING", "true"), with("CUDA_CACHE_DISABLE", "2")})},
      {"one connection", "", with("CUDA_DEVICE_MAX_CONNECTIONS", "1")},
      {"WSL", "", all_of({unusual_host, file("/dev/dxg")})},
      {"Jetson", "attribute.18=1", all_of({unusual_host, file("/etc/nv_tegra_release")})},
      {"a container with one of two GPUs", "", all_of({second_gpu_on_pci, file("/.dockerenv")})},
      {"a job with one of two GPUs", "",
       all_of({second_gpu_on_pci, file("/dev/nvidia1"), refusing("/dev/nvidia1", EPERM)})},
  };
}

}  // namespace cudactl::test::scenes
