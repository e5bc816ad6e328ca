#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "commands/arguments.hpp"
#include "cudactl/capability.hpp"
#include "report/finding.hpp"
#include "support/version.hpp"

namespace cudactl::check {

struct Requirements {
  std::optional<std::uint64_t> gpus;
  std::optional<std::uint64_t> min_gpus;
  std::optional<Version> min_capability;
  std::optional<std::uint64_t> min_memory;
  std::optional<std::uint64_t> min_free_memory;
  std::optional<Version> min_driver;
  std::optional<Version> min_cuda;
};

/// What a GPU with a context on it turned out to have.
struct GpuFacts {
  int ordinal;
  ComputeCapability capability;
  std::uint64_t memory;
  std::uint64_t free_memory;
};

struct MachineFacts {
  std::size_t selected_gpus = 0;
  std::vector<GpuFacts> gpus;
  std::optional<std::string> driver;
  std::optional<Version> cuda;
};

Requirements parse_requirements(const Arguments& arguments);
/// A finding for each requirement, and for each GPU where it is about GPUs.
std::vector<Finding> judge(const Requirements& wanted, const MachineFacts& found);

}  // namespace cudactl::check
