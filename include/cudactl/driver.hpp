#pragma once

#include <cuda.h>

#include <memory>
#include <string>

#include "cudactl/call_observer.hpp"
#include "cudactl/error.hpp"

namespace cudactl {

namespace detail {
struct Api;
}

/// The CUDA driver, opened at run time. It must outlive everything made from it.
///
/// Every wrapper throws Error when a driver call fails, except in destructors.
class Driver {
 public:
  /// Opens libcuda.so.1, or throws LoadError. Does not start CUDA.
  explicit Driver(CallObserver* observer = nullptr);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  /// Starts CUDA. On a driver older than CUDA 12 the code is needs_newer_driver.
  void init() const;
  /// The newest CUDA version it supports, encoded as CUDA_VERSION is. Works before init().
  int cuda_version() const;
  /// The file that the loader picked.
  const std::string& library() const noexcept;
  int device_count() const;
  /// "CUDA_ERROR_NO_DEVICE (100)".
  std::string error_name(CUresult code) const;

  const detail::Api& api() const noexcept { return *api_; }

 private:
  std::unique_ptr<detail::Api> api_;
};

}  // namespace cudactl
