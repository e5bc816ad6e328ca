#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/variables.hpp"
#include "gpucode/contents.hpp"
#include "support/version.hpp"

namespace cudactl {

/// A machine that code is to run on: one kind of GPU, its driver and the processor beside it. A
/// node with two kinds of GPU is two targets. What is not known is left empty.
struct TargetMachine {
  ComputeCapability capability;
  std::optional<Version> cuda;    ///< The driver's CUDA version. Without it, nothing is too new.
  std::optional<Version> driver;  ///< Such as 580.95.05. It is unknown with --arch or --cuda.
  std::string processor;          ///< As uname names it.

  std::string name;                                ///< The GPU's own name. It is empty with --arch.
  std::string typed;                               ///< The word that --arch was given.
  gpucode::Suffix suffix = gpucode::Suffix::none;  ///< The `a` of a typed sm_90a, for NVRTC.
  std::vector<int> ordinals;
  /// The CUDA version of the driver, if the GPU is in this machine. --cuda does not change it.
  std::optional<Version> cuda_here;
  /// What had failed on the saved machines that it stands for, one line for each.
  std::vector<std::string> failures;

  bool prefer_ptx = false;  ///< CU_PREFER_PTX.
  catalog::JitSwitches jit;

  /// The architecture, such as "sm_90".
  std::string arch() const { return to_string(gpucode::Arch{capability}); }
  /// The GPU as the user knows it: "h100", or "NVIDIA H100 80GB HBM3".
  std::string label() const { return !typed.empty() ? typed : !name.empty() ? name : arch(); }
};

using Targets = std::span<const TargetMachine>;

}  // namespace cudactl
