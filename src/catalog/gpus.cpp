#include "catalog/gpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::catalog {
namespace {

/// One chip is sold at several tensor rates (an H20 has a quarter of an H100's), so a rate holds
/// only for the models that are named.
struct TensorRate {
  std::string_view models;
  int per_clock = 0;
};

/// The units, the capacity and the rates are those of one multiprocessor, and 0 where unknown.
struct Architecture {
  ComputeCapability capability;
  std::optional<Version> first_cuda;
  std::string_view models;
  bool tegra = false;
  bool data_centre = false;  ///< No GeForce has this capability.
  int fp32_units = 0;
  int fp64_units = 0;
  std::optional<Capacity> capacity;
  TensorRate tensor_rates[2];
};

constexpr auto architectures = std::to_array<Architecture>({
    {.capability{3, 0}, .first_cuda = Version{5, 0}, .models = "k10"},
    {.capability{3, 2}, .first_cuda = Version{6, 0}, .models = "tk1", .tegra = true},
    {.capability{3, 5}, .first_cuda = Version{5, 0}, .models = "k20 k40"},
    {.capability{3, 7}, .first_cuda = Version{6, 5}, .models = "k80"},
    {.capability{5, 0},
     .first_cuda = Version{6, 0},
     .models = "m10 gtx750",
     .fp32_units = 128,
     .fp64_units = 4},
    {.capability{5, 2},
     .first_cuda = Version{6, 5},
     .models = "m4 m40 m60 m2000 m4000 m5000 m6000 gtx950 gtx960 gtx970 gtx980",
     .fp32_units = 128,
     .fp64_units = 4},
    {.capability{5, 3},
     .first_cuda = Version{7, 0},
     .models = "tx1 jetsonnano",
     .tegra = true,
     .fp32_units = 128,
     .fp64_units = 4},
    {.capability{6, 0},
     .first_cuda = Version{8, 0},
     .models = "p100 gp100",
     .data_centre = true,
     .fp32_units = 64,
     .fp64_units = 32},
    {.capability{6, 1},
     .first_cuda = Version{8, 0},
     .models =
         "p4 p40 p400 p600 p620 p1000 p2000 p2200 p4000 p5000 p6000 titanxp gt1030 gtx1050 gtx1060 "
         "gtx1070 gtx1080",
     .fp32_units = 128,
     .fp64_units = 4},
    {.capability{6, 2},
     .first_cuda = Version{8, 0},
     .models = "tx2",
     .tegra = true,
     .fp32_units = 128,
     .fp64_units = 4},
    {.capability{7, 0},
     .first_cuda = Version{9, 0},
     .models = "v100 v100s gv100 titanv",
     .fp32_units = 64,
     .fp64_units = 32,
     .capacity = Capacity{64, 32, 96},
     .tensor_rates{{"v100 v100s", 1024}}},
    {.capability{7, 2},
     .first_cuda = Version{10, 0},
     .models = "xavier",
     .tegra = true,
     .fp32_units = 64,
     .capacity = Capacity{64, 32, 96}},
    {.capability{7, 5},
     .first_cuda = Version{10, 0},
     .models = "t4 t4g t400 t600 t1000 t1200 t2000 titanrtx gtx1630 gtx1650 gtx1660 rtx2060 "
               "rtx2070 rtx2080 "
               "quadrortx3000 quadrortx4000 quadrortx5000 quadrortx6000 quadrortx8000",
     .fp32_units = 64,
     .fp64_units = 2,
     .capacity = Capacity{32, 16, 64},
     .tensor_rates{{"t4", 1024}, {"geforce", 512}}},
    {.capability{8, 0},
     .first_cuda = Version{11, 0},
     .models = "a30 a100 a100d a800",
     .data_centre = true,
     .fp32_units = 64,
     .fp64_units = 32,
     .capacity = Capacity{64, 32, 164},
     .tensor_rates{{"a30 a100 a800", 2048}}},
    {.capability{8, 6},
     .first_cuda = Version{11, 1},
     .models =
         "a2 a10 a10g a16 a40 a400 a500 a1000 a2000 a3000 a4000 a4500 a5000 a5500 a6000 rtx2050 "
         "rtx3050 rtx3060 rtx3070 rtx3080 rtx3090",
     .fp32_units = 128,
     .fp64_units = 2,
     .capacity = Capacity{48, 16, 100},
     .tensor_rates{{"a2 a10 a16 a40", 1024}, {"geforce", 512}}},
    {.capability{8, 7},
     .first_cuda = Version{11, 4},
     .models = "orin",
     .tegra = true,
     .fp32_units = 128,
     .capacity = Capacity{48, 16, 164}},
    {.capability{8, 8}, .first_cuda = Version{13, 0}},
    {.capability{8, 9},
     .first_cuda = Version{11, 8},
     .models =
         "l2 l4 l20 l40 l40s rtx500ada rtx1000ada rtx2000ada rtx3000ada rtx3500ada rtx4000ada "
         "rtx4500ada rtx5000ada rtx5880ada rtx6000ada rtx4050 rtx4060 rtx4070 rtx4080 "
         "rtx4090",
     .fp32_units = 128,
     .fp64_units = 2,
     .capacity = Capacity{48, 24, 100},
     .tensor_rates{{"l4 l40s", 1024}, {"geforce", 512}}},
    {.capability{9, 0},
     .first_cuda = Version{11, 8},
     .models = "h20 h100 h200 h800 gh200",
     .data_centre = true,
     .fp32_units = 128,
     .fp64_units = 64,
     .capacity = Capacity{64, 32, 228},
     .tensor_rates{{"h100 h200 h800 gh200", 4096}}},
    {.capability{10, 0},
     .first_cuda = Version{12, 8},
     .models = "b100 b200 gb200",
     .data_centre = true,
     .fp32_units = 128,
     .fp64_units = 64,
     .capacity = Capacity{64, 32, 228},
     .tensor_rates{{"b200 gb200", 8192}}},
    {.capability{10, 1}, .first_cuda = Version{12, 8}, .tegra = true},
    {.capability{10, 3},
     .first_cuda = Version{12, 9},
     .models = "b300 gb300",
     .data_centre = true,
     .fp32_units = 128,
     .fp64_units = 2,
     .capacity = Capacity{64, 32, 228},
     .tensor_rates{{"b300 gb300", 8192}}},
    {.capability{10, 7}},
    {.capability{11, 0},
     .first_cuda = Version{13, 0},
     .models = "thor",
     .tegra = true,
     .fp32_units = 128,
     .capacity = Capacity{48, 24, 228}},
    {.capability{12, 0},
     .first_cuda = Version{12, 8},
     .models =
         "rtxpro2000 rtxpro4000 rtxpro4500 rtxpro5000 rtxpro6000 rtx5050 rtx5060 rtx5070 rtx5080 "
         "rtx5090",
     .fp32_units = 128,
     .fp64_units = 2,
     .capacity = Capacity{48, 24, 100},
     .tensor_rates{{"geforce", 512}}},
    {.capability{12, 1},
     .first_cuda = Version{12, 9},
     .models = "gb10 dgxspark",
     .fp32_units = 128,
     .fp64_units = 2,
     .capacity = Capacity{48, 24, 100}},
});

constexpr std::string_view turing_without_tensor_cores =
    "gtx t400 t500 t550 t600 t1000 t1200 t2000 mx450 mx550";
constexpr std::string_view reduced_fp64 = "h20 h800 cmp";
/// These share their capability with GPUs for desktops.
constexpr std::string_view data_centre_models =
    "k10 k20 k40 k80 m4 m10 m40 m60 p4 p40 v100 v100s t4 t4g a2 a10 a10g a16 a40 l2 l4 l20 l40 "
    "l40s";
constexpr std::string_view arm_models = "gh200 gb200 gb300 t4g";
constexpr ComputeCapability gb10{12, 1};

/// From this major version on, the table may lack chips that are newer than this program.
constexpr int first_open_major = 10;
constexpr int last_plausible_major = 25;

const Architecture* find(ComputeCapability capability) {
  const auto* const row = std::ranges::find(architectures, capability, &Architecture::capability);
  return row == architectures.end() ? nullptr : row;
}

std::vector<std::string> parts_of(std::string_view name) {
  std::string lowered = lower(name);
  std::erase(lowered, '_');
  return words(replace_all(replace_all(lowered, "-", " "), ",", " "));
}

/// Whether one of the models is a whole word of a name such as "NVIDIA A100-SXM4-80GB".
bool is_named(std::string_view models, std::string_view name) {
  const auto parts = parts_of(name);
  return std::ranges::any_of(words(models),
                             [&](const std::string& model) { return contains(parts, model); });
}

struct Model {
  std::string name;  ///< As the table spells it.
  ComputeCapability capability;
};

std::optional<Model> find_model(std::string_view name) {
  if (name.ends_with("super")) name.remove_suffix(5);
  if (name.ends_with("ti")) name.remove_suffix(2);
  const std::string model{name};
  for (const auto& row : architectures) {
    for (const auto& gpu : words(row.models)) {
      if (gpu == model || gpu == "rtx" + model || "rtx" + gpu == model)
        return Model{gpu, row.capability};
    }
  }
  return std::nullopt;
}

/// The models in a name, which may spell each in up to three words, as "RTX 6000 Ada" does.
std::vector<std::string> models_in(std::string_view name) {
  const auto parts = parts_of(name);
  std::vector<std::string> models;
  for (std::size_t first = 0; first < parts.size(); ++first) {
    std::string joined;
    for (std::size_t i = first; i < std::min(first + 3, parts.size()); ++i) {
      if (auto model = find_model(joined += parts[i])) add_once(models, std::move(model->name));
    }
  }
  return models;
}

/// GeForce models are numbered such as RTX 4090, and those for workstations such as RTX 4000.
bool is_geforce_model(std::string_view model) {
  return model.starts_with("gt") ||
         (model.starts_with("rtx") && model.size() == 7 && model[5] >= '5');
}

}  // namespace

bool may_exist(ComputeCapability capability) {
  return find(capability) != nullptr ||
         (capability.major >= first_open_major && capability.major <= last_plausible_major);
}

std::optional<ComputeCapability> capability_of_model(std::string_view name) {
  const auto model = find_model(name);
  return model ? std::optional{model->capability} : std::nullopt;
}

ProductLine product_line_of(ComputeCapability capability, std::string_view name) {
  const auto models = models_in(name);
  if (contains(lower(name), "titan")) return ProductLine::titan;
  if (is_named("geforce gtx", name) || std::ranges::any_of(models, is_geforce_model)) {
    return ProductLine::geforce;
  }
  if (is_named("grid", name)) return ProductLine::grid;
  if (is_named("quadro rtx", name)) return ProductLine::workstation;
  const auto* const row = find(capability);
  const bool data_centre = is_named("tesla", name) ||
                           is_named(data_centre_models, join(models, " ")) ||
                           (row != nullptr && row->data_centre);
  if (data_centre) return ProductLine::data_centre;
  return models.empty() || comes_with_arm(capability, name) ? ProductLine::unknown
                                                            : ProductLine::workstation;
}

bool names_a_model(std::string_view name) { return !models_in(name).empty(); }

bool comes_with_arm(ComputeCapability capability, std::string_view name) {
  return capability == gb10 || is_tegra(capability) ||
         is_named(arm_models, join(models_in(name), " "));
}

std::vector<std::string> architecture_and_model_names() {
  std::vector<std::string> names;
  names.reserve(architectures.size());
  for (const auto& row : architectures) {
    names.push_back(fmt::format("sm_{}{}", row.capability.major, row.capability.minor));
  }
  for (const auto& row : architectures) {
    std::ranges::move(words(row.models), std::back_inserter(names));
  }
  return names;
}

bool is_tegra(ComputeCapability capability) {
  const auto* const row = find(capability);
  return row != nullptr && row->tegra;
}

std::optional<Version> first_cuda_for(ComputeCapability capability) {
  const auto* const row = find(capability);
  return row != nullptr ? row->first_cuda : std::nullopt;
}

std::optional<Capacity> capacity_of(ComputeCapability capability) {
  const auto* const row = find(capability);
  return row != nullptr ? row->capacity : std::nullopt;
}

bool has_tensor_cores(ComputeCapability capability, std::string_view name) {
  return capability.major > 7 ||
         (capability.major == 7 && !is_named(turing_without_tensor_cores, name));
}

Peaks peaks_of(ComputeCapability capability, std::string_view name) {
  const auto* const row = find(capability);
  Peaks peaks;
  if (row == nullptr) return peaks;
  // A fused multiply-add counts as two operations.
  if (row->fp32_units > 0) peaks.fp32 = 2 * row->fp32_units;
  if (row->fp64_units > 0 && !is_named(reduced_fp64, name)) peaks.fp64 = 2 * row->fp64_units;
  for (const auto& [models, per_clock] : row->tensor_rates) {
    if (is_named(models, name) && has_tensor_cores(capability, name)) peaks.tensor = per_clock;
  }
  return peaks;
}

}  // namespace cudactl::catalog
