// PyTorch, and the two packages of the table that go with it.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "python/fixes.hpp"
#include "python/frameworks.hpp"
#include "python/inspection.hpp"
#include "python/source.hpp"
#include "support/files.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::python {
namespace {

using TorchScope = Inspection::Scope;

struct TorchPreload {
  std::string directory;  ///< "cublas".
  std::string pattern;    ///< "libcublas.so.*[0-9]".
};

/// What torch/__init__.py loads by path, which differs in nearly every release.
struct TorchPreloads {
  std::vector<TorchPreload> on_failure;  ///< If libtorch_global_deps.so does not load.
  std::vector<TorchPreload> on_success;
  /// `on_success` applies only if the path of some loaded file holds this text.
  std::string if_mapped;
  bool tolerant = false;  ///< A library that is absent does not keep the next from being loaded.
};

TorchPreloads read_torch_preloads(const std::string& source) {
  TorchPreloads preloads;
  bool all = false;
  for (const std::string& whole : split(source, '\n')) {
    const std::string_view line = trim(whole);
    const bool is_call = line.starts_with("_preload_cuda_deps(");
    if (is_call && (line.ends_with("deps()") || line.ends_with("deps(required=False)"))) {
      all = true;
      preloads.tolerant = !line.ends_with("()");
    }
    if (!contains(line, ".so")) continue;
    const auto texts = string_literals(line);
    if (texts.size() == 1 && contains(line, " not in _maps")) preloads.if_mapped = texts[0];
    if (texts.size() == 2 && texts[1].ends_with(".so.*[0-9]") && !contains(line, "required=")) {
      (is_call ? preloads.on_success : preloads.on_failure).push_back({texts[0], texts[1]});
    }
  }
  if (all) preloads.on_success = preloads.on_failure;
  return preloads;
}

std::optional<std::string> find_preload(const Inspection& inspection, const TorchPreload& preload) {
  for (const std::string& entry : inspection.context.environment.search_path) {
    for (const std::string& place :
         {"nvidia/" + preload.directory,
          fmt::format("nvidia/cu{}", inspection.package.cuda_major()), preload.directory}) {
      const auto found =
          inspection.context.system.files.glob(entry, place + "/lib/" + preload.pattern);
      if (!found.empty()) return found.front();
    }
  }
  return std::nullopt;
}

void run_preloads(Inspection& inspection, const std::vector<TorchPreload>& preloads,
                  bool tolerant) {
  for (const TorchPreload& preload : preloads) {
    const auto path = find_preload(inspection, preload);
    if (path ? inspection.loader.open(*path).has_value() : !tolerant) return;
  }
}

bool load_global_deps(Inspection& inspection, const std::string& directory) {
  const files::System& system = inspection.context.system;
  const std::string path = directory + "/lib/libtorch_global_deps.so";
  if (!system.files.is_file(path) && inspection.context.installed.owners(path).empty()) return true;
  const auto preloads =
      read_torch_preloads(system.files.read(directory + "/__init__.py").value_or(""));
  if (inspection.loader.open(path, TorchScope::global)) {
    run_preloads(inspection, preloads.on_failure, false);
    return inspection.load(path, Opened::at_import, {}, TorchScope::global);
  }
  const bool wanted = std::ranges::any_of(inspection.loader.objects(), [&](const auto& object) {
    return object.elf && contains(located(system, object.path), preloads.if_mapped);
  });
  if (wanted) run_preloads(inspection, preloads.on_success, preloads.tolerant);
  return true;
}

/// 128 is 12.8.
Version tag_version(int tag) { return {tag / 10, tag % 10}; }

std::optional<int> nearest_bitsandbytes(const std::vector<int>& shipped, int wanted) {
  std::optional<int> nearest;
  for (const int tag : shipped) {
    if (tag / 10 == wanted / 10 && (!nearest || tag <= wanted)) nearest = tag;
  }
  return nearest;
}

Finding no_bitsandbytes_library(const Inspection& inspection, const std::string& tag, bool forced,
                                const std::vector<int>& shipped) {
  std::vector<std::string> versions;
  for (const int each : shipped) versions.push_back(to_string(tag_version(each)));
  const Inspection& torch = *inspection.context.torch;
  Finding finding =
      fail("env.missing-library", "{} has no libbitsandbytes_cuda{}.so, which {} calls for",
           inspection.package.title(), tag, forced ? "BNB_CUDA_VERSION" : torch.package.title())
          .with_evidence("it has libraries for CUDA " + join(versions, ", "));
  if (forced) {
    return std::move(finding).with_fix(Owner::job, "Let it follow torch's CUDA version.",
                                       {"unset BNB_CUDA_VERSION"});
  }
  if (inspection.distribution == nullptr || torch.distribution == nullptr) return finding;
  return with_matching_release(std::move(finding), inspection.context, *inspection.distribution,
                               *torch.distribution, to_number<int>(tag) > shipped.front());
}

}  // namespace

void inspect_torch(Inspection& inspection, const std::string& directory) {
  const files::System& system = inspection.context.system;
  Package& package = inspection.package;
  const auto record = system.files.read(directory + "/version.py");
  if (!record) return inspection.add_unknown("it has no version.py");
  package.version = constant_in(*record, "__version__").value_or(package.version);
  package.cuda = constant_in(*record, "cuda").value_or("");
  if (constant_in(*record, "hip"))
    return inspection.add_cpu_build("a build for AMD's GPUs, not CUDA");
  if (constant_in(*record, "xpu"))
    return inspection.add_cpu_build("a build for Intel's GPUs, not CUDA");
  if (package.cuda.empty()) return inspection.add_cpu_build();

  const std::string main = directory + "/lib/libtorch_cuda.so";
  const auto extensions = system.files.glob(directory, "_C.*so");
  const bool loads = load_global_deps(inspection, directory) &&
                     (extensions.empty() || inspection.load(extensions.back())) &&
                     (inspection.loader.find(base_name(main)) != nullptr || inspection.load(main));
  const loader::LoadedObject* const loaded = inspection.loader.find(base_name(main));
  inspection.set_main_library(loaded != nullptr ? loaded->path : main);
  if (!loads) return;
  // It opens these for linear algebra and for kernels that it compiles. Much works without them.
  for (const char* name : {"/lib/libtorch_cuda_linalg.so", "/lib/libcaffe2_nvrtc.so"}) {
    if (system.files.is_file(directory + name)) {
      inspection.load(directory + name, Opened::on_demand);
    }
  }
}

void inspect_triton(Inspection& inspection, const std::string& directory) {
  const InspectionContext& context = inspection.context;
  if (context.torch != nullptr && !inspection.after_torch()) return;
  if (!context.system.files.is_directory(directory + "/backends/nvidia") &&
      context.system.files.is_directory(directory + "/backends")) {
    return inspection.add_cpu_build("a build without NVIDIA's back end");
  }
  const auto compiler = words(context.system.variable("CC"));
  const bool has_compiler =
      compiler.empty() ? context.system.find_program("gcc") || context.system.find_program("clang")
                       : context.system.find_program(compiler.front()).has_value();
  const std::string& version = context.environment.version;
  const bool has_headers =
      context.environment.base_prefix.empty() ||
      context.system.files.is_file(
          fmt::format("{}/include/python{}/Python.h", context.environment.base_prefix, version));
  if (has_compiler && has_headers) return;
  std::vector<std::string> lacking;
  std::string packages;
  if (!has_compiler) {
    lacking.emplace_back("a C compiler");
    packages += " gcc libc6-dev";
  }
  if (!has_headers) {
    lacking.emplace_back("Python.h");
    packages += ' ' + shell_quote(fmt::format("python{}-dev", version));
  }
  inspection.add_warning(
      warn("env.no-compiler", "{} needs {} at first use, as by torch.compile, and finds none",
           inspection.package.title(), join(lacking, " and "))
          .with_catalogue_fix(
              Owner::image,
              {(context.system.is_image ? "apt-get install" : "sudo apt-get install") + packages}));
}

void inspect_bitsandbytes(Inspection& inspection, const std::string& directory) {
  if (!inspection.after_torch()) return;
  const files::System& system = inspection.context.system;
  constexpr std::string_view stem = "libbitsandbytes_cuda";
  std::vector<int> shipped;
  for (const std::string& path :
       system.files.glob(directory, fmt::format("{}[0-9][0-9][0-9].so", stem))) {
    shipped.push_back(to_number<int>(base_name(path).substr(stem.size(), 3)).value_or(0));
  }
  if (shipped.empty()) return inspection.add_cpu_build();

  const std::string forced = system.variable("BNB_CUDA_VERSION");
  const Version torch = release_of(inspection.context.torch->package.cuda).value_or(Version{});
  std::string tag = forced.empty() ? fmt::format("{}{}", torch.major, torch.minor) : forced;
  const bool settles_for_nearest =
      contains(system.files.read(directory + "/cextension.py").value_or(""), "_find_cuda_libs");
  if (forced.empty() && settles_for_nearest) {
    const auto nearest = nearest_bitsandbytes(shipped, to_number<int>(tag).value_or(0));
    if (nearest) tag = std::to_string(*nearest);
  }
  const int number = to_number<int>(tag).value_or(0);
  if (!contains(shipped, number)) {
    return inspection.limit(PackageVerdict::broken,
                            no_bitsandbytes_library(inspection, tag, !forced.empty(), shipped));
  }
  const std::string main = fmt::format("{}/{}{}.so", directory, stem, tag);
  inspection.package.cuda = to_string(tag_version(number));
  inspection.load(main);
  inspection.set_main_library(main);
}

}  // namespace cudactl::python
