#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "cudactl/call_observer.hpp"
#include "host/nvml_abi.hpp"

namespace cudactl::host {

class NvmlError : public std::runtime_error {
 public:
  NvmlError(nvml::Status status, const std::string& message)
      : std::runtime_error{message}, status_{status} {}

  nvml::Status status() const noexcept { return status_; }

 private:
  nvml::Status status_;
};

/// NVML, opened at run time and started. For a worker only: it can hang like any driver call, and
/// it is shut down by the process's exit.
class Nvml {
 public:
  /// Throws NvmlError; with library_not_found if libnvidia-ml.so.1 cannot be opened.
  explicit Nvml(CallObserver* observer);

  /// `function` is a string literal, and the arguments have exactly its parameters' types.
  template <typename... Args>
  nvml::Status call(const char* function, Args... args) const {
    const auto entry = reinterpret_cast<nvml::Status (*)(Args...)>(find(function));
    if (entry == nullptr) return nvml::function_not_found;
    const ObservedCall observed{observer_, function};
    const nvml::Status status = entry(args...);
    if (status == nvml::gpu_is_lost) met_loss_ = function;
    return status;
  }

  /// For a function whose last parameter receives the answer.
  template <typename T, typename... Args>
  std::optional<T> get(const char* function, Args... args) const {
    T answer{};
    return call(function, args..., &answer) == nvml::success ? std::optional{answer} : std::nullopt;
  }

  /// For a function whose last two parameters are a buffer and its size.
  template <typename... Args>
  std::optional<std::string> get_text(const char* function, Args... args) const {
    constexpr unsigned capacity = 128;
    char text[capacity + 1]{};
    if (call(function, args..., +text, capacity) != nvml::success) return std::nullopt;
    return text;
  }

  /// The latest call to find its GPU lost since this was last asked, or null.
  const char* take_loss() const { return std::exchange(met_loss_, nullptr); }

  /// "nvmlInit_v2 failed with NVML error 9: Driver Not Loaded".
  std::string describe(const char* function, nvml::Status status) const;

 private:
  void* find(const char* function) const;

  CallObserver* observer_;
  void* library_;
  mutable const char* met_loss_ = nullptr;
};

}  // namespace cudactl::host
