// The rules for a package that has no function of its own in the table of frameworks.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "catalog/libraries.hpp"
#include "files/bad_file.hpp"
#include "loader/search.hpp"
#include "python/blame.hpp"
#include "python/fixes.hpp"
#include "python/frameworks.hpp"
#include "python/native.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::python {
namespace {

constexpr std::size_t most_loaded_extensions = 8;

/// Whether each package that the user asked for, and that brings this one, brings torch as well.
bool comes_with_torch(const Inspection& inspection) {
  const Installed& installed = inspection.context.installed;
  for (const Distribution& each : installed.all()) {
    if (each.is_requested && installed.leads_to(each, inspection.distribution, Extras::known) &&
        !installed.leads_to(each, inspection.context.torch->distribution, Extras::known)) {
      return false;
    }
  }
  return true;
}

/// A package that asks for a library's wheel also loads it. Any other finds it only if something
/// has loaded it before, which is possible if torch does or if its own Python code may.
void preload_for(Inspection& inspection, const std::string& name, std::string_view caller = {}) {
  const InspectionContext& context = inspection.context;
  loader::Loader before = inspection.loader;
  const auto files = inspection.preload_from_wheels(name, caller);
  if (caller.empty()) inspection.package.preloads = files;
  if (inspection.distribution == nullptr) return;
  const auto stray = std::ranges::find_if(files, [&](const std::string& file) {
    return !context.installed.leads_to(*inspection.distribution, context.installed.owner(file),
                                       Extras::all);
  });
  if (stray == files.end()) return;
  const bool torch_has_it =
      context.torch != nullptr && context.torch->loader.find(base_name(*stray)) != nullptr;
  // What is opened by name is opened at first use, and by then such a program has imported torch.
  if (torch_has_it && !caller.empty() && comes_with_torch(inspection)) return;
  if (!torch_has_it && !inspection.trace().may_preload && !inspection.trace().sources.empty()) {
    inspection.loader = std::move(before);
    inspection.package.preloads.clear();
    return;
  }
  Finding finding =
      warn("env.needs-preload", "{} finds the {} of {} only if something has loaded it first",
           inspection.package.title(), base_name(*stray), context.installed.owner(*stray)->name)
          .with_catalogue_fix(Owner::job, {loader::prepend_library_path(files)});
  if (torch_has_it) finding.fix = "Import torch first, or put it on the loader's path.";
  inspection.limit(PackageVerdict::unknown, std::move(finding));
}

/// torch keeps no binary interface from one release to the next, except for its stable one.
void check_pin(Inspection& inspection, const std::string& main) {
  auto mismatch = find_torch_mismatch(inspection);
  const loader::LoadedObject* const object = inspection.loader.find(main);
  if (!mismatch || object == nullptr) return;
  for (const loader::Import& symbol : object->elf->imports()) {
    if (!symbol.name.starts_with("_ZN3c10") && !symbol.name.starts_with("_ZN2at")) continue;
    return inspection.limit(
        PackageVerdict::unknown,
        std::move(*mismatch).with_evidence("it loads, but may refuse this torch or crash"));
  }
}

bool asks_for_gpu_stack(const Distribution& distribution) {
  return std::ranges::any_of(distribution.requirements, [](const Requirement& each) {
    return each.name == "torch" || each.name.starts_with("nvidia-") ||
           each.name.starts_with("cuda-");
  });
}

/// If a library is lost that may have been the main one, no other must stand in for it.
bool inspect_loss(Inspection& inspection, const std::optional<MainLibrary>& main) {
  const files::System& system = inspection.context.system;
  const RecordedFile* const lost = find_lost_library(system, *inspection.distribution);
  if (lost == nullptr) return false;
  const bool has_code = main && main->has_code;
  if (has_code && system.files.status(main->path).value_or(files::FileInfo{}).size > lost->size)
    return false;
  const bool is_for_gpu = main || asks_for_gpu_stack(*inspection.distribution);
  // People delete files to make an image smaller, but nobody truncates one on purpose.
  const bool is_cut = system.files.exists(lost->path);
  if (!is_for_gpu && !is_cut) return false;
  inspection.package.main_library = lost->path;
  if (const auto failure = inspection.loader.open(lost->path);
      failure && !is_cut_short(system, *lost)) {
    inspection.limit(is_for_gpu && !has_code ? PackageVerdict::broken : PackageVerdict::unknown,
                     blame(inspection, *failure));
  }
  return true;
}

bool is_cpu_build(const Distribution& distribution) {
  // conda marks a build as "cpu" only where there is another, and also marks many mere
  // dependencies.
  return gpu_rank(distribution.name) < 0 || distribution.version.ends_with("+cpu") ||
         (distribution.is_requested && contains(distribution.conda_build, "cpu"));
}

/// Whether the failure can be that of an optional part. One that comes of a broken requirement or a
/// damaged file cannot: it shows that the installation is not what the packages were made for.
bool may_be_optional(const Finding& failure) {
  if (failure.id == "env.torch-mismatch") return failure.reason != "env.broken-requirement";
  return is_one_of(failure.id,
                   {"env.missing-library", "env.library-off-path", "env.undefined-symbol"});
}

/// A family of libraries for the versions of a system library, such as FFmpeg, serves only some
/// features if the package has another library that loads.
bool serves_one_feature(const Inspection& inspection, const MainLibrary& main,
                        const Finding& failure) {
  if (!main.is_variant || failure.reason != "env.system-library") return false;
  const auto other = find_main_library(inspection.context, *inspection.distribution, main.path);
  loader::Loader trial = inspection.loader;
  return other && !trial.open(other->entry);
}

/// A main library that does not load fails the package only where that is known to matter: its
/// import needs the library, or the user asked for this very package.
void weigh_failure(Inspection& inspection, const MainLibrary& main) {
  Package& package = inspection.package;
  Finding failure = package.obstacle.value();
  if (inspection.trace().needs(main.entry) || inspection.trace().needs(main.path) ||
      !may_be_optional(failure))
    return;
  if (serves_one_feature(inspection, main, failure)) {
    failure.evidence.emplace_back("only some of its features need that");
  } else if (package.is_requested) {
    return;
  } else if (main.is_variant && failure.id == "env.torch-mismatch") {
    inspection.unevaluated = "has no library for this torch, and may need none";
  } else if (failure.id != "env.torch-mismatch" && failure.reason != "env.system-library") {
    inspection.unevaluated =
        fmt::format("may do without its {}, which does not load by itself", base_name(main.entry));
  } else {
    const auto dependents = inspection.context.installed.dependents(inspection.distribution->name);
    failure.evidence.push_back(fmt::format("it was installed only for {}, which may do without it",
                                           dependents.at(0).dependent->name));
  }
  package.verdict = PackageVerdict::native;
  inspection.limit(PackageVerdict::unknown, std::move(failure));
}

void load_extensions(Inspection& inspection) {
  std::size_t loaded = 0;
  for (const ImportTrace::Reached& extension : inspection.trace().extensions) {
    if (extension.necessity != Necessity::certain || ++loaded > most_loaded_extensions) return;
    // Python code that runs before an extension's import can have loaded anything for it.
    loader::Loader trial = inspection.loader;
    const auto failure = trial.open(extension.name);
    const bool is_beside = failure && failure->kind == loader::LoadFailure::Kind::not_found &&
                           !inspection.context.installed.named(failure->library).empty();
    if (!failure) inspection.loader = std::move(trial);
    if (failure && !is_beside && !inspection.trace().may_preload)
      return inspection.add_failure(*failure);
  }
}

/// A package whose kernels load still fails if a binding beside them is for another torch, and if
/// its import needs that binding or it pins that other torch.
void check_torch_binding(Inspection& inspection, const MainLibrary& main) {
  if (main.torch_binding.empty() || inspection.context.torch == nullptr || inspection.is_broken())
    return;
  Inspection binding{inspection.context, inspection.package, inspection.distribution};
  if (!binding.after_torch()) return;
  const auto mismatch = find_torch_mismatch(binding);
  const bool matters =
      inspection.trace().needs(main.torch_binding) || (mismatch && !may_be_optional(*mismatch));
  if (!matters || binding.load(main.torch_binding)) return;
  const Finding failure = binding.package.obstacle.value_or(Finding{});
  if (failure.id == "env.torch-mismatch")
    inspection.limit(PackageVerdict::broken, failure, Opened::at_import);
}

void inspect_main_library(Inspection& inspection, const MainLibrary& main) {
  Package& package = inspection.package;
  const Inspection* const torch = inspection.context.torch;
  const bool usable = !main.needs_torch || inspection.after_torch();
  if (!main.needs_torch && torch != nullptr && torch->package.verdict >= PackageVerdict::unknown &&
      contains(inspection.trace().others, "torch", &ImportTrace::Reached::name)) {
    inspection.join_torch();
  }
  if (main.cuda_major != 0) package.cuda = std::to_string(main.cuda_major);
  package.variant_code = main.variant_code;
  package.other_code = main.other_code;
  inspection.set_main_library(main.path);
  if (!usable) {
    inspection.is_relevant = main.needs_cuda;
    return;
  }
  preload_for(inspection, main.entry);
  if (inspection.load(main.entry)) {
    load_extensions(inspection);
    check_pin(inspection, main.path);
    check_torch_binding(inspection, main);
    if (!main.needs_torch) load_named_in_strings(inspection, main.path);
    if (!main.needs_cuda && is_cpu_build(*inspection.distribution)) inspection.add_cpu_build();
  } else {
    weigh_failure(inspection, main);
  }
  // An extension for the CPU is of interest only if it is the wrong one for this torch.
  inspection.is_relevant =
      main.needs_cuda || (package.obstacle &&
                          is_one_of(package.obstacle->id, {"env.torch-mismatch", "env.cpu-build"}));
}

std::vector<std::string> names_in(const Inspection& inspection, const std::string& path) try {
  return cuda_names_in_strings(*inspection.context.system.files.open(path));
} catch (const files::BadFile&) {
  return {};
}

/// Of the names under which a file may ask for one library, one that loads, or else the likeliest.
std::string pick_name(const Inspection& inspection, const std::vector<std::string>& names,
                      const std::string& caller) {
  for (const std::string& name : names) {
    loader::Loader trial = inspection.loader;
    if (!trial.open(name, Inspection::Scope::local, caller) ||
        !inspection.context.installed.named(name).empty())
      return name;
  }
  return std::ranges::max(names);
}

}  // namespace

void load_named_in_strings(Inspection& inspection, const std::string& main_library) {
  std::vector<std::string> callers;
  for (const loader::LoadedObject& object : inspection.loader.objects()) {
    // NVIDIA's libraries under their own names find their parts beside them, and are checked apart.
    const std::string name = base_name(object.path);
    const bool is_plain_nvidia = catalog::nvidia_library(name) != nullptr && !contains(name, "-");
    const bool is_packaged = inspection.context.installed.owner(object.path) != nullptr;
    if (object.elf && (object.path == main_library ||
                       (is_packaged && !is_plain_nvidia && inspection.has_brought(object)))) {
      callers.push_back(object.path);
    }
  }
  for (const std::string& caller : callers) {
    const catalog::NvidiaLibrary* const self = catalog::nvidia_library(base_name(caller));
    std::map<std::string, std::vector<std::string>> by_stem;
    for (const std::string& name : names_in(inspection, caller)) {
      const std::string stem = name.substr(0, name.find(".so"));
      // Other libraries than these three serve optional features, and so do cuDNN's training parts.
      const bool is_part = self != nullptr && catalog::nvidia_library(name) == self &&
                           stem != self->stem && !contains(stem, "_train") &&
                           !contains(stem, "_adv");
      if (is_part || (self == nullptr && is_one_of(stem, {"libcudart", "libcublas", "libcudnn"})))
        by_stem[stem].push_back(name);
    }
    std::vector<std::string> wanted;
    for (const auto& [stem, names] : by_stem) {
      const bool is_own = caller == main_library ||
                          inspection.context.installed.owner(caller) == inspection.distribution;
      const bool decides = self != nullptr || (is_own && !inspection.package.code.empty());
      const std::string name = pick_name(inspection, names, caller);
      // A name without a version may be a last resort, after the wheel that the package requires.
      const auto wheel = provider_of(inspection, name);
      const bool is_fallback = name.ends_with(".so") && wheel &&
                               inspection.distribution != nullptr &&
                               inspection.distribution->requirement(wheel->name) != nullptr;
      if (!decides || is_fallback ||
          (stem == "libcudart" && (names.size() > 1 || name.ends_with(".so")))) {
        inspection.loader.open(name, Inspection::Scope::local, caller);
        continue;
      }
      if (const int major = catalog::cuda_major_in_name(name);
          major != 0 && inspection.package.cuda.empty()) {
        inspection.package.cuda = std::to_string(major);
      }
      preload_for(inspection, name, caller);
      wanted.push_back(name);
    }
    inspection.load_all(wanted, caller);
  }
}

void inspect_any(Inspection& inspection) {
  Package& package = inspection.package;
  const Distribution& distribution = *inspection.distribution;
  const auto main = find_main_library(inspection.context, distribution);
  if (package.module.empty()) package.module = module_of(distribution, main ? main->entry : "");
  if (inspect_loss(inspection, main)) return;
  if (main || !package.framework.empty()) check_own_files(inspection);
  if (inspection.is_broken()) return;
  if (!main) {
    // A CPU build that goes with a CPU build of torch is no cause of its own.
    const Inspection* const torch = inspection.context.torch;
    const bool follows_torch = torch != nullptr && torch->package.verdict == PackageVerdict::cpu &&
                               (distribution.requirement("torch") != nullptr ||
                                distribution.requirement("pytorch") != nullptr);
    inspection.is_relevant =
        !package.framework.empty() || (is_cpu_build(distribution) && !follows_torch);
    return inspection.add_cpu_build();
  }
  inspect_main_library(inspection, *main);
}

}  // namespace cudactl::python
