#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "catalog/cause.hpp"

namespace cudactl::catalog {

/// CUDA_ERROR_CONTAINED, which the headers of older toolkits lack.
inline constexpr int contained_error = 226;

struct ErrorAdvice {
  std::string_view usual_causes;  ///< Sentences.
  std::string_view fix;  ///< Set only where this error allows a narrower fix than its cause's.
};

/// A CUresult or a cudaError_t. The two have shared their numbers since CUDA 10.1.
struct CudaError {
  int number = 0;
  std::string_view driver_name;   ///< Empty if only the runtime has the error.
  std::string_view runtime_name;  ///< Empty if only the driver has it.
  std::string_view message;       ///< As cudaGetErrorString prints it.
  std::string_view meaning;       ///< A clause.
  std::string_view cause_id;
  ErrorAdvice advice;
  bool sticky = false;  ///< Every later call fails too, until the process ends.

  std::string_view name() const { return driver_name.empty() ? runtime_name : driver_name; }
  const Cause& cause() const { return catalog::cause(cause_id); }
  std::string_view fix() const { return advice.fix.empty() ? cause().fix : advice.fix; }
};

/// In the order of their numbers.
std::span<const CudaError> cuda_errors();

// These return null if there is no such error.

const CudaError* find_error(int number);
/// By either name, in any case, with or without its prefix and underscores.
const CudaError* find_error_named(std::string_view name);
/// Finds the error whose message the text holds, in any letter case. Of several, the one that
/// starts first wins, and then the longest.
const CudaError* find_error_quoted(std::string_view text);
/// The one that had this number in the runtime before CUDA 10.1, if it was a common one.
const CudaError* find_renumbered_error(int old_number);

/// What stopped a kernel, as a GPU core dump records it.
struct GpuException {
  std::uint32_t code;  ///< As in cudadebugger.h.
  std::string_view name;
  std::string_view fix;
};

/// The code of a failed assertion.
inline constexpr std::uint32_t assertion_exception = 12;

/// Null if there is no such exception.
const GpuException* find_gpu_exception(std::uint32_t code);

}  // namespace cudactl::catalog
