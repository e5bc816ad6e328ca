#include "host/board.hpp"
#include "host/state_reader.hpp"

namespace cudactl::host {
namespace {

using Remap = StateReader::Remap;

constexpr StateField fields[]{
    {"nvidiaSmiIndex", "number", "The GPU's number in nvidia-smi",
     [](StateReader& gpu) -> Value { return gpu.index(); }},
    {"minorNumber", "number", "The N of /dev/nvidiaN",
     [](StateReader& gpu) -> Value { return gpu.get("nvmlDeviceGetMinorNumber"); }},
    {"serial", "text", "Board serial number",
     [](StateReader& gpu) -> Value { return gpu.text("nvmlDeviceGetSerial"); }},
    {"vbiosVersion", "text", "Video BIOS version",
     [](StateReader& gpu) -> Value { return gpu.text("nvmlDeviceGetVbiosVersion"); }},
    {"memoryTotalBytes", "bytes", "Installed memory",
     [](StateReader& gpu) -> Value { return gpu.memory(&nvml::Memory::total); }},
    {"memoryReservedBytes", "bytes", "Memory that the driver keeps",
     [](StateReader& gpu) -> Value { return gpu.memory(&nvml::Memory::reserved); }},
    {"memoryUsedBytes", "bytes", "Memory that processes hold",
     [](StateReader& gpu) -> Value { return gpu.memory(&nvml::Memory::used); }},
    {"memoryFreeBytes", "bytes", "Memory that nobody holds",
     [](StateReader& gpu) -> Value { return gpu.memory(&nvml::Memory::free); }},
    {"gpuUtilizationPercent", "percent", "Recent time with a kernel running",
     [](StateReader& gpu) -> Value { return gpu.utilization(&nvml::Utilization::gpu); }},
    {"memoryUtilizationPercent", "percent", "Recent time with memory traffic",
     [](StateReader& gpu) -> Value { return gpu.utilization(&nvml::Utilization::memory); }},
    {"temperatureCelsius", "celsius", "Temperature of the die",
     [](StateReader& gpu) -> Value {
       return gpu.get("nvmlDeviceGetTemperature", nvml::temperature_gpu);
     }},
    {"powerDrawWatts", "watts", "Power that the board draws",
     [](StateReader& gpu) -> Value { return gpu.watts("nvmlDeviceGetPowerUsage"); }},
    {"powerLimitWatts", "watts", "Power limit in force",
     [](StateReader& gpu) -> Value { return gpu.watts("nvmlDeviceGetEnforcedPowerLimit"); }},
    {"performanceState", "enum", "0 (fastest) to 15",
     [](StateReader& gpu) -> Value { return gpu.performance_state(); }},
    {"smClockMHz", "MHz", "Multiprocessor clock now",
     [](StateReader& gpu) -> Value { return gpu.get("nvmlDeviceGetClockInfo", nvml::clock_sm); }},
    {"smClockMaxMHz", "MHz", "Highest multiprocessor clock",
     [](StateReader& gpu) -> Value {
       return gpu.get("nvmlDeviceGetMaxClockInfo", nvml::clock_sm);
     }},
    {"memoryClockMHz", "MHz", "Memory clock now",
     [](StateReader& gpu) -> Value {
       return gpu.get("nvmlDeviceGetClockInfo", nvml::clock_memory);
     }},
    {"memoryClockMaxMHz", "MHz", "Highest memory clock",
     [](StateReader& gpu) -> Value {
       return gpu.get("nvmlDeviceGetMaxClockInfo", nvml::clock_memory);
     }},
    {"clockReasons", "list", "Why the clocks are held down",
     [](StateReader& gpu) -> Value { return gpu.clock_reasons(); }},
    {"pcieGeneration", "number", "PCIe generation now; low when idle",
     [](StateReader& gpu) -> Value { return gpu.get("nvmlDeviceGetCurrPcieLinkGeneration"); }},
    {"pcieGenerationMax", "number", "Highest that GPU and slot share",
     [](StateReader& gpu) -> Value { return gpu.get("nvmlDeviceGetMaxPcieLinkGeneration"); }},
    {"pcieLanes", "lanes", "PCIe link width now",
     [](StateReader& gpu) -> Value { return gpu.get("nvmlDeviceGetCurrPcieLinkWidth"); }},
    {"pcieLanesMax", "lanes", "Widest PCIe link",
     [](StateReader& gpu) -> Value { return gpu.get("nvmlDeviceGetMaxPcieLinkWidth"); }},
    {"eccMode", "boolean", "ECC is on",
     [](StateReader& gpu) -> Value { return gpu.mode("nvmlDeviceGetEccMode"); }},
    {"eccCorrectedErrors", "count", "Corrected since the driver loaded",
     [](StateReader& gpu) -> Value {
       return gpu.ecc_errors(nvml::ecc_corrected, nvml::ecc_volatile);
     }},
    {"eccUncorrectedErrors", "count", "Uncorrectable since the driver loaded",
     [](StateReader& gpu) -> Value {
       return gpu.ecc_errors(nvml::ecc_uncorrected, nvml::ecc_volatile);
     }},
    {"eccLifetimeCorrectedErrors", "count", "Corrected, ever",
     [](StateReader& gpu) -> Value {
       return gpu.ecc_errors(nvml::ecc_corrected, nvml::ecc_lifetime);
     }},
    {"eccLifetimeUncorrectedErrors", "count", "Uncorrectable, ever",
     [](StateReader& gpu) -> Value {
       return gpu.ecc_errors(nvml::ecc_uncorrected, nvml::ecc_lifetime);
     }},
    {"remappedCorrectableRows", "count", "Rows replaced for corrected errors",
     [](StateReader& gpu) -> Value { return gpu.remapping(Remap::correctable); }},
    {"remappedUncorrectableRows", "count", "Rows replaced for uncorrectable ones",
     [](StateReader& gpu) -> Value { return gpu.remapping(Remap::uncorrectable); }},
    {"rowRemapPending", "boolean", "A row waits for a reset to be replaced",
     [](StateReader& gpu) -> Value { return gpu.remapping(Remap::pending); }},
    {"rowRemapFailed", "boolean", "A bad row could not be replaced",
     [](StateReader& gpu) -> Value { return gpu.remapping(Remap::failed); }},
    {"pageRetirementPending", "boolean", "Before Ampere: a bad page awaits a reset",
     [](StateReader& gpu) -> Value { return gpu.flag("nvmlDeviceGetRetiredPagesPendingStatus"); }},
    {"migMode", "boolean", "MIG is on",
     [](StateReader& gpu) -> Value { return gpu.mode("nvmlDeviceGetMigMode"); }},
    {"migInstances", "list", "Each MIG instance's UUID, name and memory",
     [](StateReader& gpu) -> Value { return gpu.mig_instances(); }},
    {"persistenceMode", "boolean", "The driver stays loaded when idle",
     [](StateReader& gpu) -> Value { return gpu.flag("nvmlDeviceGetPersistenceMode"); }},
    {"computeMode", "enum", "Who may make contexts: 0 all, 2 none, 3 one process",
     [](StateReader& gpu) -> Value { return gpu.get("nvmlDeviceGetComputeMode"); }},
    {"fabricState", "text", "NVSwitch: notStarted, inProgress, ready or failed",
     [](StateReader& gpu) -> Value { return gpu.fabric_state(); }},
    {"processes", "list", "Each user's pid, name, type and memory",
     [](StateReader& gpu) -> Value { return gpu.processes(); }},
};

}  // namespace

std::span<const StateField> state_fields() { return fields; }

std::vector<std::string> state_keys() {
  std::vector<std::string> keys;
  for (const StateField& field : fields) keys.emplace_back(field.key);
  return keys;
}

}  // namespace cudactl::host
