#include "commands/devices/hidden.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/strings.hpp"

namespace cudactl::devices {
namespace {

Value entry(const host::Board& board, const Value& identity, const std::string& reason) {
  return object({{"nvidiaSmiIndex", board.index},
                 {"name", identity["name"]},
                 {"uuid", identity["uuid"]},
                 {"pciBusId", or_null(board.pci_bus_id)},
                 {"computeCapability", board.capability ? to_string(*board.capability) : Value()},
                 {"memoryTotalBytes", identity["memoryTotalBytes"]},
                 {"reason", reason}});
}

}  // namespace

Value::List list_hidden(std::span<const host::Board> boards, const Value::List& shown,
                        const std::optional<std::string>& visible_devices,
                        const std::string& failure_id) {
  const auto any_shown = [&](auto matches) { return std::ranges::any_of(shown, matches); };
  const auto usual_reason = [&]() -> std::string {
    if (!failure_id.empty() && failure_id != "env.visible-devices") {
      return fmt::format("CUDA failed ({})", failure_id);
    }
    if (visible_devices) {
      return fmt::format("CUDA_VISIBLE_DEVICES={} leaves it out", shell_quote(*visible_devices));
    }
    if (any_shown([](const Value& device) { return device["uuid"].text().starts_with("MIG-"); })) {
      return "CUDA shows a process one MIG instance; choose it with CUDA_VISIBLE_DEVICES";
    }
    return "CUDA does not list it; 'cudactl doctor' looks for the cause";
  }();

  Value::List hidden;
  for (const host::Board& board : boards) {
    const Value::List& instances = board.state["migInstances"].items();
    for (const Value& instance : instances) {
      if (any_shown([&](const Value& device) { return device["uuid"] == instance["uuid"]; })) {
        continue;
      }
      hidden.push_back(entry(board, instance, usual_reason));
    }
    const auto on_board = [&](const Value& device) {
      return board.hosts(device["uuid"].text(), device["pciBusId"].text());
    };
    if (!instances.empty() || any_shown(on_board)) continue;
    const Value identity = object({{"name", or_null(board.name)},
                                   {"uuid", or_null(board.uuid)},
                                   {"memoryTotalBytes", board.state["memoryTotalBytes"]}});
    const bool mig = board.state["migMode"] == Value(true);
    const std::string reason = mig ? "MIG is on, and there is no instance" : usual_reason;
    hidden.push_back(entry(board, identity, board.error.empty() ? reason : board.error));
  }
  return hidden;
}

}  // namespace cudactl::devices
