#include <fmt/format.h>

#include "loader/search.hpp"
#include "python/frameworks.hpp"
#include "python/inspection.hpp"
#include "python/source.hpp"
#include "support/strings.hpp"

namespace cudactl::python {
namespace {

Finding needs_preload(const Inspection& inspection, const std::string& directory,
                      const std::vector<std::string>& files) {
  const auto source = inspection.context.system.files.read(directory + "/__init__.py");
  const bool can_preload = contains(source.value_or(""), "def preload_dlls");
  return warn("env.needs-preload",
              "{} finds the installed CUDA libraries only after {}; otherwise it runs on the CPU",
              inspection.package.title(),
              can_preload ? "onnxruntime.preload_dlls()" : "'import torch'")
      .with_fix(
          Owner::job,
          fmt::format("{} before the first session, or put them on the loader's path.",
                      can_preload ? "Call preload_dlls()" : "Import a torch for the same CUDA"),
          {loader::prepend_library_path(files)});
}

}  // namespace

void inspect_onnxruntime(Inspection& inspection, const std::string& directory) {
  const files::FileSystem& files = inspection.context.system.files;
  const std::string capi = directory + "/capi";
  const std::string provider = capi + "/libonnxruntime_providers_cuda.so";
  if (!files.is_file(provider) && inspection.context.installed.owners(provider).empty()) {
    return inspection.add_cpu_build();
  }
  const auto record = files.read(capi + "/build_and_package_info.py");
  inspection.package.cuda = constant_in(record.value_or(""), "cuda_version").value_or("");
  inspection.set_main_library(provider);

  const auto extensions = files.glob(capi, "onnxruntime_pybind11_state*.so");
  const std::string bridge = capi + "/libonnxruntime_providers_shared.so";
  if (!extensions.empty() && !inspection.load(extensions.front())) return;
  if (files.is_file(bridge) &&
      !inspection.load(bridge, Opened::at_first_use, {}, Inspection::Scope::global))
    return;
  const auto preloaded = inspection.preload_from_wheels(provider);
  if (inspection.load(provider, Opened::at_first_use) && !preloaded.empty()) {
    inspection.add_warning(needs_preload(inspection, directory, preloaded));
  }
}

}  // namespace cudactl::python
