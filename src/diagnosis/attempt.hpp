#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "support/version.hpp"
#include "worker/outcome.hpp"

namespace cudactl::diagnosis {

/// The raw symptom, before any rule has looked for its cause.
struct Failure {
  enum class Kind { not_loaded, error, hung, crashed };

  Kind kind = Kind::error;
  std::string call;
  int code = 0;  ///< The CUresult or nvmlReturn_t of an error.
  std::string message;

  bool is_death() const { return kind == Kind::hung || kind == Kind::crashed; }
  static auto members_of(auto& self) {
    return std::tie(self.kind, self.call, self.code, self.message);
  }
};

inline Failure failure_of(const worker::Death& death) {
  const bool hung = death.kind == worker::Death::Kind::hung;
  return {hung ? Failure::Kind::hung : Failure::Kind::crashed, death.call, 0, death.description};
}

/// What happened when CUDA was really used.
struct Attempt {
  std::string library;  ///< The libcuda.so.1 that was opened, if one was.
  std::optional<Version> cuda_version;
  bool started = false;       ///< cuInit succeeded and showed a GPU.
  std::optional<int> device;  ///< The GPU that was being worked on last.
  std::optional<Failure> failure;
};

}  // namespace cudactl::diagnosis
