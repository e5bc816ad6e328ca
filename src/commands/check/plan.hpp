#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/command.hpp"
#include "diagnosis/nvml_view.hpp"
#include "report/finding.hpp"

namespace cudactl::check {

/// cuInit touches every visible GPU, so one bad GPU would take all down with it. The plan finds
/// out which GPUs the user means without calling it, wherever that is possible.
struct Plan {
  /// Each gets a worker that sees it alone. If there is none, one worker sees what the user sees.
  std::vector<GpuId> isolated;
  /// What NVML said of the GPUs, if it was asked.
  diagnosis::NvmlView nvml;
  /// The boards whose health is to be read, each by a worker. Nothing means all, by one worker.
  std::vector<std::optional<int>> boards{std::nullopt};
  /// --device matches no GPU, and this may be why. Then there is nothing to try.
  std::optional<Finding> lost;
  /// How CUDA failed when it had to be asked for its numbering; the ordinals are then a guess.
  std::optional<diagnosis::Attempt> failed_listing;
};

Plan make_plan(const Invocation& invocation);

}  // namespace cudactl::check
