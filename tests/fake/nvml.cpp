// The fake libnvidia-ml.so.1. Each reading has a healthy default and a setting, nvml.NAME=N.

#include <algorithm>
#include <cstdio>

#include "host/nvml_abi.hpp"
#include "machine.hpp"

namespace {

using namespace cudactl::host::nvml;
using fake::Gpu;
using fake::machine;

constexpr unsigned long long reserved_memory = 503316480;

template <typename T = unsigned>
T reading(const Gpu* gpu, const std::string& name, std::int64_t healthy) {
  return static_cast<T>(machine().number("nvml." + name, healthy, gpu));
}

Status answer(const char* call, const Gpu* gpu, auto respond) {
  if (const auto code = machine().fault(call, gpu)) return *code;
  if (gpu != nullptr && machine().is_set("lost", "1", gpu)) return gpu_is_lost;
  if (machine().is_set("trace", "nvml")) fake::note(call);
  respond();
  return success;
}

void copy_text(const std::string& text, char* buffer, unsigned size) {
  std::snprintf(buffer, size, "%s", text.c_str());
}

Status list_one(const Gpu* gpu, const char* call, const char* name, unsigned* count,
                Process* list) {
  return answer(call, gpu, [&] {
    const unsigned pid = reading(gpu, name, 0);
    *count = pid != 0 ? 1 : 0;
    if (pid != 0) *list = {pid, reading<unsigned long long>(gpu, "used", 0)};
  });
}

}  // namespace

#define EXPORT extern "C" [[gnu::visibility("default")]]
// NOLINTBEGIN(bugprone-macro-parentheses)
#define QUERY(name, parameters, ...)                 \
  EXPORT Status name parameters {                    \
    return answer(#name, gpu, [&] { __VA_ARGS__; }); \
  }
#define NUMBER(name, setting, healthy) \
  QUERY(name, (const Gpu* gpu, unsigned* value), *value = reading(gpu, setting, healthy))
#define TEXT(name, text) \
  QUERY(name, (const Gpu* gpu, char* buffer, unsigned size), copy_text(text, buffer, size))
// NOLINTEND(bugprone-macro-parentheses)

EXPORT Status nvmlInit_v2() {
  return answer("nvmlInit_v2", nullptr, [] { fake::note("nvmlInit"); });
}

EXPORT const char* nvmlErrorString(Status status) {
  switch (status) {
    case driver_not_loaded: return "Driver Not Loaded";
    case gpu_is_lost: return "GPU is lost";
    case version_mismatch: return "Driver/library version mismatch";
    default: return "Unknown Error";
  }
}

EXPORT Status nvmlSystemGetDriverVersion(char* buffer, unsigned size) {
  copy_text(machine().driver_version, buffer, size);
  return success;
}

EXPORT Status nvmlSystemGetCudaDriverVersion(int* version) {
  *version = machine().cuda_version;
  return success;
}

EXPORT Status nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(machine().gpus.size());
  return success;
}

EXPORT Status nvmlDeviceGetHandleByIndex_v2(unsigned index, const Gpu** handle) {
  const Gpu* gpu = &machine().gpus.at(index);
  return answer("nvmlDeviceGetHandleByIndex_v2", gpu, [&] { *handle = gpu; });
}

EXPORT Status nvmlDeviceGetMigDeviceHandleByIndex(const Gpu* gpu, unsigned slot,
                                                  const Gpu** handle) {
  if (slot >= gpu->instances.size()) return not_found;
  *handle = &gpu->instances[slot];
  return success;
}

EXPORT Status nvmlDeviceGetComputeRunningProcesses_v3(const Gpu* gpu, unsigned* count,
                                                      Process* list) {
  return list_one(gpu, "nvmlDeviceGetComputeRunningProcesses_v3", "pid", count, list);
}

EXPORT Status nvmlDeviceGetGraphicsRunningProcesses_v3(const Gpu* gpu, unsigned* count,
                                                       Process* list) {
  return list_one(gpu, "nvmlDeviceGetGraphicsRunningProcesses_v3", "graphics-pid", count, list);
}

// clang-format off
TEXT(nvmlDeviceGetName, gpu->name)
TEXT(nvmlDeviceGetUUID, gpu->uuid)
TEXT(nvmlDeviceGetSerial, "165092400000" + std::to_string(gpu->index))
TEXT(nvmlDeviceGetVbiosVersion, "96.00.DA.00." + std::to_string(reading(gpu, "vbios", 12)))
NUMBER(nvmlDeviceGetMinorNumber, "minor", gpu->index)
NUMBER(nvmlDeviceGetPowerUsage, "milliwatts", 70250)
NUMBER(nvmlDeviceGetEnforcedPowerLimit, "limit-milliwatts", 700000)
NUMBER(nvmlDeviceGetPerformanceState, "performance", 0)
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, "generation", 5)
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, "max-generation", 5)
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, "lanes", 16)
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, "max-lanes", 16)
NUMBER(nvmlDeviceGetPersistenceMode, "persistence", 1)
NUMBER(nvmlDeviceGetComputeMode, "compute-mode", gpu->attributes.at(20))
NUMBER(nvmlDeviceGetRetiredPagesPendingStatus, "retirement-pending", 0)
NUMBER(nvmlDeviceGetMaxMigDeviceCount, "mig-slots", 7)
QUERY(nvmlDeviceGetPciInfo_v3, (const Gpu* gpu, PciInfo* pci),
      std::string id = "0000" + gpu->pci_bus_id;
      std::ranges::replace(id, 'b', 'B');
      copy_text(id, pci->bus_id, sizeof pci->bus_id))
QUERY(nvmlDeviceGetCudaComputeCapability, (const Gpu* gpu, int* major, int* minor),
      *major = gpu->attributes.at(75);
      *minor = gpu->attributes.at(76))
QUERY(nvmlDeviceGetMemoryInfo_v2, (const Gpu* gpu, Memory* memory),
      const auto used = reading<unsigned long long>(gpu, "used", 0);
      *memory = {memory->version, gpu->memory + reserved_memory, reserved_memory, gpu->memory - used, used})
QUERY(nvmlDeviceGetUtilizationRates, (const Gpu* gpu, Utilization* rates),
      *rates = {reading(gpu, "utilization", 0), 0})
QUERY(nvmlDeviceGetTemperature, (const Gpu* gpu, int /*sensor*/, unsigned* celsius),
      *celsius = reading(gpu, "temperature", 34))
QUERY(nvmlDeviceGetClockInfo, (const Gpu* gpu, int clock, unsigned* megahertz),
      *megahertz = clock == clock_sm ? reading(gpu, "clock", 1980) : 2619)
QUERY(nvmlDeviceGetMaxClockInfo, (const Gpu* gpu, int clock, unsigned* megahertz),
      *megahertz = clock == clock_sm ? 1980 : 2619)
QUERY(nvmlDeviceGetCurrentClocksThrottleReasons, (const Gpu* gpu, unsigned long long* bits),
      *bits = reading(gpu, "reasons", 0))
QUERY(nvmlDeviceGetEccMode, (const Gpu* gpu, unsigned* current, unsigned* pending),
      *current = *pending = reading(gpu, "ecc", 1))
QUERY(nvmlDeviceGetMigMode, (const Gpu* gpu, unsigned* current, unsigned* pending),
      *current = *pending = gpu->mig ? 1 : 0)
QUERY(nvmlDeviceGetTotalEccErrors, (const Gpu* gpu, int kind, int period, unsigned long long* count),
      const std::string name = kind == ecc_corrected ? "corrected" : "uncorrected";
      *count = reading(gpu, period == ecc_lifetime ? "lifetime-" + name : name, 0))
QUERY(nvmlDeviceGetRemappedRows,
      (const Gpu* gpu, unsigned* correctable, unsigned* uncorrectable, unsigned* pending, unsigned* failed),
      *correctable = 0;
      *uncorrectable = reading(gpu, "remapped", 0);
      *pending = reading(gpu, "remap-pending", 0);
      *failed = reading(gpu, "remap-failed", 0))
QUERY(nvmlDeviceGetGpuFabricInfo, (const Gpu* gpu, FabricInfo* fabric),
      *fabric = {.state = reading<unsigned char>(gpu, "fabric", 0)})
// clang-format on
