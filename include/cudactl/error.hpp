#pragma once

#include <cuda.h>

#include <stdexcept>
#include <string>

namespace cudactl {

/// CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER, which CUDA 12's headers lack.
inline constexpr auto needs_newer_driver = static_cast<CUresult>(36);

/// A driver call that failed: "cuInit failed with CUDA_ERROR_NO_DEVICE (100): no CUDA-capable...".
class Error : public std::runtime_error {
 public:
  /// `call` is a string literal.
  Error(CUresult code, const char* call, const std::string& message)
      : std::runtime_error{message}, code_{code}, call_{call} {}

  CUresult code() const noexcept { return code_; }
  const char* call() const noexcept { return call_; }

 private:
  CUresult code_;
  const char* call_;
};

/// libcuda.so.1 could not be opened. The message is the dynamic loader's.
class LoadError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cudactl
