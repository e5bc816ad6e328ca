// What can be wrong with the libraries of a package that loads.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "catalog/libraries.hpp"
#include "gpucode/optional_file.hpp"
#include "python/blame.hpp"
#include "python/fixes.hpp"
#include "python/native.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::python {
namespace {

using loader::LoadedObject;
using LoadScope = loader::Loader::Scope;

/// No convolution runs without these. Any others that lie beside them are loaded if they can be.
constexpr std::array cudnn_9_parts{
    "graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
constexpr std::array cudnn_8_parts{"ops_infer", "cnn_infer"};

/// It gives a copy, since loading more moves the objects.
std::optional<LoadedObject> own_library(const Inspection& inspection, std::string_view start) {
  for (const LoadedObject& object : inspection.loader.objects()) {
    if (object.elf && base_name(object.path).starts_with(start) && inspection.has_brought(object))
      return object;
  }
  return std::nullopt;
}

std::pair<int, int> minor_release(std::string_view version) {
  const Version release = release_of(version).value_or(Version{});
  return {release.major, release.minor};
}

/// cuDNN asks for a part by its full version first, and then by shorter names.
std::string part_name(const Inspection& inspection, const LoadedObject& cudnn,
                      const std::string& stem, Version release) {
  const std::string exact =
      fmt::format("{}.so.{}.{}.{}", stem, release.major, release.minor, release.patch);
  loader::Loader trial = inspection.loader;
  return trial.open(exact, LoadScope::local, cudnn.path)
             ? fmt::format("{}.so.{}", stem, release.major)
             : exact;
}

/// In cuDNN 9 it is the graph library that opens the engines, by its own search path.
bool load_cudnn_in_turn(Inspection& inspection, const LoadedObject& cudnn,
                        const std::vector<std::string>& parts) {
  std::vector<std::string> first;
  std::vector<std::string> engines;
  for (const std::string& part : parts) {
    (contains(part, "_engines_") || contains(part, "_heuristic") ? engines : first).push_back(part);
  }
  if (!inspection.load_all(first, cudnn.path)) return false;
  const LoadedObject graph = own_library(inspection, "libcudnn_graph.").value_or(cudnn);
  for (const std::string& engine : engines) {
    if (graph.found_by != loader::FoundBy::library_path) break;
    if (!inspection.loader.open(engine, LoadScope::local, graph.path)) continue;
    inspection.limit(
        PackageVerdict::broken,
        with_newer_library(fail("env.old-library", "{} gets a {} that cannot load {}",
                                inspection.package.title(), base_name(graph.path), engine),
                           inspection, graph));
    return false;
  }
  return inspection.load_all(engines, graph.path);
}

void load_cudnn_parts(Inspection& inspection, const LoadedObject& cudnn) {
  const files::FileSystem& files = inspection.context.system.files;
  const std::string name = base_name(cudnn.path);
  const std::string version = inspection.version_of(cudnn.path);
  const Version release = release_of(version.empty() ? name.substr(name.find(".so.") + 4) : version)
                              .value_or(Version{});
  const std::string directory = directory_of(files.real_path(cudnn.path).value_or(cudnn.path));
  std::vector<std::string> parts;
  const auto add = [&](const auto& names) {
    for (const char* part : names) {
      const std::string stem = std::string{"libcudnn_"} + part;
      const std::string file = fmt::format("{}.so.{}", stem, release.major);
      if (!inspection.context.installed.named(file).empty() ||
          files.is_file(fmt::format("{}/{}", directory, file))) {
        parts.push_back(part_name(inspection, cudnn, stem, release));
      }
    }
  };
  release.major == 8 ? add(cudnn_8_parts) : add(cudnn_9_parts);
  if (!load_cudnn_in_turn(inspection, cudnn, parts)) return;
  for (const std::string& file :
       files.glob(directory, fmt::format("libcudnn_*.so.{}", release.major))) {
    const std::string stem = base_name(file).substr(0, base_name(file).find('.'));
    inspection.loader.open(part_name(inspection, cudnn, stem, release), LoadScope::local,
                           cudnn.path);
  }

  for (const std::string& part : parts) {
    const LoadedObject& object = *inspection.loader.find(part);
    const std::string other = inspection.version_of(object.path);
    if (version.empty() || other.empty() || minor_release(other) == minor_release(version))
      continue;
    return inspection.limit(
        PackageVerdict::broken,
        with_newer_library(
            fail("env.old-library", "{} mixes two versions of cuDNN: {} is {}, but {} is {}",
                 inspection.package.title(), name, version, part, other),
            inspection, object));
  }
}

/// cuDNN and NVRTC are split into several files, which they open at first use.
void load_parts(Inspection& inspection) {
  if (const auto cudnn = own_library(inspection, "libcudnn.so."))
    load_cudnn_parts(inspection, *cudnn);
  if (const auto nvrtc = own_library(inspection, "libnvrtc.so.")) {
    const auto [major, minor] = minor_release(inspection.version_of(nvrtc->path));
    inspection.loader.open(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor),
                           LoadScope::local, nvrtc->path);
  }
}

/// cuDNN refuses a program that was built with a later minor version.
void check_cudnn(Inspection& inspection, const LoadedObject& cudnn) {
  const auto floor =
      own_requirement(
          inspection,
          catalog::nvidia_library("libcudnn")->wheel_for(inspection.package.cuda_major()))
          .floor();
  const std::string version = inspection.version_of(cudnn.path);
  if (!floor || version.empty() || minor_release(version) >= std::pair{floor->major, floor->minor})
    return;
  inspection.limit(
      PackageVerdict::broken,
      with_newer_library(fail("env.old-library", "{} needs cuDNN {}.{} or newer, but gets {}",
                              inspection.package.title(), floor->major, floor->minor, version),
                         inspection, cudnn));
}

/// It has the symbols, so it may well work, but it is not what the package was tested with.
void check_hiding(Inspection& inspection, const LoadedObject& object) {
  if (object.found_by != loader::FoundBy::library_path) return;
  const std::string name = base_name(object.path);
  const std::string version = inspection.version_of(object.path);
  for (const auto& [owner, file] : inspection.context.installed.named(name)) {
    if (version.empty() || !owner->name.starts_with("nvidia-") ||
        minor_release(version) >= minor_release(owner->version)) {
      continue;
    }
    return inspection.add_warning(with_newer_library(
        warn("env.shadowed-library", "{} gets {} {}, which is older than its own",
             inspection.package.title(), name, version),
        inspection, object));
  }
}

/// A build links against the toolkit's stub, and may keep its directory in the RPATH.
void check_stub(Inspection& inspection, const LoadedObject& driver) {
  if (!driver.answers_to("libcuda.so.1") || driver.path.empty()) return;
  const auto file =
      loader::examine_driver(inspection.context.system, {driver.path, driver.found_by});
  if (!file || !file->is_stub) return;
  inspection.limit(
      PackageVerdict::broken,
      fail("env.stub-driver", "{} gets the toolkit's stub in place of the driver, by its {}",
           inspection.package.title(), label_of(driver.found_by))
          .with_evidence("the loader takes " + driver.path)
          .with_catalogue_fix(Owner::image, {"rm " + shell_quote(driver.path)}));
}

/// Reports a file that one package has overwritten, and returns whether it did. That is no mistake
/// if the right package has won, and the other is there only because something requires it.
bool check_overwrite(Inspection& inspection, const std::vector<Ownership>& owners) {
  auto overwrite = find_overwrite(inspection, owners);
  if (!overwrite) return false;
  const auto& [winner, loser, wanted, finding] = *overwrite;
  if (winner == wanted && !loser->is_requested) return false;
  const bool is_cpu_twin = gpu_rank(winner->name) < gpu_rank(loser->name);
  // A cuDNN for another CUDA version opens that version's cuBLAS and NVRTC.
  const bool is_foreign_cudnn =
      winner != wanted && base_name(owners.front().file.path).starts_with("libcudnn");
  if (is_cpu_twin) overwrite->finding.message += ", which therefore runs on the CPU";
  if (is_cpu_twin || is_foreign_cudnn) {
    inspection.limit(PackageVerdict::broken, finding);
  } else if (!contains(inspection.package.warnings, finding.commands, &Finding::commands)) {
    inspection.add_warning(finding);
  }
  return true;
}

void check_loaded_objects(Inspection& inspection) {
  for (const LoadedObject& object : inspection.loader.objects()) {
    if (!inspection.has_brought(object)) continue;
    const std::string name = base_name(object.path);
    if (!object.elf) {
      check_stub(inspection, object);
    } else if (check_overwrite(inspection, inspection.context.installed.owners(object.path))) {
      continue;
    } else if (name.starts_with("libcudnn.so.")) {
      check_cudnn(inspection, object);
    } else if (catalog::nvidia_library(name) != nullptr && !name.starts_with("libcudnn")) {
      check_hiding(inspection, object);
    }
  }
}

bool is_optional_in(const Distribution& distribution, const std::string& path) {
  return !path.starts_with(distribution.directory) ||
         !gpucode::why_optional(path.substr(distribution.directory.size())).empty();
}

/// An install that was interrupted, or ran out of space, leaves a file that is opened only later.
void check_sizes(Inspection& inspection) {
  const InspectionContext& context = inspection.context;
  std::vector<const Distribution*> used{inspection.distribution};
  for (const LoadedObject& object : inspection.loader.objects()) {
    if (object.elf && inspection.has_brought(object))
      add_once(used, context.installed.owner(object.path));
  }
  std::erase(used, nullptr);
  for (const Distribution* distribution : used) {
    for (const RecordedFile& file : distribution->libraries) {
      if (!is_cut_short(context.system, file) || is_optional_in(*distribution, file.path)) continue;
      const auto size = context.system.files.status(file.path).value_or(files::FileInfo{}).size;
      return inspection.limit(PackageVerdict::broken,
                              blame_file(inspection, file.path,
                                         fmt::format("is cut short, at {} of its recorded {} bytes",
                                                     size, file.size.value_or(0))));
    }
  }
}

/// "312" from "_C.cpython-312-x86_64-linux-gnu.so". Empty for any other library.
std::string python_tag_of(const std::string& path) {
  constexpr std::string_view mark = ".cpython-";
  const std::string name = base_name(path);
  const auto at = name.find(mark);
  if (at == std::string::npos) return "";
  const auto start = at + mark.size();
  return name.substr(start, name.find_first_of("-.m", start) - start);
}

void check_python_tags(Inspection& inspection) {
  if (inspection.distribution == nullptr) return;
  const std::string& version = inspection.context.environment.version;
  std::string other;
  for (const RecordedFile& file : inspection.distribution->libraries) {
    const std::string tag = python_tag_of(file.path);
    // Beside a module for any Python, one for a single version is an optional part, as in vLLM.
    if (version.empty() || tag == replace_all(version, ".", "") || file.path.ends_with(".abi3.so"))
      return;
    if (tag.size() > 1) other = tag;
  }
  if (other.empty()) return;
  inspection.limit(
      PackageVerdict::broken,
      fail("env.interpreter", "{} is built for Python {}.{}, and this is {}",
           inspection.package.title(), other.front(), other.substr(1), version)
          .with_evidence("it lies in " + inspection.distribution->directory)
          .with_fix(Owner::image,
                    "Install it for this Python, and keep another's packages off PYTHONPATH.",
                    {inspection.context.reinstall(*inspection.distribution)}),
      Opened::at_import);
}

void check_files(Inspection& inspection) {
  const Distribution* const distribution = inspection.distribution;
  // conda moves files into packages of their own, and leaves the wheel's record as it was.
  if (distribution == nullptr || distribution->installer == "conda") return;
  std::vector<std::string> gone;
  bool core_is_gone = false;
  for (const RecordedFile& file : distribution->libraries) {
    if (inspection.context.system.files.exists(file.path) ||
        is_optional_in(*distribution, file.path))
      continue;
    const std::string inside = file.path.substr(distribution->directory.size());
    gone.push_back(inside.substr(1));
    // By this name go the bindings that PyTorch, Triton and their extensions import first.
    core_is_gone |= contains(inside, "/_C.") || contains(inside, "/_C/lib");
  }
  if (gone.empty()) return;
  Finding finding = with_reinstall(
      fail("env.missing-library", "{} is incomplete: it has lost {} of its libraries",
           inspection.package.title(), gone.size()),
      inspection.context, *distribution);
  finding.evidence = abridged(gone, 3);
  inspection.limit(core_is_gone ? PackageVerdict::broken : PackageVerdict::unknown,
                   std::move(finding), Opened::at_import);
}

}  // namespace

void check_own_files(Inspection& inspection) {
  const Installed& installed = inspection.context.installed;
  if (const auto sharers = installed.owners_of_module(inspection.package.module);
      sharers.size() > 1) {
    for (const auto& owners : installed.shared_sources(sharers, inspection.trace().sources))
      check_overwrite(inspection, owners);
  }
  if (inspection.distribution == nullptr) return;
  for (const RecordedFile& file : inspection.distribution->libraries) {
    const auto owners = installed.owners(file.path);
    if (owners.size() > 1 && !is_optional_in(*inspection.distribution, file.path))
      check_overwrite(inspection, owners);
  }
}

void check_libraries(Inspection& inspection) {
  for (const auto check :
       {load_parts, check_loaded_objects, check_python_tags, check_files, check_sizes}) {
    if (!inspection.is_broken()) check(inspection);
  }
}

}  // namespace cudactl::python
