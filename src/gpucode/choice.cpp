#include "gpucode/choice.hpp"

#include <algorithm>
#include <array>

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"

namespace cudactl::gpucode {
namespace {

constexpr Version first_cuda_with_zstd{12, 4};

bool older_than(const TargetMachine& target, Version cuda) {
  return target.cuda && *target.cuda < cuda;
}

bool is_exact(const KernelImage& image, const TargetMachine& target) {
  return catalog::current_name(image.arch.capability) == catalog::current_name(target.capability);
}

bool fits(const KernelImage& image, const TargetMachine& target) {
  if (image.arch.suffix == Suffix::specific) return is_exact(image, target);
  const ComputeCapability built = catalog::current_name(image.arch.capability);
  const ComputeCapability gpu = catalog::current_name(target.capability);
  const bool portable = image.kind == CodeKind::ptx && image.arch.suffix == Suffix::none;
  return built <= gpu && (portable || built.major == gpu.major);
}

/// The driver takes the highest architecture that fits.
std::optional<KernelImage> best(const ModuleGroup& group, CodeKind kind,
                                const TargetMachine& target) {
  const auto rank = [](const KernelImage& image) {
    return Arch{catalog::current_name(image.arch.capability), image.arch.suffix};
  };
  std::optional<KernelImage> found;
  for (const auto& image : group.images) {
    if (image.kind != kind || !fits(image, target)) continue;
    if (!found || rank(*found) < rank(image)) found = image;
  }
  return found;
}

Choice refused(Obstacle obstacle, LoadError error, std::optional<KernelImage> image = {}) {
  return {Verdict::incompatible, image, obstacle, error};
}

Choice take_cubin(const Contents& file, const KernelImage& cubin, const TargetMachine& target) {
  if (older_than(target, {file.cuda_major})) {
    return refused(Obstacle::toolkit_too_new, LoadError::invalid_image, cubin);
  }
  return {Verdict::native, cubin};
}

Choice take_ptx(const Contents& file, const KernelImage& ptx, const TargetMachine& target) {
  if (!target.jit.disable.empty()) {
    return refused(Obstacle::jit_disabled, LoadError::jit_compilation_disabled, ptx);
  }
  // The driver does not go on to try an older PTX image.
  if (older_than(target, catalog::first_cuda_for(ptx.isa))) {
    return refused(Obstacle::ptx_too_new, LoadError::unsupported_ptx_version, ptx);
  }
  if (file.non_ascii_line) return refused(Obstacle::non_ascii, LoadError::invalid_ptx, ptx);
  if (!fits(ptx, target)) return refused(Obstacle::no_image, LoadError::invalid_ptx, ptx);
  return {Verdict::jit, ptx};
}

Choice choose_known(const Contents& file, const ModuleGroup& group, const TargetMachine& target) {
  // Bare PTX goes straight to the compiler, and a bare cubin is loaded even if JIT is forced.
  if (file.format == FileKind::ptx) return take_ptx(file, group.images.front(), target);
  const bool forced = !target.jit.force.empty() && file.format != FileKind::cubin;
  const auto cubin = best(group, CodeKind::cubin, target);
  const auto ptx = best(group, CodeKind::ptx, target);

  const bool inexact = cubin && !is_exact(*cubin, target);
  const bool doubtful = inexact && catalog::is_tegra(target.capability);
  if (ptx && (!cubin || forced || doubtful || (inexact && target.prefer_ptx))) {
    const Choice choice = take_ptx(file, *ptx, target);
    const bool cubin_may_serve = doubtful && !forced && !older_than(target, {13});
    if (choice.runs() || !cubin_may_serve) return choice;
  }
  if (cubin && forced) return refused(Obstacle::jit_forced, LoadError::no_binary_for_gpu, cubin);
  if (cubin && !doubtful) return take_cubin(file, *cubin, target);
  // Tegra takes no other chip's cubin under CUDA 12. Under 13, reports conflict.
  if (cubin && !older_than(target, {13})) return {Verdict::unknown, cubin, Obstacle::tegra_cubin};

  const bool lto_only = std::ranges::all_of(
      group.images, [](const KernelImage& image) { return image.kind == CodeKind::lto; });
  return refused(lto_only ? Obstacle::lto_only : Obstacle::no_image, LoadError::no_binary_for_gpu);
}

}  // namespace

Choice choose(const Contents& file, const ModuleGroup& group, const TargetMachine& target) {
  const Choice choice = choose_known(file, group, target);
  if (choice.runs() && choice.image->zstd && older_than(target, first_cuda_with_zstd)) {
    return {Verdict::unknown, choice.image, Obstacle::zstd};
  }
  const auto strange = std::ranges::find(group.images, CodeKind::unknown, &KernelImage::kind);
  if (!choice.runs() && strange != group.images.end()) {
    return {Verdict::unknown, *strange, Obstacle::unknown_kind};
  }
  return choice;
}

}  // namespace cudactl::gpucode
