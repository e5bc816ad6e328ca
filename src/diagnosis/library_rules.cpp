// Whether the loader finds the driver's libraries, and not a stub or a broken file in their place.

#include <cuda.h>

#include <algorithm>

#include "diagnosis/fixes.hpp"
#include "diagnosis/installation.hpp"
#include "diagnosis/libcuda.hpp"
#include "diagnosis/rules.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"

namespace cudactl::diagnosis {
namespace {

using loader::DriverFile;
using loader::FoundBy;

std::optional<Finding> library_unloadable(const Evidence& evidence) {
  if (!evidence.library_missing()) return {};
  const DriverFile* culprit = evidence.libcuda.winner();
  if (culprit == nullptr) {
    culprit = find_libcuda(
        evidence, [](auto& each) { return each.skipped && each.source != FoundBy::off_path; });
  }
  if (culprit == nullptr) return {};
  Finding finding =
      with_candidates(problem(Status::fail, "{} {}", culprit->path,
                              culprit->defect.empty() ? "cannot be loaded" : culprit->defect),
                      evidence.libcuda);
  if (culprit->is_empty()) {
    finding.evidence.emplace_back("building an image under the NVIDIA runtime leaves such files");
  }
  if (find_libcuda(evidence, [&](auto& each) { return &each != culprit && is_driver(each); }) !=
      nullptr) {
    return with_removal(std::move(finding), evidence, *culprit);
  }
  if (is_driver(*culprit)) {
    return std::move(finding).with_fix(Owner::image,
                                       "The file looks whole, so see what it needs and cannot get.",
                                       {"ldd " + shell_quote(culprit->path)});
  }
  const std::vector<std::string> removal{"sudo rm " + shell_quote(culprit->path), "sudo ldconfig"};
  if (!evidence.platform.container)
    return std::move(finding).with_catalogue_fix(Owner::image, removal);
  return std::move(finding).with_fix(
      Owner::image, "Rebuild the image without it, so that the runtime can mount the host's.",
      removal);
}

std::optional<Finding> library_off_path(const Evidence& evidence) {
  const DriverFile* good = find_libcuda(evidence, is_driver);
  if (!evidence.library_missing() || good == nullptr) return {};
  return with_candidates(
             problem(Status::fail, "the driver is in {}, where the loader does not look",
                     directory_of(good->path)),
             evidence.libcuda)
      .with_catalogue_fix(Owner::image, {loader::prepend_library_path({good->path})});
}

std::optional<Finding> only_nvml_injected(const Evidence& evidence) {
  const auto given = evidence.process.variable("NVIDIA_DRIVER_CAPABILITIES");
  const auto& nvml_failure = evidence.nvml.failure;
  const bool has_nvml = !nvml_failure || nvml_failure->kind != Failure::Kind::not_loaded;
  const auto granted = catalog::grants_compute(given.value_or(""));
  const bool lacks_compute = granted ? !*granted : evidence.platform.container.has_value();
  // A system container and Apptainer get their libraries without NVIDIA's runtime.
  const bool by_hand = !granted && (evidence.platform.runs_in(host::Engine::lxc) ||
                                    evidence.platform.runs_in(host::Engine::apptainer));
  if (!evidence.library_missing() || !has_nvml || !lacks_compute || by_hand) return {};
  return problem(Status::fail, "the container was given NVML, so nvidia-smi works, but not CUDA")
      .with_evidence(given ? "NVIDIA_DRIVER_CAPABILITIES=" + shell_quote(*given)
                           : "NVIDIA_DRIVER_CAPABILITIES is not set")
      .with_catalogue_fix(Owner::image,
                          run_command(evidence.platform,
                                      "--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility"));
}

Finding with_driver_for_container(Finding finding, const Evidence& evidence) {
  const auto has_no_driver = [](const Gpu& gpu) { return gpu.pci && gpu.pci->driver != "nvidia"; };
  const auto& gpus = evidence.inventory.gpus;
  if (!evidence.module.version && !gpus.empty() && std::ranges::all_of(gpus, has_no_driver)) {
    return std::move(finding).with_fix(Owner::host,
                                       "NVIDIA's module drives no GPU of the host, so there is no "
                                       "driver to bring in. Mend that first.",
                                       {"cudactl doctor"});
  }
  const host::DeviceFile* control = evidence.device_file(host::control_file);
  if (evidence.platform.runs_in(host::Engine::lxc) && control != nullptr && control->error == 0) {
    return with_libraries_in_container(std::move(finding), evidence);
  }
  return with_gpus_for_container(std::move(finding), evidence);
}

std::optional<Finding> library_missing(const Evidence& evidence) {
  if (!evidence.library_missing()) return {};
  const auto on_bus =
      std::ranges::count_if(evidence.inventory.gpus, [](auto& gpu) { return gpu.pci.has_value(); });
  Finding finding = with_candidates(
      problem(Status::fail, "no NVIDIA driver library (libcuda.so.1) is installed")
          .with_evidence(evidence.pci_visible ? count_of(on_bus, "NVIDIA GPU") + " on the PCI bus"
                                              : "the PCI bus cannot be seen from here")
          .with_evidence(module_line(evidence)),
      evidence.libcuda);
  if (const auto& container = evidence.platform.container) {
    finding.evidence.push_back(fmt::format("this is a container ({})", container->marker));
    const std::string given = evidence.process.variable("NVIDIA_VISIBLE_DEVICES").value_or("all");
    if (given.empty() || given == "void") {
      finding.evidence.push_back(
          fmt::format("NVIDIA_VISIBLE_DEVICES={} tells NVIDIA's runtime to bring nothing in",
                      shell_quote(given)));
    }
    return with_driver_for_container(std::move(finding), evidence);
  }
  if (evidence.platform.wsl) {
    return std::move(finding).with_fix(
        Owner::host, "Install NVIDIA's driver in Windows, not in WSL, and restart WSL.",
        {"wsl.exe --shutdown"});
  }
  if (evidence.platform.tegra) {
    return std::move(finding).with_fix(Owner::host, "Install JetPack's driver libraries.",
                                       {"sudo apt-get install nvidia-l4t-cuda"});
  }
  if (evidence.module.version) {
    return with_library_install(
        std::move(finding), evidence,
        fmt::format("The module is loaded, so install the compute libraries of its version, {}, "
                    "which distributions package apart.",
                    *evidence.module.version));
  }
  return with_driver_install(std::move(finding), evidence,
                             "Install the NVIDIA driver; the CUDA toolkit does not include it.",
                             drivers_for(evidence));
}

std::optional<Finding> stub_loaded(const Evidence& evidence) {
  if (evidence.error() != CUDA_ERROR_STUB_LIBRARY) return {};
  const DriverFile stub = loaded_libcuda(evidence);
  Finding finding = with_candidates(
      problem(Status::fail, "{} is the toolkit's link-time stub, not a driver", stub.path),
      evidence.libcuda);
  if (find_libcuda(evidence, [&](auto& each) {
        return each.path != stub.path && is_driver(each);
      }) == nullptr) {
    finding.evidence.emplace_back("no real driver was found behind it, so one is needed as well");
  }
  return with_removal(std::move(finding), evidence, stub);
}

Findings stub_as_link_name(const Evidence& evidence) {
  const DriverFile* stub = evidence.libcuda_dev.winner();
  if (stub == nullptr || !stub->is_stub) return {};
  return {with_removal(
      with_candidates(problem(Status::warn, "programs that open libcuda.so get the toolkit's stub"),
                      evidence.libcuda_dev),
      evidence, *stub)};
}

Findings linux_driver_in_wsl(const Evidence& evidence) {
  if (!evidence.platform.wsl) return {};
  // The libraries that Windows provides have no version in their names.
  for (const host::LibrarySearch* search : {&evidence.libcuda, &evidence.libcuda_dev}) {
    const DriverFile* winner = search->winner();
    if (winner == nullptr || winner->version.empty() || winner->is_stub) continue;
    if (search == &evidence.libcuda && evidence.cuda.started) continue;
    return {
        with_candidates(problem(Status::warn, "{} is of a Linux driver, which finds no GPU in WSL",
                                winner->path),
                        *search)
            .with_catalogue_fix(
                Owner::image,
                evidence.platform.is_like("ubuntu")
                    ? std::vector<std::string>{"sudo apt-get purge 'libnvidia-compute-*'",
                                               "sudo ldconfig"}
                    : std::vector<std::string>{})};
  }
  return {};
}

std::optional<Finding> wsl_library_wrong(const Evidence& evidence) {
  if (!evidence.platform.wsl || !evidence.init_failed()) return {};
  if (Findings found = linux_driver_in_wsl(evidence);
      !found.empty() && !loaded_libcuda(evidence).version.empty()) {
    found.front().status = Status::fail;
    return found.front();
  }
  if (evidence.error() != CUDA_ERROR_NOT_FOUND || !evidence.platform.container) return {};
  return problem(
             Status::fail,
             "most likely the container lacks libnvdxgdmal.so.1, which WSL's drivers from 555 need")
      .with_fix(Owner::host,
                "Upgrade the NVIDIA Container Toolkit to 1.14.4 or newer, or Docker Desktop "
                "to 4.31 or newer.");
}

std::optional<Finding> jit_library_missing(const Evidence& evidence) {
  if (evidence.error() != CUDA_ERROR_JIT_COMPILER_NOT_FOUND) return {};
  const DriverFile library = loaded_libcuda(evidence);
  return problem(Status::fail,
                 "the driver cannot load its PTX compiler, so only prebuilt kernels run")
      .with_fix(Owner::image,
                fmt::format("Install libnvidia-ptxjitcompiler.so.1{} beside {}, and remove any "
                            "broken copy from the library path.",
                            library.version.empty() ? "" : " of driver " + library.version,
                            library.path));
}

}  // namespace

std::span<const Rule> library_rules() {
  static constexpr Rule rows[]{
      {.id = "driver.unloadable", .explain = library_unloadable},
      {.id = "driver.not-on-path", .explain = library_off_path},
      {.id = "container.capabilities", .explain = only_nvml_injected},
      {.id = "driver.missing", .explain = library_missing},
      {.id = "driver.stub", .explain = stub_loaded, .notice = stub_as_link_name},
      {.id = "wsl.library", .explain = wsl_library_wrong, .notice = linux_driver_in_wsl},
      {.id = "jit.library-missing", .explain = jit_library_missing},
  };
  return rows;
}

}  // namespace cudactl::diagnosis
