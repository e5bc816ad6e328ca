// cuInit, with the measured treatment of CUDA_VISIBLE_DEVICES, and the device queries.

#include <strings.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "fake.hpp"

namespace fake {
namespace {

std::vector<const Gpu*>& visible() {
  static std::vector<const Gpu*> gpus;
  return gpus;
}

std::vector<const Gpu*> in_cuda_order() {
  const char* chosen = std::getenv("CUDA_DEVICE_ORDER");
  const std::string order = chosen != nullptr ? chosen : "FASTEST_FIRST";
  require(order == "FASTEST_FIRST" || order == "PCI_BUS_ID", CUDA_ERROR_INVALID_DEVICE);
  std::vector<const Gpu*> gpus;
  for (const Gpu& gpu : machine().gpus) {
    if (!machine().is_set("lost", "1", &gpu)) gpus.push_back(&gpu);
  }
  if (order == "FASTEST_FIRST") {
    std::ranges::stable_sort(gpus, std::greater{},
                             [](auto* gpu) { return gpu->attributes.at(75); });
  }
  return gpus;
}

const Gpu* named_by(const std::string& token, const std::vector<const Gpu*>& gpus) {
  if (!token.starts_with("GPU-") && !token.starts_with("MIG-")) {
    char* end = nullptr;
    const long index = std::strtol(token.c_str(), &end, 10);
    return end != token.c_str() && index >= 0 && index < std::ssize(gpus) ? gpus[index] : nullptr;
  }
  std::vector<const Gpu*> matches;
  const auto consider = [&](const Gpu& gpu) {
    if (::strncasecmp(gpu.uuid.c_str(), token.c_str(), token.size()) == 0) matches.push_back(&gpu);
  };
  for (const Gpu* gpu : gpus) {
    consider(*gpu);
    std::ranges::for_each(gpu->instances, consider);
  }
  return token.size() > 4 && matches.size() == 1 ? matches.front() : nullptr;
}

std::vector<const Gpu*> select(const std::vector<const Gpu*>& gpus, const char* list) {
  if (list == nullptr) return gpus;
  std::vector<const Gpu*> chosen;
  std::istringstream tokens{list};
  for (std::string token; std::getline(tokens, token, ',');) {
    const Gpu* gpu = named_by(token, gpus);
    if (gpu == nullptr) break;
    require(std::ranges::count(chosen, gpu) == 0, CUDA_ERROR_INVALID_DEVICE);
    chosen.push_back(gpu);
  }
  return chosen;
}

/// A process gets one MIG instance, and then no other GPU.
std::vector<const Gpu*> apply_mig(std::vector<const Gpu*> gpus) {
  for (const Gpu* gpu : gpus) {
    if (gpu->uuid.starts_with("MIG-")) return {gpu};
    if (!gpu->instances.empty()) return {gpu->instances.data()};
  }
  std::erase_if(gpus, [](const Gpu* gpu) { return gpu->mig; });
  return gpus;
}

std::string shown(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::string{" "} + name + '=' + value : "";
}

}  // namespace

const std::vector<const Gpu*>& visible_gpus() { return visible(); }

const Gpu& gpu_of(CUdevice device) {
  require(!visible().empty(), CUDA_ERROR_NOT_INITIALIZED);
  require(device >= 0 && device < std::ssize(visible()), CUDA_ERROR_INVALID_DEVICE);
  return *visible()[device];
}

}  // namespace fake

using namespace fake;

FAKE_CALL(cuInit, 2000, unsigned flags) {
  require(flags == 0);
  note("cuInit" + shown("CUDA_VISIBLE_DEVICES") + shown("CUDA_DEVICE_MAX_CONNECTIONS") +
       shown("CUDA_CACHE_DISABLE"));
  const auto gpus = apply_mig(select(in_cuda_order(), std::getenv("CUDA_VISIBLE_DEVICES")));
  for (const Gpu* gpu : gpus) {
    if (const auto code = machine().fault("cuInit", gpu)) throw Refusal{CUresult(*code)};
  }
  require(!gpus.empty(), CUDA_ERROR_NO_DEVICE);
  visible() = gpus;
}

FAKE_CALL(cuDeviceGetCount, 2000, int* count) {
  gpu_of(0);
  *count = static_cast<int>(visible().size());
}

FAKE_CALL(cuDeviceGet, 2000, CUdevice* device, int ordinal) {
  gpu_of(ordinal);
  *device = ordinal;
}

FAKE_CALL(cuDeviceGetName, 2000, char* name, int size, CUdevice device) {
  std::snprintf(name, size, "%s", gpu_of(device).name.c_str());
}

FAKE_CALL(cuDeviceGetUuid, 11040, CUuuid* uuid, CUdevice device) {
  std::string digits = gpu_of(device).uuid.substr(4);
  std::erase(digits, '-');
  for (std::size_t i = 0; i < sizeof uuid->bytes; ++i) {
    uuid->bytes[i] = static_cast<char>(std::stoi(digits.substr(2 * i, 2), nullptr, 16));
  }
}

FAKE_CALL(cuDeviceGetLuid, 10000, char* /*luid*/, unsigned* /*mask*/, CUdevice /*device*/) {
  throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
}

FAKE_CALL(cuDeviceGetPCIBusId, 4010, char* id, int size, CUdevice device) {
  std::string text = gpu_of(device).pci_bus_id;
  std::ranges::replace(text, 'b', 'B');
  std::snprintf(id, size, "%s", text.c_str());
}

FAKE_CALL(cuDeviceTotalMem, 3020, std::size_t* bytes, CUdevice device) {
  *bytes = gpu_of(device).memory;
}

FAKE_CALL(cuDeviceGetAttribute, 2000, int* value, CUdevice_attribute attribute, CUdevice device) {
  const auto& attributes = gpu_of(device).attributes;
  require(attributes.contains(attribute));
  *value = attributes.at(attribute);
}

FAKE_CALL(cuDeviceCanAccessPeer, 4000, int* can, CUdevice device, CUdevice peer) {
  *can = static_cast<int>(device != peer && gpu_of(device).name == gpu_of(peer).name);
}
