#include "compat/target_facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::compat {
namespace {

constexpr auto brands = std::to_array<Brand>({
    {"unknown", 0},
    {"quadro", 1},
    {"tesla", 2},
    {"nvs", 3},
    {"grid", 4},
    {"geforce", 5},
    {"titan", 6},
    {"vapps", 7},
    {"vpc", 8},
    {"vcs", 9},
    {"vws", 10},
    {"cloudgaming", 11},
    {"quadrortx", 12},
    {"nvidiartx", 13},
    {"nvidia", 14},
    {"geforcertx", 15},
    {"titanrtx", 16},
});

/// The brands that NVML reports for the GPUs of a line. Empty if it may be any.
std::string_view brands_of(catalog::ProductLine line) {
  using enum catalog::ProductLine;
  switch (line) {
    case titan: return "titan titanrtx";
    case geforce: return "geforce";
    case grid: return "grid vapps vpc vcs vws cloudgaming";
    case workstation: return "quadro quadrortx nvidiartx nvidia";
    case data_centre: return "tesla nvidia";
    case unknown: break;
  }
  return "";
}

}  // namespace

std::optional<VersionRange> driver_range(const TargetMachine& node) {
  constexpr int any = std::numeric_limits<int>::max();
  if (node.driver) return VersionRange{*node.driver, *node.driver};
  const auto branch = node.cuda ? catalog::driver_branch_of(*node.cuda) : std::nullopt;
  if (!branch) return std::nullopt;
  return VersionRange{{*branch}, {*branch, any, any}};
}

std::optional<Version> cuda_of(const TargetMachine& node) {
  if (node.cuda || !node.driver) return node.cuda;
  return catalog::cuda_of_driver_branch(node.driver->major);
}

std::string describe_driver(const TargetMachine& node) {
  const auto range = driver_range(node);
  const auto cuda = cuda_of(node);
  if (!range) return cuda ? "a driver for CUDA " + to_string(*cuda) : "an unknown driver";
  const std::string version =
      node.driver ? to_string(*node.driver) : std::to_string(range->least.major);
  return cuda ? fmt::format("driver {} (CUDA {})", version, to_string(*cuda)) : "driver " + version;
}

std::string likely_processor(Targets node) {
  if (!node.empty() && !node.front().processor.empty()) return node.front().processor;
  std::string likely;
  for (const TargetMachine& gpu : node) {
    if (catalog::comes_with_arm(gpu.capability, gpu.label())) return "aarch64";
    if (!gpu.name.empty() || catalog::names_a_model(gpu.typed)) likely = "x86_64";
  }
  return likely;
}

std::vector<Brand> possible_brands(const TargetMachine& gpu) {
  std::vector<Brand> possible{brands.begin(), brands.end()};
  const auto names = words(brands_of(catalog::product_line_of(gpu.capability, gpu.label())));
  if (!names.empty()) {
    std::erase_if(possible, [&](const Brand& each) { return !contains(names, each.name); });
  }
  return possible;
}

}  // namespace cudactl::compat
