#pragma once

#include "commands/command.hpp"
#include "diagnosis/attempt.hpp"

namespace cudactl {

/// The root cause of a failed attempt, with its evidence and fix: the same that `doctor` gives.
Finding explain(const Invocation& invocation, const diagnosis::Attempt& attempt);

/// Which limit kept a worker from starting.
Finding explain(const worker::Refused& refusal);

}  // namespace cudactl
