#include "commands/jit/verdicts.hpp"

#include <chrono>
#include <cstdlib>

#include "commands/jit/case.hpp"
#include "commands/jit/findings.hpp"

namespace cudactl::jit {
namespace {

/// The variable that names PTX outranks the general one.
bool is_on(const char* for_ptx, const char* general) {
  const char* value = std::getenv(for_ptx);
  if (value == nullptr) value = std::getenv(general);
  return value != nullptr && std::strtol(value, nullptr, 10) != 0;
}

}  // namespace

std::vector<binary::Input> inspect(std::span<const std::string> paths, Progress& progress,
                                   bool for_loading) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point next_update;
  const auto show = [&](std::size_t done, std::size_t total, std::string_view name) {
    if (Clock::now() < next_update) return;
    next_update = Clock::now() + std::chrono::milliseconds{50};
    progress.show(fmt::format("Reading {} of {}: {}", done + 1, total, name));
  };
  auto inputs = binary::inspect(paths, {.keep_places = for_loading, .progress = show});
  progress.clear();
  return inputs;
}

binary::Target target_here(ComputeCapability capability, Version driver_cuda) {
  return {.capability = capability,
          .cuda = driver_cuda,
          .force_jit = is_on("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"),
          .disable_jit = is_on("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT")};
}

std::vector<Finding> judge(std::span<const binary::Input> inputs, const binary::Target& target) {
  const Gpu gpu{.target = target};
  return findings_of(judge_all(inputs, {&gpu, 1}));
}

bool is_inconclusive(const Finding& finding) {
  return finding.id == "binary.unknown" || finding.id == "binary.unreadable" ||
         finding.id == "binary.no-gpu-code";
}

}  // namespace cudactl::jit
