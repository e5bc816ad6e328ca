#include "host/state_reader.hpp"

#include <fmt/format.h>

#include <vector>

#include "support/files.hpp"
#include "support/strings.hpp"

namespace cudactl::host {
namespace {

std::optional<std::vector<nvml::Process>> list_processes(const Nvml& nvml, nvml::Handle gpu,
                                                         const char* function) {
  // The list can grow between learning its size and reading it.
  for (unsigned room = 64; room <= 1 << 16; room *= 8) {
    std::vector<nvml::Process> list(room);
    unsigned count = room;
    const nvml::Status status = nvml.call(function, gpu, &count, list.data());
    if (status == nvml::insufficient_size) continue;
    if (status != nvml::success) break;
    list.resize(count);
    return list;
  }
  return std::nullopt;
}

Value describe(const nvml::Process& process, const char* type) {
  const auto name = read_file(fmt::format("/proc/{}/comm", process.pid));
  const bool counted = process.used_memory != nvml::value_not_available;
  return object({{"pid", process.pid},
                 {"name", name ? trim(*name) : Value()},
                 {"type", type},
                 {"memoryUsedBytes", counted ? process.used_memory : Value()}});
}

}  // namespace

Value StateReader::flag(const char* function) const {
  const auto state = get(function);
  return state ? *state != 0 : Value();
}

Value StateReader::mode(const char* function) const {
  unsigned current = 0;
  unsigned pending = 0;
  return nvml_->call(function, gpu_, &current, &pending) == nvml::success ? current != 0 : Value();
}

Value StateReader::watts(const char* function) const {
  const auto milliwatts = get(function);
  return milliwatts ? *milliwatts / 1000.0 : Value();
}

Value StateReader::ecc_errors(int kind, int period) const {
  return get<unsigned long long>("nvmlDeviceGetTotalEccErrors", kind, period);
}

Value StateReader::memory(unsigned long long nvml::Memory::* part) {
  if (!memory_) memory_.emplace(get<nvml::Memory>("nvmlDeviceGetMemoryInfo_v2"));
  return *memory_ ? (**memory_).*part : Value();
}

Value StateReader::utilization(unsigned nvml::Utilization::* part) {
  if (!utilization_) utilization_.emplace(get<nvml::Utilization>("nvmlDeviceGetUtilizationRates"));
  return *utilization_ ? (**utilization_).*part : Value();
}

Value StateReader::remapping(Remap part) {
  if (!remapping_) {
    std::array<unsigned, 4> rows{};
    auto& [correctable, uncorrectable, pending, failed] = rows;
    const nvml::Status status = nvml_->call("nvmlDeviceGetRemappedRows", gpu_, &correctable,
                                            &uncorrectable, &pending, &failed);
    remapping_.emplace(status == nvml::success ? std::optional{rows} : std::nullopt);
  }
  if (!*remapping_) return {};
  const unsigned value = (*remapping_)->at(static_cast<std::size_t>(part));
  return part >= Remap::pending ? Value(value != 0) : Value(value);
}

Value StateReader::performance_state() const {
  const auto state = get("nvmlDeviceGetPerformanceState");
  return state && *state <= 15 ? *state : Value();
}

Value StateReader::clock_reasons() const {
  auto bits = get<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons");
  // Its name before CUDA 12.2.
  if (!bits) bits = get<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons");
  if (!bits) return {};
  Value::List reasons;
  for (const auto& [bit, name] : nvml::clock_reasons) {
    if ((*bits & bit) != 0) reasons.emplace_back(name);
  }
  return reasons;
}

Value StateReader::fabric_state() const {
  const auto fabric = get<nvml::FabricInfo>("nvmlDeviceGetGpuFabricInfo");
  switch (fabric ? fabric->state : 0) {
    case 1: return "notStarted";
    case 2: return "inProgress";
    case 3: return fabric->status == nvml::success ? "ready" : "failed";
    default: return {};
  }
}

Value StateReader::mig_instances() const {
  Value::List instances;
  if (mode("nvmlDeviceGetMigMode") != Value(true)) return instances;
  const auto slots = get("nvmlDeviceGetMaxMigDeviceCount");
  if (!slots) return {};
  for (unsigned slot = 0; slot < *slots; ++slot) {
    const auto handle = get<nvml::Handle>("nvmlDeviceGetMigDeviceHandleByIndex", slot);
    if (!handle) continue;
    StateReader instance{*nvml_, *handle, index_};
    instances.push_back(object({{"uuid", instance.text("nvmlDeviceGetUUID")},
                                {"name", instance.text("nvmlDeviceGetName")},
                                {"memoryTotalBytes", instance.memory(&nvml::Memory::total)}}));
  }
  return instances;
}

Value StateReader::processes() const {
  const auto compute = list_processes(*nvml_, gpu_, "nvmlDeviceGetComputeRunningProcesses_v3");
  if (!compute) return {};
  const auto graphics = list_processes(*nvml_, gpu_, "nvmlDeviceGetGraphicsRunningProcesses_v3");
  Value::List all;
  for (const auto& process : *compute) all.push_back(describe(process, "compute"));
  for (const auto& process : graphics.value_or(std::vector<nvml::Process>{})) {
    all.push_back(describe(process, "graphics"));
  }
  return all;
}

}  // namespace cudactl::host
