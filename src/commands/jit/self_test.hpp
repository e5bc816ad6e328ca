#pragma once

#include <cuda.h>

#include "commands/command.hpp"

namespace cudactl::jit {

/// Loads the built-in kernels natively and by JIT under both strategies, and runs one each time.
Report self_test(const Invocation& invocation, CUjit_fallback fallback);

}  // namespace cudactl::jit
