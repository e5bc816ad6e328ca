#include "cudactl/driver.hpp"

#include "cuda/api.hpp"

namespace cudactl {

Driver::Driver(CallObserver* observer) : api_{std::make_unique<detail::Api>(observer)} {}

Driver::~Driver() = default;

void Driver::init() const {
  api_->cuInit(0);
  if (!api_->library.has_bootstrap()) {
    throw Error{needs_newer_driver, "cuGetProcAddress_v2",
                "the driver has no cuGetProcAddress_v2, so it is older than CUDA 12"};
  }
}

int Driver::cuda_version() const {
  int version = 0;
  api_->cuDriverGetVersion(&version);
  return version;
}

const std::string& Driver::library() const noexcept { return api_->library.path(); }

int Driver::device_count() const {
  int count = 0;
  api_->cuDeviceGetCount(&count);
  return count;
}

std::string Driver::error_name(CUresult code) const { return api_->library.error_name(code); }

}  // namespace cudactl
