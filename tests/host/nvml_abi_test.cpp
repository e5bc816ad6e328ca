#include "host/nvml_abi.hpp"

#include <cstddef>

#include "harness/testing.hpp"

#if __has_include(<nvml.h>)
#include <nvml.h>

#define CHECK_FIELD(ours, our_field, theirs, their_field)            \
  CHECK(offsetof(ours, our_field) == offsetof(theirs, their_field)); \
  CHECK(sizeof(ours::our_field) == sizeof(theirs::their_field));     \
  CHECK(sizeof(ours) == sizeof(theirs))

TEST_CASE("our structures are laid out as nvml.h has them") {
  using namespace cudactl::host::nvml;
  CHECK_FIELD(PciInfo, bus_id, nvmlPciInfo_t, busId);
  CHECK_FIELD(Memory, total, nvmlMemory_v2_t, total);
  CHECK_FIELD(Memory, reserved, nvmlMemory_v2_t, reserved);
  CHECK_FIELD(Memory, free, nvmlMemory_v2_t, free);
  CHECK_FIELD(Memory, used, nvmlMemory_v2_t, used);
  CHECK_FIELD(Utilization, memory, nvmlUtilization_t, memory);
  CHECK_FIELD(Process, pid, nvmlProcessInfo_t, pid);
  CHECK_FIELD(Process, used_memory, nvmlProcessInfo_t, usedGpuMemory);
  CHECK_FIELD(FabricInfo, status, nvmlGpuFabricInfo_t, status);
  CHECK_FIELD(FabricInfo, state, nvmlGpuFabricInfo_t, state);
  CHECK(Memory{}.version == nvmlMemory_v2);
}

TEST_CASE("our constants are nvml.h's") {
  using namespace cudactl::host::nvml;
  const std::pair<long long, long long> pairs[]{
      {success, NVML_SUCCESS},
      {not_supported, NVML_ERROR_NOT_SUPPORTED},
      {not_found, NVML_ERROR_NOT_FOUND},
      {insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE},
      {driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED},
      {library_not_found, NVML_ERROR_LIBRARY_NOT_FOUND},
      {function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND},
      {gpu_is_lost, NVML_ERROR_GPU_IS_LOST},
      {version_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH},
      {unknown, NVML_ERROR_UNKNOWN},
      {clock_sm, NVML_CLOCK_SM},
      {clock_memory, NVML_CLOCK_MEM},
      {temperature_gpu, NVML_TEMPERATURE_GPU},
      {ecc_corrected, NVML_MEMORY_ERROR_TYPE_CORRECTED},
      {ecc_uncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED},
      {ecc_volatile, NVML_VOLATILE_ECC},
      {ecc_lifetime, NVML_AGGREGATE_ECC},
      {value_not_available, NVML_VALUE_NOT_AVAILABLE},
      {clock_reasons[0].bit, nvmlClocksThrottleReasonGpuIdle},
      {clock_reasons[1].bit, nvmlClocksThrottleReasonApplicationsClocksSetting},
      {clock_reasons[2].bit, nvmlClocksThrottleReasonSwPowerCap},
      {clock_reasons[3].bit, nvmlClocksThrottleReasonHwSlowdown},
      {clock_reasons[4].bit, nvmlClocksThrottleReasonSyncBoost},
      {clock_reasons[5].bit, nvmlClocksThrottleReasonSwThermalSlowdown},
      {clock_reasons[6].bit, nvmlClocksThrottleReasonHwThermalSlowdown},
      {clock_reasons[7].bit, nvmlClocksThrottleReasonHwPowerBrakeSlowdown},
      {clock_reasons[8].bit, nvmlClocksThrottleReasonDisplayClockSetting},
  };
  for (const auto& [ours, theirs] : pairs) CHECK(ours == theirs);
}

#else

TEST_CASE("our declarations are nvml.h's") { MESSAGE("skipped: there is no nvml.h"); }

#endif
