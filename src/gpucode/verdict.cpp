#include "gpucode/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"
#include "support/strings.hpp"

namespace cudactl::gpucode {
namespace {

/// What the groups of a file add up to.
struct Tally {
  std::uint64_t native = 0, jit = 0, unknown = 0, refused = 0;
  std::set<KernelImage> native_images, jit_images, all_images;
  std::map<std::string, std::uint64_t> gaps;
  std::optional<Choice> refusal, doubt;  // The most telling of each.
};

/// Where the linked cubin does not fit, the driver links again from the inputs, if all of them do.
std::optional<Choice> choose_relink(const Contents& file, const TargetMachine& target) {
  std::optional<Choice> worst;
  for (const auto& group : file.groups) {
    if (group.role != Role::link_input) continue;
    const Choice choice = choose(file, group, target);
    if (!worst || choice.verdict < worst->verdict) worst = choice;
  }
  // A link that lacks an input fails for want of that input's symbols.
  if (worst && worst->error == LoadError::no_binary_for_gpu) worst->error = LoadError::not_found;
  return worst;
}

void count(Tally& tally, const ModuleGroup& group, const Choice& choice) {
  if (choice.runs()) {
    const bool native = choice.verdict == Verdict::native;
    (native ? tally.native : tally.jit) += group.count;
    (native ? tally.native_images : tally.jit_images).insert(*choice.image);
    return;
  }
  const bool unknown = choice.verdict == Verdict::unknown;
  (unknown ? tally.unknown : tally.refused) += group.count;
  tally.gaps[code_names(group.images)] += group.count;
  // A module that has an image and still fails says more than one that has none.
  auto& kept = unknown ? tally.doubt : tally.refusal;
  const auto weight = [](const Choice& c) {
    return std::tuple{c.image.has_value(), c.obstacle != Obstacle::lto_only,
                      c.image ? c.image->isa : Version{}};
  };
  if (!kept || weight(*kept) < weight(choice)) kept = choice;
}

Tally tally_up(const Contents& file, const TargetMachine& target) {
  Tally tally;
  const auto relink = choose_relink(file, target);
  for (const auto& group : file.groups) {
    if (group.role != Role::stub) tally.all_images.insert(group.images.begin(), group.images.end());
    if (!group.counts()) continue;
    const Choice choice = choose(file, group, target);
    count(tally, group, group.role == Role::linked && !choice.runs() && relink ? *relink : choice);
  }
  return tally;
}

std::string names_of(const std::set<KernelImage>& images) {
  return code_names(std::vector<KernelImage>{images.begin(), images.end()});
}

std::string rebuild_advice(const Contents& file, const TargetMachine& target) {
  const ComputeCapability gpu = target.capability;
  const Arch arch{gpu};
  std::string advice =
      fmt::format("use a build for {1}, or rebuild with -gencode arch={0},code={1}",
                  code_name(CodeKind::ptx, arch), to_string(arch));
  const auto first = catalog::first_cuda_for(gpu);
  if (const auto last = catalog::last_cuda_major_for(gpu)) {
    advice += fmt::format(" (CUDA {} or older)", *last);
  } else if (first && Version{file.cuda_major > 0 ? file.cuda_major : 12} < *first) {
    advice += fmt::format(" (CUDA {} or newer)", to_string(*first));
  }
  return advice;
}

/// The reason and the fix for one module's fate.
Evaluation explain(const Choice& choice, const Contents& file, const TargetMachine& target,
                   const std::string& built_for) {
  const std::string gpu = to_string(Arch{target.capability});
  const std::string image = choice.image ? code_name(choice.image->kind, choice.image->arch) : "";
  const std::string cuda = to_string(target.cuda.value_or(Version{}));
  Evaluation described{.verdict = choice.verdict, .error = choice.error};
  switch (choice.obstacle) {
    case Obstacle::none:
    case Obstacle::no_image:
      described.reason = fmt::format("no code for {}; built for {}", gpu, built_for);
      described.fix = rebuild_advice(file, target);
      break;
    case Obstacle::lto_only:
      described.reason = "holds only LTO-IR, which must be linked before it can be loaded";
      described.fix = fmt::format("link it with nvcc -dlto -arch={}, or with nvJitLink", gpu);
      break;
    case Obstacle::ptx_too_new:
      described.reason = fmt::format("its PTX ({}) is version {}, too new for a CUDA {} driver",
                                     image, to_string(choice.image->isa), cuda);
      described.fix = fmt::format(
          "install {}; or {}", catalog::driver_for(catalog::first_cuda_for(choice.image->isa)),
          catalog::first_cuda_for(choice.image->isa).major > target.cuda->major
              ? fmt::format("use a build made with CUDA {}", cuda)
              : rebuild_advice(file, target));
      described.culprit = Culprit::driver;
      break;
    case Obstacle::toolkit_too_new:
      described.reason =
          fmt::format("built with CUDA {}, too new for a CUDA {} driver", file.cuda_major, cuda);
      described.fix = fmt::format("install {}; or use a build made with CUDA {}",
                                  catalog::driver_for({file.cuda_major}), target.cuda->major);
      described.culprit = Culprit::driver;
      break;
    case Obstacle::jit_disabled:
      described.reason =
          fmt::format("needs JIT from {}, which {} forbids", image, target.jit.disable.front());
      described.fix = "unset " + join(target.jit.disable, " and ");
      described.culprit = Culprit::environment;
      break;
    case Obstacle::jit_forced:
      described.reason =
          fmt::format("{} hides its {} cubin, and no PTX fits", target.jit.force.front(), image);
      described.fix = "unset " + join(target.jit.force, " and ");
      described.culprit = Culprit::environment;
      break;
    case Obstacle::non_ascii:
      described.reason = fmt::format(
          "line {} has a character outside ASCII, which the driver refuses "
          "even in a comment",
          *file.non_ascii_line);
      described.fix = "remove the character";
      break;
    case Obstacle::unknown_kind:
      described.reason = fmt::format(
          "holds a kind of image that cudactl has no rules for, such as Tile IR, "
          "and no other that runs on {}",
          gpu);
      described.fix = "try it on that GPU: cudactl jit --load";
      break;
    case Obstacle::tegra_cubin:
      described.reason = fmt::format(
          "{} is a Tegra chip, which refuses an {} cubin under CUDA 12 and "
          "may under CUDA 13",
          gpu, image);
      described.fix = rebuild_advice(file, target);
      break;
    case Obstacle::zstd:
      described.reason =
          fmt::format("compressed with zstd, which a CUDA {} driver may not read", cuda);
      described.fix =
          fmt::format("install {}; or rebuild with --no-compress", catalog::driver_for({12, 4}));
      described.culprit = Culprit::driver;
      break;
  }
  return described;
}

Evaluation describe_success(const Tally& tally) {
  if (tally.jit == 0) {
    return {Verdict::native, fmt::format("runs its {} code", names_of(tally.native_images))};
  }
  const std::string which =
      tally.native == 0 ? ""
                        : fmt::format("{} of {} modules ", tally.jit, tally.jit + tally.native);
  return {Verdict::jit,
          fmt::format("{}compiled from {} PTX at first use", which, names_of(tally.jit_images))};
}

Evaluation describe_partial(const Tally& tally, Evaluation refusal) {
  const std::uint64_t running = tally.native + tally.jit;
  const std::string share =
      fmt::format("{} of {} modules will run", running, running + tally.refused + tally.unknown);
  refusal.verdict = Verdict::partial;
  if (tally.refusal->image) {
    refusal.reason = fmt::format("{}; for others, {}", share, refusal.reason);
  } else {
    refusal.routine = true;
    refusal.reason = share + "; the rest are for other GPUs, as is usual in tuned libraries";
    refusal.fix = "only if a program reports \"no kernel image\": " + refusal.fix;
  }
  return refusal;
}

Evaluation describe(const Contents& file, const TargetMachine& target, const Tally& tally) {
  const auto described = [&](const Choice& choice) {
    return explain(choice, file, target, names_of(tally.all_images));
  };
  // The runtime checks the driver's version before it looks at any module.
  if (!is_bare(file.format) && target.cuda && target.cuda->major < file.cuda_major) {
    return described(
        {.obstacle = Obstacle::toolkit_too_new, .error = LoadError::insufficient_driver});
  }
  const bool some_run = tally.native + tally.jit > 0;
  if (some_run && tally.refusal) return describe_partial(tally, described(*tally.refusal));
  if (tally.doubt) return described(*tally.doubt);
  return tally.refusal ? described(*tally.refusal) : describe_success(tally);
}

}  // namespace

Evaluation evaluate(const Contents& file, const TargetMachine& target) {
  if (file.module_count() == 0) {
    return {.reason =
                "no GPU code found; code that is generated at run time or kept in a private "
                "format cannot be seen"};
  }
  const Tally tally = tally_up(file, target);
  Evaluation evaluation = describe(file, target, tally);
  if (evaluation.error == LoadError::insufficient_driver) {
    evaluation.other_modules = file.module_count();
    return evaluation;
  }
  evaluation.other_modules = tally.refused + tally.unknown;
  evaluation.native_modules = tally.native;
  evaluation.jit_modules = tally.jit;
  for (const auto& [built_for, modules] : tally.gaps) {
    evaluation.gaps.push_back({built_for, modules});
  }
  std::ranges::stable_sort(evaluation.gaps, std::greater{}, &Gap::modules);
  if (file.byte_order_mark && evaluation.verdict == Verdict::jit) {
    evaluation.reason += ", once its byte-order mark is removed";
    evaluation.error = LoadError::invalid_image;
    evaluation.fix = "save it as plain ASCII, without the mark";
  }
  return evaluation;
}

const catalog::CudaError& error_row(LoadError error) {
  return *catalog::find_error(static_cast<int>(error));
}

}  // namespace cudactl::gpucode
