#include "compat/jit/kernel_gate.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "files/file_system.hpp"
#include "files/signatures.hpp"
#include "files/static_library.hpp"
#include "files/text.hpp"
#include "report/saved.hpp"
#include "support/strings.hpp"
#include "support/usage_error.hpp"

namespace cudactl::jit {
namespace {

using gpucode::KernelResources;
using gpucode::Occupancy;

constexpr std::size_t most_named_kernels = 5;
constexpr std::size_t most_regressions_of_a_kind = 50;

/// The demangled name is the key, since that of a kernel in an anonymous namespace holds a hash
/// which differs from build to build. Static kernels of several files may share a key.
using KernelKey = std::pair<std::string, gpucode::Arch>;
using KernelIndex = std::map<KernelKey, std::vector<const KernelResources*>>;

void add_to(KernelIndex& index, std::span<const KernelResources> kernels) {
  for (const KernelResources& kernel : kernels) {
    index[{gpucode::demangle(kernel.name), kernel.arch}].push_back(&kernel);
  }
}

std::string title_of(const KernelKey& key) {
  return fmt::format("{} on {}", key.first, to_string(key.second));
}

/// The keys of `index` that `other` lacks, by what they are without their parameters.
std::map<KernelKey, std::vector<KernelKey>> unpaired_by_stem(const KernelIndex& index,
                                                             const KernelIndex& other) {
  std::map<KernelKey, std::vector<KernelKey>> keys;
  for (const auto& each : index) {
    const KernelKey& key = each.first;
    if (other.contains(key)) continue;
    keys[{std::string{gpucode::without_parameters(key.first)}, key.second}].push_back(key);
  }
  return keys;
}

/// A kernel whose parameters have changed is still that kernel, unless overloads leave a doubt.
void follow_new_parameters(KernelIndex& before, const KernelIndex& now) {
  auto added = unpaired_by_stem(now, before);
  for (const auto& [stem, removed] : unpaired_by_stem(before, now)) {
    if (removed.size() != 1 || added[stem].size() != 1) continue;
    auto entry = before.extract(removed.front());
    entry.key() = added[stem].front();
    before.insert(std::move(entry));
  }
}

/// A saved report is text, packed or not. A pipe can be read only once, and is taken for a report.
bool is_build(const std::string& path) try {
  if (files::local_files().is_file(path)) files::stream_text(path, [](std::string_view) {});
  return files::local_files().is_directory(path);
} catch (const files::NotText&) {
  return true;
} catch (const files::BadFile&) {
  return false;  // Reading it as a report tells what is wrong.
}

KernelResources saved_kernel(const Value& saved, const std::string& path) {
  const auto number = [&](const char* key) -> std::optional<std::uint32_t> {
    const auto value = saved[key].integer();
    if (saved[key].is_null() || (value && std::in_range<std::uint32_t>(*value))) return value;
    throw UsageError{"{}: a kernel's {} is {}, which is no count", path, key, saved[key].text()};
  };
  const std::string arch = saved["arch"].text();
  const auto parsed =
      arch.starts_with("sm_") ? gpucode::Arch::from_text(arch.substr(3)) : std::nullopt;
  if (!parsed || !saved["name"].string() || !number("registers") || !number("sharedBytes") ||
      !saved.has("stackBytes")) {
    throw UsageError{"{}: a kernel lacks its name, arch, registers, sharedBytes or stackBytes",
                     path};
  }
  return {.name = saved["name"].text(),
          .arch = *parsed,
          .registers = number("registers").value_or(0),
          .shared_bytes = number("sharedBytes").value_or(0),
          .local_bytes = number("localBytes").value_or(0),
          .stack_bytes = number("stackBytes"),
          .max_threads = number("launchBounds").value_or(0),
          .barriers = number("barriers").value_or(0),
          .spills = number("stackBytes") == 0U ? 0U : number("spills")};
}

std::string stack_text(const KernelResources& kernel) {
  return kernel.stack_bytes ? fmt::format("{} bytes", *kernel.stack_bytes + kernel.local_bytes)
                            : "an unknown size";
}

/// Recursion leaves the size unknown, which counts as more than any.
std::uint64_t stack_of(const KernelResources& kernel) {
  return kernel.stack_bytes ? *kernel.stack_bytes + kernel.local_bytes : UINT64_MAX;
}

std::string resources_text(const KernelResources& kernel, const Occupancy& occupancy) {
  return fmt::format("{} registers and {} bytes of shared memory; {} of {} threads",
                     kernel.registers, kernel.shared_bytes, count_of(occupancy.blocks, "block"),
                     occupancy.block_size);
}

/// A spill needs a stack frame, so only the one or the other is named.
std::optional<Finding> compare_memory(const std::string& title, const KernelResources& before,
                                      const KernelResources& now) {
  if (before.spills == 0U && now.spills > 0U) {
    return fail("kernel.spill", "{} has begun to spill registers", title)
        .with_evidence(fmt::format(
            "{} that spill or reload, at {} registers; its stack frame has {}, and had {}",
            count_of(now.spills.value_or(0), "instruction"), now.registers, stack_text(now),
            stack_text(before)));
  }
  if (stack_of(now) <= stack_of(before)) return std::nullopt;
  if (stack_of(before) == 0)
    return fail("kernel.stack", "{} has gained a stack frame of {}", title, stack_text(now));
  return fail("kernel.stack", "the stack frame of {} has grown from {} to {}", title,
              stack_text(before), stack_text(now));
}

std::optional<Finding> compare_occupancy(const std::string& title, const KernelResources& before,
                                         const KernelResources& now,
                                         const gpucode::Launch& launch) {
  const auto old = occupancy_of(before, launch);
  const auto current = occupancy_of(now, launch);
  if (!old || !current) return std::nullopt;
  // If the old kernel could not be launched so either, both are compared at their best launch.
  if (old->blocks == 0 && (launch.block_size || launch.shared_bytes > 0))
    return compare_occupancy(title, before, now, {});
  if (current->share >= old->share) return std::nullopt;
  return fail("kernel.occupancy",
              "the occupancy of {} has fallen from {:.0f}% to {:.0f}%, limited by {}", title,
              100 * old->share, 100 * current->share, name_of(current->limit))
      .with_evidence("before: " + resources_text(before, *old))
      .with_evidence("now: " + resources_text(now, *current));
}

/// Kernels that share a name are paired in the order of their demands, the greatest first.
void compare_namesakes(const KernelKey& key, std::vector<const KernelResources*> before,
                       std::vector<const KernelResources*> now, bool has_launch_bounds,
                       const gpucode::Launch& launch, std::vector<Finding>& findings) {
  const auto demand = [](const KernelResources* kernel) {
    return std::tuple{stack_of(*kernel), kernel->registers, kernel->shared_bytes};
  };
  std::ranges::stable_sort(before, std::greater{}, demand);
  std::ranges::stable_sort(now, std::greater{}, demand);
  const std::size_t known = findings.size();
  for (std::size_t i = 0; i < std::min(before.size(), now.size()) && findings.size() == known;
       ++i) {
    KernelResources old = *before[i];
    old.gpu = now[i]->gpu;
    if (!has_launch_bounds) {
      old.max_threads = now[i]->max_threads;
      old.barriers = now[i]->barriers;
    }
    for (auto finding : {compare_memory(title_of(key), old, *now[i]),
                         compare_occupancy(title_of(key), old, *now[i], launch)}) {
      if (finding) findings.push_back(std::move(*finding).with_catalogue_fix(Owner::job));
    }
  }
}

/// The first findings of each kind stand alone, and the last of those lists the rest.
std::vector<Finding> by_kind(std::vector<Finding> regressions) {
  std::vector<Finding> findings;
  for (const std::string_view id : {"kernel.spill", "kernel.stack", "kernel.occupancy"}) {
    std::size_t count = 0;
    for (Finding& each : regressions) {
      if (each.id != id) continue;
      if (count > 0) each.fix.clear();
      if (++count <= most_regressions_of_a_kind) {
        findings.push_back(each);
      } else {
        findings.back().evidence.push_back("also, " + each.message);
      }
    }
  }
  return findings;
}

/// The kernels of `index` that `other` lacks. A whole architecture that it lacks takes one line.
void add_unpaired(std::string_view id, std::string_view how, const KernelIndex& index,
                  const KernelIndex& other, std::vector<Finding>& findings) {
  std::set<gpucode::Arch> archs;
  for (const auto& each : other) archs.insert(each.first.second);
  std::vector<std::string> lines;
  std::map<gpucode::Arch, std::size_t> whole_archs;
  std::size_t count = 0;
  for (const auto& [key, kernels] : index) {
    if (other.contains(key)) continue;
    ++count;
    archs.contains(key.second) ? lines.push_back(title_of(key)) : void(++whole_archs[key.second]);
  }
  if (count == 0) return;
  Finding& finding = findings.emplace_back(skip(id, "{} {}", count_of(count, "kernel"), how));
  for (const auto& [arch, kernels] : whole_archs) {
    finding.evidence.push_back(
        fmt::format("all of {}: {}", to_string(arch), count_of(kernels, "kernel")));
  }
  std::ranges::move(abridged(std::move(lines), 4 * most_named_kernels),
                    std::back_inserter(finding.evidence));
}

}  // namespace

Baseline read_baseline(const std::string& path, Targets targets) {
  Baseline baseline{path};
  if (is_build(path)) {
    const gpucode::InspectOptions options{
        .kernels_for = std::vector<TargetMachine>{targets.begin(), targets.end()}};
    for (gpucode::Input& input : gpucode::inspect({&path, 1}, options)) {
      for (gpucode::File& file : input.files) {
        if (!file.problem.empty()) throw UsageError{"{}: {}", file.path, file.problem};
        std::ranges::move(file.kernels.listed, std::back_inserter(baseline.kernels));
      }
    }
    if (baseline.kernels.empty())
      throw UsageError{"{}: the baseline holds no cubin for the target", path};
    return baseline;
  }
  const Value saved = read_saved_report(path, "jit");
  for (const Value& kernel : saved["kernels"].items())
    baseline.kernels.push_back(saved_kernel(kernel, path));
  baseline.has_launch_bounds =
      baseline.kernels.empty() || saved["kernels"].items().front().has("launchBounds");
  if (baseline.kernels.empty()) {
    throw UsageError{
        "{}: the baseline lists no kernel; save one with 'cudactl jit FILE --kernels --json'",
        path};
  }
  return baseline;
}

std::vector<Finding> kernel_findings(std::span<const gpucode::Input> inputs,
                                     const gpucode::Launch& launch) {
  std::vector<Finding> findings;
  for (const gpucode::Input& input : inputs) {
    std::vector<std::string> debug_builds;
    std::vector<std::string> failing_launches;
    for (const gpucode::File& file : input.files) {
      if (file.kernels.unread_cubins > 0) {
        findings.push_back(
            warn("binary.kernels",
                 "{}: the kernels of {} are not listed: damaged, or in a private format", file.path,
                 count_of(file.kernels.unread_cubins, "cubin")));
      }
      for (const KernelResources& kernel : file.kernels.listed) {
        const auto title = [&] { return title_of({gpucode::demangle(kernel.name), kernel.arch}); };
        if (kernel.debug) debug_builds.push_back(title());
        if (!launch.block_size && launch.shared_bytes == 0) continue;
        if (const auto occupancy = occupancy_of(kernel, launch);
            occupancy && occupancy->blocks == 0) {
          failing_launches.push_back(
              fmt::format("{}, for its {}", title(), name_of(occupancy->limit)));
        }
      }
    }
    if (!debug_builds.empty()) {
      findings.push_back(warn("kernel.debug", "{}: {} built with -G, and so not optimized",
                              input.path, count_of(debug_builds.size(), "kernel"))
                             .with_catalogue_fix(Owner::job));
      findings.back().evidence = abridged(std::move(debug_builds), most_named_kernels);
    }
    if (!failing_launches.empty()) {
      findings.push_back(warn("kernel.launch", "{}: such a launch fails for {}", input.path,
                              count_of(failing_launches.size(), "kernel")));
      findings.back().evidence = abridged(std::move(failing_launches), most_named_kernels);
    }
  }
  return findings;
}

std::vector<Finding> compare_kernels(std::span<const gpucode::Input> inputs,
                                     const Baseline& baseline, const gpucode::Launch& launch) {
  KernelIndex before;
  KernelIndex now;
  add_to(before, baseline.kernels);
  bool incomplete = false;
  for (const gpucode::Input& input : inputs) {
    for (const gpucode::File& file : input.files) {
      add_to(now, file.kernels.listed);
      incomplete |= !file.problem.empty() || file.kernels.unread_cubins > 0;
    }
  }
  follow_new_parameters(before, now);

  std::vector<Finding> regressions;
  std::size_t compared = 0;
  std::size_t without_occupancy = 0;
  std::set<gpucode::Arch> archs;
  for (const auto& [key, kernels] : now) {
    archs.insert(key.second);
    const auto old = before.find(key);
    if (old == before.end()) continue;
    ++compared;
    if (!occupancy_of(*kernels.front())) ++without_occupancy;
    compare_namesakes(key, old->second, kernels, baseline.has_launch_bounds, launch, regressions);
  }
  std::vector<Finding> findings = by_kind(std::move(regressions));

  constexpr std::string_view id = "kernel.baseline";
  if (std::ranges::none_of(before,
                           [&](const auto& each) { return archs.contains(each.first.second); })) {
    findings.push_back(
        fail(id, "no kernel could be compared: there is no cubin for an architecture that {} has",
             baseline.path)
            .with_catalogue_fix(Owner::job));
  } else if (incomplete && compared < before.size()) {
    findings.push_back(fail(
        id, "some kernels of {} may be in files or cubins that could not be read", baseline.path));
  } else if (compared == 0) {
    findings.push_back(
        warn(id, "nothing was compared: no kernel has the name of one in {}", baseline.path));
  } else if (without_occupancy > 0) {
    findings.push_back(warn(id,
                            "the occupancy of {} was not compared, since the limits of their "
                            "architecture are not known",
                            count_of(without_occupancy, "kernel")));
  } else if (findings.empty()) {
    findings.push_back(pass(id, "{} compared with {}, and none is worse",
                            count_of(compared, "kernel"), baseline.path));
  }
  add_unpaired("kernel.added", "not in the baseline", now, before, findings);
  add_unpaired("kernel.removed", "only in the baseline", before, now, findings);
  return findings;
}

}  // namespace cudactl::jit
