#pragma once

/// The part of nvml.h that is used, because some toolkit installs lack that header.
/// tests/host/nvml_abi_test.cpp holds it against the real one.
namespace cudactl::host::nvml {

using Status = int;
using Handle = struct OpaqueDevice*;

inline constexpr Status success = 0;
inline constexpr Status not_supported = 3;
inline constexpr Status not_found = 6;
inline constexpr Status insufficient_size = 7;
inline constexpr Status driver_not_loaded = 9;
inline constexpr Status library_not_found = 12;
inline constexpr Status function_not_found = 13;
inline constexpr Status gpu_is_lost = 15;
inline constexpr Status version_mismatch = 18;
inline constexpr Status unknown = 999;

inline constexpr int clock_sm = 1;
inline constexpr int clock_memory = 2;
inline constexpr int temperature_gpu = 0;
inline constexpr int ecc_corrected = 0;
inline constexpr int ecc_uncorrected = 1;
inline constexpr int ecc_volatile = 0;
inline constexpr int ecc_lifetime = 1;
inline constexpr unsigned long long value_not_available = ~0ULL;

struct PciInfo {
  char legacy_bus_id[16];
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  char bus_id[32];
};

/// Version 2, whose `used` leaves out what the driver reserves, as nvidia-smi's does.
struct Memory {
  unsigned version = sizeof(Memory) | 2U << 24;
  unsigned long long total = 0;
  unsigned long long reserved = 0;
  unsigned long long free = 0;
  unsigned long long used = 0;
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct Process {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct FabricInfo {
  unsigned char cluster_uuid[16];
  Status status;
  unsigned clique;
  unsigned char state;
};

struct ClockReason {
  unsigned long long bit;
  const char* name;
};

inline constexpr ClockReason clock_reasons[]{
    {0x1, "idle"},
    {0x2, "applicationClocks"},
    {0x4, "powerCap"},
    {0x8, "hardwareSlowdown"},
    {0x10, "syncBoost"},
    {0x20, "softwareThermal"},
    {0x40, "hardwareThermal"},
    {0x80, "powerBrake"},
    {0x100, "displayClocks"},
};

}  // namespace cudactl::host::nvml
