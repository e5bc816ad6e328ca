#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

#include "cudactl/call_observer.hpp"
#include "cudactl/error.hpp"

namespace cudactl::detail {

/// The open libcuda.so.1. It is never closed: the driver's threads run its code until exit.
class Library {
 public:
  explicit Library(CallObserver* observer);

  /// Null where the driver lacks the entry point at that ABI version.
  void* find(const char* name, int abi) const;
  /// True for a driver of CUDA 12 or newer.
  bool has_bootstrap() const noexcept { return get_proc_address_ != nullptr; }
  std::string error_name(CUresult code) const;
  [[noreturn]] void raise(CUresult code, const char* call) const;

  const std::string& path() const noexcept { return path_; }
  CallObserver* observer() const noexcept { return observer_; }

 private:
  CallObserver* observer_;
  void* handle_ = nullptr;
  PFN_cuGetProcAddress_v12000 get_proc_address_ = nullptr;
  std::string path_;
};

template <typename Function>
class Entry;

/// One driver entry point. Calling it throws Error on failure; attempt() returns the code.
template <typename... Args>
class Entry<CUresult (*)(Args...)> {
 public:
  Entry(const Library& library, const char* name, int abi)
      : library_{&library},
        name_{name},
        function_{reinterpret_cast<CUresult (*)(Args...)>(library.find(name, abi))} {}

  bool available() const noexcept { return function_ != nullptr; }

  CUresult attempt(Args... args) const noexcept {
    if (!available()) return needs_newer_driver;
    const ObservedCall call{library_->observer(), name_};
    return function_(args...);
  }

  void operator()(Args... args) const { check(attempt(args...)); }

  /// For a call with one failure that is really an answer: false on that one, throws on others.
  bool unless(CUresult answer, Args... args) const {
    const CUresult code = attempt(args...);
    if (code != answer) check(code);
    return code != answer;
  }

  void check(CUresult code) const {
    if (code != CUDA_SUCCESS) library_->raise(code, name_);
  }

 private:
  const Library* library_;
  const char* name_;
  CUresult (*function_)(Args...);
};

}  // namespace cudactl::detail
