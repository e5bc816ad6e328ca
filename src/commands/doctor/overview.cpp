#include "commands/doctor/overview.hpp"

#include <algorithm>

#include "support/file_descriptor.hpp"
#include "support/strings.hpp"

namespace cudactl::doctor {
namespace {

using diagnosis::Evidence;
using Lines = std::vector<std::string>;

/// A machine of eight alike should not take eight lines.
Lines counted(const Lines& names) {
  Lines lines;
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) != name) continue;
    lines.push_back(fmt::format("{} x {}", std::ranges::count(names, *name), *name));
  }
  return lines;
}

Lines cuda(const Evidence& evidence) {
  const auto& version = evidence.cuda.cuda_version;
  return {(evidence.cuda.started ? "starts" : "does not start") +
          (version ? "; the driver supports CUDA " + to_string(*version) : "")};
}

Lines pci(const Evidence& evidence) {
  if (!evidence.kernel.pci_gpus) return {"the bus cannot be seen"};
  Lines drivers;
  for (const auto& gpu : *evidence.kernel.pci_gpus) {
    drivers.push_back("NVIDIA GPU, " +
                      (gpu.driver.empty() ? "without a driver" : "driven by " + gpu.driver));
  }
  return drivers.empty() ? Lines{"no NVIDIA GPU"} : counted(drivers);
}

Lines module(const Evidence& evidence) {
  const host::Kernel& kernel = evidence.kernel;
  return {fmt::format("{}{} on Linux {}", kernel.module_version.value_or("not loaded"),
                      kernel.modules.empty() ? "" : " (" + join(kernel.modules, ", ") + ')',
                      kernel.release)};
}

Lines nodes(const Evidence& evidence) {
  Lines lines;
  for (const auto& [path, error] : evidence.nodes) {
    lines.push_back(fmt::format("{}: {}", path, host::describe_node_error(error)));
  }
  return lines;
}

Lines nvml(const Evidence& evidence) {
  if (evidence.nvml.failure) return {evidence.nvml.failure->message};
  Lines names;
  for (const auto& board : evidence.nvml.boards) {
    names.push_back(board.error.empty() ? board.name : board.error);
  }
  return names.empty() ? Lines{"lists no GPU"} : counted(names);
}

Lines libraries(const host::LibrarySearch& search) {
  Lines lines;
  for (const auto& candidate : search.candidates) lines.push_back(search.describe(candidate));
  return lines.empty() ? Lines{"none found"} : lines;
}

Lines platform(const Evidence& evidence) {
  Lines kinds;
  if (evidence.process.container) {
    kinds.push_back(fmt::format("a container ({})", *evidence.process.container));
  }
  if (evidence.process.wsl) kinds.emplace_back("WSL");
  if (evidence.process.tegra) kinds.emplace_back("Jetson");
  return kinds;
}

host::Visibility visibility(const Evidence& evidence) {
  return host::interpret(evidence.process.variable("CUDA_VISIBLE_DEVICES"), evidence.gpus());
}

Lines variables(const Evidence& evidence) {
  Lines lines;
  for (const auto& [name, value] : evidence.process.variables) {
    lines.push_back(name + '=' + shell_quote(value));
    if (name != "CUDA_VISIBLE_DEVICES") continue;
    for (const host::Token& token : visibility(evidence).tokens) {
      lines.push_back(fmt::format("  '{}' {}", token.text, token.explanation));
    }
  }
  return lines;
}

Lines limits(const Evidence& evidence) {
  const auto& memory = evidence.process.address_space_limit;
  const auto& files = evidence.process.open_files_limit;
  return {fmt::format("{} virtual memory, {} open files",
                      memory ? human_bytes(*memory) : "unlimited",
                      files ? std::to_string(*files) : "unlimited")};
}

Lines toolkits(const Evidence& evidence) {
  Lines lines;
  for (const auto& [nvcc, version] : evidence.process.toolkits) {
    lines.push_back(version.empty() ? nvcc : fmt::format("{}, CUDA {}", nvcc, version));
  }
  return lines;
}

Value to_value(const host::LibrarySearch& search) {
  Value::List list;
  for (const auto& each : search.candidates) {
    list.push_back(object({{"path", each.path},
                           {"version", or_null(each.version)},
                           {"picked", &each == search.winner()},
                           {"reason", search.fate_of(each)}}));
  }
  return list;
}

template <typename T>
Value list_of(const std::vector<T>& items, auto describe) {
  Value::List list;
  for (const T& item : items) list.push_back(describe(item));
  return list;
}

Value to_value(const std::optional<diagnosis::Failure>& failure) {
  if (!failure) return {};
  return object({{"call", failure->call},
                 {"code", failure->code != 0 ? failure->code : Value()},
                 {"message", failure->message}});
}

}  // namespace

Table overview(const Evidence& evidence) {
  const std::pair<const char*, Lines> subjects[]{
      {"CUDA", cuda(evidence)},
      {"NVML", nvml(evidence)},
      {"PCI", pci(evidence)},
      {"Module", module(evidence)},
      {"Nodes", nodes(evidence)},
      {"libcuda.so.1", libraries(evidence.libcuda)},
      {"libcuda.so", libraries(evidence.libcuda_dev)},
      {"Running in", platform(evidence)},
      {"Variables", variables(evidence)},
      {"Limits", limits(evidence)},
      {"Toolkits", toolkits(evidence)},
  };
  Table table{.columns{{"", "Evidence"}, {"", " "}}};
  for (const auto& [subject, lines] : subjects) {
    for (const std::string& line : lines) {
      table.rows.push_back({&line == lines.data() ? subject : "", line});
    }
  }
  return table;
}

Value to_value(const Evidence& evidence) {
  const host::Kernel& kernel = evidence.kernel;
  const host::Surroundings& process = evidence.process;
  const auto& cuda_version = evidence.cuda.cuda_version;
  const auto pci_gpu = [](const host::PciGpu& gpu) {
    return object({{"pciBusId", gpu.address}, {"driver", or_null(gpu.driver)}});
  };
  const auto board = [](const host::Board& each) {
    return object({{"nvidiaSmiIndex", each.index},
                   {"name", or_null(each.name)},
                   {"uuid", or_null(each.uuid)},
                   {"pciBusId", or_null(each.pci_bus_id)},
                   {"error", or_null(each.error)},
                   {"state", each.state}});
  };
  const auto node = [](const host::Node& each) {
    return object({{"path", each.path}, {"result", host::describe_node_error(each.error)}});
  };
  const auto token = [](const host::Token& each) {
    return object({{"token", each.text}, {"meaning", each.explanation}});
  };
  const auto toolkit = [](const host::Toolkit& each) {
    return object({{"nvcc", each.nvcc}, {"version", or_null(each.version)}});
  };
  return object({
      {"cuda", object({{"started", evidence.cuda.started},
                       {"library", or_null(evidence.cuda.library)},
                       {"cudaVersion", cuda_version ? to_string(*cuda_version) : Value()},
                       {"failure", to_value(evidence.cuda.failure)}})},
      {"nvml", object({{"driverVersion", evidence.nvml.driver_version},
                       {"gpus", list_of(evidence.nvml.boards, board)},
                       {"failure", to_value(evidence.nvml.failure)}})},
      {"kernel",
       object({{"release", or_null(kernel.release)},
               {"moduleVersion", kernel.module_version},
               {"modules", kernel.modules},
               {"xids", list_of(kernel.xids, [](const host::Xid& xid) { return xid.line; })}})},
      {"pci", kernel.pci_gpus ? list_of(*kernel.pci_gpus, pci_gpu) : Value()},
      {"nodes", list_of(evidence.nodes, node)},
      {"libraries", object({{"libcuda.so.1", to_value(evidence.libcuda)},
                            {"libcuda.so", to_value(evidence.libcuda_dev)}})},
      {"platform",
       object({{"container", process.container}, {"wsl", process.wsl}, {"jetson", process.tegra}})},
      {"environment", Value::Object(process.variables.begin(), process.variables.end())},
      {"visibleDevices", list_of(visibility(evidence).tokens, token)},
      {"limits", object({{"addressSpaceBytes", process.address_space_limit},
                         {"openFiles", process.open_files_limit}})},
      {"toolkits", list_of(process.toolkits, toolkit)},
  });
}

}  // namespace cudactl::doctor
