// Which libcuda.so.1 the loader finds, and whether it fits the kernel module.

#include <cuda.h>

#include <algorithm>

#include "diagnosis/rule_functions.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"

namespace cudactl::diagnosis {
namespace {

using host::Candidate;
using Source = Candidate::Source;

const Candidate* find(const Evidence& evidence, auto matches) {
  const auto found = std::ranges::find_if(evidence.libcuda.candidates, matches);
  return found != evidence.libcuda.candidates.end() ? &*found : nullptr;
}

/// The loader's own word counts for more than our picture of its search.
Candidate loaded(const Evidence& evidence) {
  const auto* same = find(evidence, [&](auto& each) { return each.path == evidence.cuda.library; });
  if (same == nullptr) same = evidence.libcuda.winner();
  return same != nullptr ? *same : Candidate{evidence.cuda.library, Source::system_folder};
}

bool is_driver(const Candidate& candidate) {
  return candidate.defect.empty() && !candidate.is_stub && !candidate.is_compat;
}

Finding with_candidates(Finding finding, const host::LibrarySearch& search) {
  for (const Candidate& each : search.candidates) finding.evidence.push_back(search.describe(each));
  return finding;
}

/// The fix that takes a library out of the search, whichever way it got in.
Finding with_removal(Finding finding, const Evidence& evidence, const Candidate& culprit) {
  const std::string folder = folder_of(culprit.path);
  if (culprit.source == Source::library_path) {
    auto kept = split(evidence.process.variable("LD_LIBRARY_PATH").value_or(""), ':');
    std::erase_if(kept, [&](const std::string& each) { return each == folder || each.empty(); });
    return std::move(finding).with_fix(
        Owner::job, "Take its folder off LD_LIBRARY_PATH.",
        {kept.empty() ? "unset LD_LIBRARY_PATH"
                      : "export LD_LIBRARY_PATH=" + shell_quote(join(kept, ":"))});
  }
  if (!culprit.listed_in.empty() && (culprit.is_stub || culprit.is_compat)) {
    return std::move(finding).with_fix(
        Owner::image, "Take its folder out of the loader's configuration.",
        {fmt::format("sudo sed -i {} {}", shell_quote("\\|^" + folder + "/*$|d"),
                     shell_quote(culprit.listed_in)),
         "sudo ldconfig"});
  }
  return std::move(finding).with_fix(Owner::image, "Remove it.",
                                     {"sudo rm " + shell_quote(culprit.path), "sudo ldconfig"});
}

bool is_mismatch_error(int code) {
  return code == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH ||
         code == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE;
}

std::string module_line(const Evidence& evidence) {
  const auto& version = evidence.kernel.module_version;
  return version ? "the loaded kernel module is " + *version : "";
}

}  // namespace

Cause library_unloadable(const Evidence& evidence) {
  if (!evidence.library_missing()) return {};
  const Candidate* culprit = evidence.libcuda.winner();
  if (culprit == nullptr) {
    culprit =
        find(evidence, [](auto& each) { return each.skipped && each.source != Source::off_path; });
  }
  if (culprit == nullptr) return {};
  Finding finding =
      with_candidates(problem(Status::fail, "{} {}", culprit->path,
                              culprit->defect.empty() ? "cannot be loaded" : culprit->defect),
                      evidence.libcuda);
  if (culprit->defect == "is empty") {
    finding.evidence.emplace_back("building an image under the NVIDIA runtime leaves such files");
  }
  if (find(evidence, [&](auto& each) { return &each != culprit && is_driver(each); }) != nullptr) {
    return with_removal(std::move(finding), evidence, *culprit);
  }
  return std::move(finding).with_fix(
      Owner::image, "Remove it, then reinstall the driver or rebuild the image without it.",
      {"sudo rm " + shell_quote(culprit->path), "sudo ldconfig"});
}

Cause library_off_path(const Evidence& evidence) {
  const Candidate* good = find(evidence, is_driver);
  if (!evidence.library_missing() || good == nullptr) return {};
  return with_candidates(
             problem(Status::fail, "the driver is in {}, where the loader does not look",
                     folder_of(good->path)),
             evidence.libcuda)
      .with_fix(Owner::image, "Put that folder on the library path.",
                {fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                             shell_quote(folder_of(good->path)))});
}

Cause only_nvml_injected(const Evidence& evidence) {
  const auto given = evidence.process.variable("NVIDIA_DRIVER_CAPABILITIES");
  const auto& nvml_failure = evidence.nvml.failure;
  const bool has_nvml = !nvml_failure || nvml_failure->kind != Failure::Kind::not_loaded;
  const bool lacks_compute = given ? !contains(*given, "compute") && !contains(*given, "all")
                                   : evidence.process.container.has_value();
  if (!evidence.library_missing() || !has_nvml || !lacks_compute) return {};
  return problem(Status::fail, "the container was given NVML, so nvidia-smi works, but not CUDA")
      .with_evidence(given ? "NVIDIA_DRIVER_CAPABILITIES=" + shell_quote(*given)
                           : "NVIDIA_DRIVER_CAPABILITIES is not set")
      .with_fix(Owner::image, "Start the container with the compute capability.",
                {"docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility IMAGE"});
}

Cause library_missing(const Evidence& evidence) {
  if (!evidence.library_missing()) return {};
  const auto& pci = evidence.kernel.pci_gpus;
  Finding finding = with_candidates(
      problem(Status::fail, "no NVIDIA driver library (libcuda.so.1) is installed")
          .with_evidence(pci ? count_of(pci->size(), "NVIDIA GPU") + " on the PCI bus"
                             : "the PCI bus cannot be seen from here")
          .with_evidence(module_line(evidence)),
      evidence.libcuda);
  if (const auto& marker = evidence.process.container) {
    return std::move(finding)
        .with_evidence(fmt::format("this is a container ({})", *marker))
        .with_fix(Owner::job,
                  "Start the container with GPUs, which brings the host's driver in. In "
                  "Kubernetes, request nvidia.com/gpu.",
                  {"docker run --gpus all IMAGE"});
  }
  if (evidence.process.wsl) {
    return std::move(finding).with_fix(
        Owner::host, "Install NVIDIA's driver in Windows, not in WSL, and restart WSL.",
        {"wsl.exe --shutdown"});
  }
  return std::move(finding).with_fix(
      Owner::host, "Install the NVIDIA driver; the CUDA toolkit does not include it. On Ubuntu:",
      {"sudo ubuntu-drivers install"});
}

Cause stub_loaded(const Evidence& evidence) {
  if (evidence.error() != CUDA_ERROR_STUB_LIBRARY) return {};
  const Candidate stub = loaded(evidence);
  Finding finding = with_candidates(
      problem(Status::fail, "{} is the toolkit's link-time stub, not a driver", stub.path),
      evidence.libcuda);
  if (find(evidence, [&](auto& each) { return each.path != stub.path && is_driver(each); }) ==
      nullptr) {
    finding.evidence.emplace_back("no real driver was found behind it, so one is needed as well");
  }
  return with_removal(std::move(finding), evidence, stub);
}

Findings stub_as_link_name(const Evidence& evidence) {
  const Candidate* stub = evidence.libcuda_dev.winner();
  if (stub == nullptr || !stub->is_stub) return {};
  return {with_removal(
      with_candidates(problem(Status::warn, "programs that open libcuda.so get the toolkit's stub"),
                      evidence.libcuda_dev),
      evidence, *stub)};
}

Cause compat_shadows_driver(const Evidence& evidence) {
  const Candidate library = loaded(evidence);
  const auto& module = evidence.kernel.module_version;
  const bool older = module && !library.version.empty() &&
                     Version::from_text(library.version) < Version::from_text(*module);
  if (!is_mismatch_error(evidence.error()) && !(evidence.init_failed() && older)) return {};
  const bool hides_the_right_one =
      module && library.version != *module && find(evidence, [&](auto& each) {
                                                return is_driver(each) && each.version == *module;
                                              }) != nullptr;
  if (!library.is_compat && !hides_the_right_one) return {};
  const bool wrong_gpu = evidence.error() == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE;
  return with_removal(
      with_candidates(
          problem(Status::fail, "{} hides the host's driver and {}", library.path,
                  wrong_gpu ? "works only on data-centre GPUs" : "does not fit its kernel module")
              .with_evidence(module_line(evidence)),
          evidence.libcuda),
      evidence, library);
}

Cause versions_differ(const Evidence& evidence) {
  const Candidate library = loaded(evidence);
  const auto& module = evidence.kernel.module_version;
  // A compat library newer than the module is how forward compatibility is meant to work.
  const bool differ =
      module && !library.version.empty() && library.version != *module && !library.is_compat;
  const bool nvml_agrees =
      evidence.nvml.failure && evidence.nvml.failure->code == host::nvml::version_mismatch;
  if (!is_mismatch_error(evidence.error()) && !(evidence.init_failed() && differ && nvml_agrees)) {
    return {};
  }
  Finding finding = with_candidates(
      problem(Status::fail, "the driver's libraries and its loaded kernel module differ in version")
          .with_evidence(module_line(evidence)),
      evidence.libcuda);
  // An upgrade leaves the libraries newer than the module. An older one was brought along.
  const bool brought = evidence.process.container || library.source == Source::library_path;
  if (differ && brought && Version::from_text(library.version) < Version::from_text(*module)) {
    finding.evidence.emplace_back("this copy is older than the host's driver, whose own is needed");
    return with_removal(std::move(finding), evidence, library);
  }
  return std::move(finding).with_fix(
      Owner::host,
      "Reboot to load the new module, and hold the driver's packages so that automatic "
      "upgrades leave them alone.",
      {"sudo reboot"});
}

Findings nvml_version_differs(const Evidence& evidence) {
  const auto& failure = evidence.nvml.failure;
  if (!evidence.cuda.started || !failure || failure->code != host::nvml::version_mismatch) {
    return {};
  }
  return {problem(Status::warn, "CUDA works, but NVML does not fit the kernel module")
              .with_evidence(failure->message)
              .with_evidence(module_line(evidence))
              .with_fix(Owner::host, "Reboot, or install the NVML of the module's version.")};
}

Cause driver_too_old(const Evidence& evidence) {
  const auto& version = evidence.cuda.cuda_version;
  if (!version || version->major >= 12) return {};
  return with_candidates(
             problem(Status::fail, "the driver supports CUDA {}, and cudactl needs 12.0",
                     to_string(*version)),
             evidence.libcuda)
      .with_fix(Owner::host, "Upgrade the NVIDIA driver to 525 or newer.");
}

Cause jit_library_missing(const Evidence& evidence) {
  if (evidence.error() != CUDA_ERROR_JIT_COMPILER_NOT_FOUND) return {};
  const Candidate library = loaded(evidence);
  return problem(Status::fail,
                 "the driver cannot load its PTX compiler, so only prebuilt kernels run")
      .with_fix(Owner::image,
                fmt::format("Install libnvidia-ptxjitcompiler.so.1{} beside {}, and remove any "
                            "broken copy from the library path.",
                            library.version.empty() ? "" : " of driver " + library.version,
                            library.path));
}

}  // namespace cudactl::diagnosis
