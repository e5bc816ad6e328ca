#pragma once

#include <optional>
#include <span>
#include <string>

#include "host/board.hpp"

namespace cudactl::devices {

/// The GPUs and MIG instances that NVML lists and CUDA does not show, each with the reason.
/// `failure_id` is the root cause if CUDA failed, and otherwise empty.
Value::List list_hidden(std::span<const host::Board> boards, const Value::List& shown,
                        const std::optional<std::string>& visible_devices,
                        const std::string& failure_id);

}  // namespace cudactl::devices
