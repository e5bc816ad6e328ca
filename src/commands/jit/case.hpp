#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "binary/inspect.hpp"
#include "binary/verdict.hpp"

namespace cudactl::jit {

/// One kind of GPU to judge for. GPUs that are alike share one.
struct Gpu {
  binary::Target target;
  binary::Suffix suffix = binary::Suffix::none;  ///< As typed. Only NVRTC cares.
  std::string name;                              ///< Empty with --arch.
  std::vector<int> ordinals;
  /// The CUDA version of the driver, if the GPU is in this machine. --cuda does not change it.
  std::optional<Version> driver_here;

  std::string arch() const { return to_string(binary::Arch{target.capability}); }
};

/// What NVRTC made of a source file.
struct Compiled {
  std::string module;
  binary::Contents contents;
};

/// One file on one kind of GPU.
struct Case {
  const binary::Input* input;
  const binary::File* file;
  const Gpu* gpu;
  binary::Judgement judgement;
  /// Compiling or loading failed, and the finding that says so stands for the verdict.
  bool failed_in_practice = false;
  std::optional<Compiled> compiled;

  const binary::Contents& contents() const {
    return compiled ? compiled->contents : file->contents;
  }
  /// Within a wheel or folder, the file's name there.
  std::string short_name() const;
};

/// By input, then GPU, then file.
std::vector<Case> judge_all(std::span<const binary::Input> inputs, std::span<const Gpu> gpus);

}  // namespace cudactl::jit
