#include "host/nvml.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace cudactl::host {
namespace {

void* open_library(CallObserver* observer) {
  const ObservedCall call{observer, "dlopen(libnvidia-ml.so.1)"};
  void* library = ::dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw NvmlError{nvml::library_not_found, ::dlerror()};
  return library;
}

}  // namespace

Nvml::Nvml(CallObserver* observer) : observer_{observer}, library_{open_library(observer)} {
  const nvml::Status status = call("nvmlInit_v2");
  if (status != nvml::success) throw NvmlError{status, describe("nvmlInit_v2", status)};
}

std::string Nvml::describe(const char* function, nvml::Status status) const {
  const auto error_string = reinterpret_cast<const char* (*)(int)>(find("nvmlErrorString"));
  const char* meaning = error_string != nullptr ? error_string(status) : nullptr;
  return fmt::format("{} failed with NVML error {}: {}", function, status,
                     meaning != nullptr ? meaning : "unknown");
}

void* Nvml::find(const char* function) const { return ::dlsym(library_, function); }

}  // namespace cudactl::host
