// Why a library is found nowhere.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "catalog/libraries.hpp"
#include "loader/search.hpp"
#include "python/blame.hpp"
#include "python/fixes.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::python {
namespace {

using catalog::nvidia_library;
using catalog::NvidiaLibrary;

/// The loader stops at the first, but the user wants to install them all at once.
void add_later_needs(const Inspection& inspection, const loader::LoadFailure& failure,
                     std::vector<std::string>& missing) {
  const auto needer =
      std::ranges::find(failure.loaded, failure.needed_by, &loader::LoadedObject::path);
  if (needer == failure.loaded.end() || !needer->elf) return;
  for (const std::string& name : needer->elf->linkage().needed) {
    const bool loaded = std::ranges::any_of(
        failure.loaded, [&](const loader::LoadedObject& each) { return each.answers_to(name); });
    if (loaded || nvidia_library(name) == nullptr ||
        !inspection.context.installed.named(name).empty()) {
      continue;
    }
    loader::Loader trial = inspection.loader;
    if (trial.open(name)) add_once(missing, name);
  }
}

Finding file_is_gone(const Inspection& inspection, const Ownership& ownership) {
  const std::string name = base_name(ownership.file.path);
  const NvidiaLibrary* const library = nvidia_library(name);
  Finding finding =
      fail("env.missing-library", "{} cannot load {}: {} is installed, but the file is gone",
           inspection.package.title(), name, ownership.owner->title())
          .with_evidence(
              library != nullptr && library->shares_directory
                  ? "uninstalling its twin for another CUDA version removes the files of both"
                  : "");
  return with_reinstall(std::move(finding), inspection.context, *ownership.owner);
}

/// Whether the package asks for the wheel of this library, which then goes before any toolkit's.
bool wants_wheel(const Inspection& inspection, const std::string& name) {
  const NvidiaLibrary* const library = nvidia_library(name);
  return library != nullptr && inspection.distribution != nullptr &&
         inspection.distribution->requirement(
             library->wheel_for(inspection.package.cuda_major())) != nullptr;
}

/// Files of that name which the loader does not look at.
std::vector<std::string> copies_off_path(const Inspection& inspection, const std::string& name,
                                         int cuda_major) {
  const InspectionContext& context = inspection.context;
  const files::FileSystem& files = context.system.files;
  std::vector<std::string> copies;
  for (const Ownership& each : context.installed.named(name)) copies.push_back(each.file.path);
  copies.push_back(context.environment.prefix + "/lib/" + name);
  if (nvidia_library(name) != nullptr) {
    for (const std::string& toolkit : files.glob("/usr/local", "cuda*/lib64")) {
      // libcudnn.so.9 and others have one name for several CUDA versions.
      const std::string runtime = nvidia_library("libcudart")->soname(cuda_major);
      if (runtime.empty() || files.is_file(fmt::format("{}/{}", toolkit, runtime))) {
        copies.push_back(fmt::format("{}/{}", toolkit, name));
      }
    }
  }
  std::erase_if(copies, [&](const std::string& file) { return !files.is_file(file); });
  return copies;
}

/// "there is libcublas.so.13 in nvidia-cublas 13.1.0, but that is for CUDA 13", or else empty.
std::string other_major(const Inspection& inspection, const std::string& name) {
  const NvidiaLibrary* const library = nvidia_library(name);
  for (int major = 11; library != nullptr && major <= 13; ++major) {
    const std::string other = library->soname(major);
    if (other.empty() || other == name || major == inspection.package.cuda_major()) continue;
    const auto copies = copies_off_path(inspection, other, major);
    if (copies.empty()) continue;
    const Distribution* const owner = inspection.context.installed.owner(copies.front());
    return fmt::format("there is {} in {}, but that is for CUDA {}", other,
                       owner != nullptr ? owner->title() : directory_of(copies.front()), major);
  }
  return "";
}

/// Where NVIDIA's wheel puts a library, below the directory that it is installed in.
std::string place_in_wheel(const std::string& directory, const std::string& name, int cuda_major) {
  const NvidiaLibrary& library = *nvidia_library(name);
  const std::string part =
      cuda_major >= 13 && !library.shares_directory
          ? fmt::format("nvidia/cu{}", cuda_major)
          : replace_all(replace_all(std::string{library.wheel}, "nvidia-", "nvidia/"), "-", "_");
  return fmt::format("{}/{}/lib/{}", directory, part, name);
}

/// A clause on what installing the wheel of this library would break. Empty if it breaks nothing.
std::string harm_of_wheel(const Inspection& inspection, const std::string& name,
                          const Requirement& wheel) {
  const Installed& installed = inspection.context.installed;
  const NvidiaLibrary& library = *nvidia_library(name);
  for (int major = 11; library.shares_directory && major <= 13; ++major) {
    const std::string twin = library.wheel_for(major);
    if (twin != wheel.name && installed.find(twin) != nullptr) {
      return fmt::format("{} would overwrite {}", wheel.name, twin);
    }
  }
  return installed.resolve(wheel, inspection.package.title()).conflict;
}

/// Wheels have only versioned names, such as libcudnn.so.8, for a package that opens libcudnn.so.
std::string link_command(const std::string& file) {
  return fmt::format("ln -sf {}.[0-9]* {}", shell_quote(file), shell_quote(file));
}

Finding with_wheels(Finding finding, const Inspection& inspection,
                    const std::vector<std::string>& missing, const std::string& sentence) {
  const Package& package = inspection.package;
  std::vector<Requirement> wheels;
  std::vector<std::string> provided;
  std::string harm;
  for (const std::string& name : missing) {
    const auto wheel = provider_of(inspection, name);
    if (!wheel) continue;
    provided.push_back(name);
    if (!contains(wheels, wheel->name, &Requirement::name)) wheels.push_back(*wheel);
    if (harm.empty() && !package.installer.is_conda())
      harm = harm_of_wheel(inspection, name, *wheel);
  }
  if (wheels.empty() || inspection.distribution == nullptr) {
    return std::move(finding).with_fix(
        Owner::image, sentence + " No installer of Python packages can do that here.");
  }
  std::string directory = inspection.distribution->directory;
  if (harm.empty()) {
    finding = with_install(std::move(finding), inspection, wheels, sentence);
  } else {
    directory = fmt::format("{}/cuda-for-{}", inspection.context.environment.prefix, package.name);
    Installer::Names requirements;
    for (const Requirement& wheel : wheels) requirements.push_back(wheel.name + wheel.specifier);
    finding = std::move(finding).with_fix(
        Owner::image, fmt::format("{} It needs a directory of its own, since {}.", sentence, harm),
        {package.installer.install_aside(requirements, directory)});
  }
  // A package finds a wheel only if it asks for it, or is a framework that asks for others.
  const bool asks_for_wheels =
      std::ranges::any_of(inspection.distribution->requirements,
                          [](const Requirement& each) { return is_cuda_wheel(each.name); });
  std::vector<std::string> unsought;
  for (const std::string& name : provided) {
    const bool is_sought =
        wants_wheel(inspection, name) || (package.knows_wheels() && asks_for_wheels);
    if (package.installer.is_conda() || (harm.empty() && is_sought)) continue;
    unsought.push_back(place_in_wheel(directory, name, package.cuda_major()));
    if (name.ends_with(".so")) finding.commands.push_back(link_command(unsought.back()));
  }
  if (!unsought.empty()) finding.commands.push_back(loader::prepend_library_path(unsought));
  return finding;
}

Finding not_installed(const Inspection& inspection, const std::vector<std::string>& missing) {
  const Package& package = inspection.package;
  Finding finding = fail("env.missing-library", "{} needs {}, which {} not installed",
                         package.title(), join(missing, ", "), missing.size() > 1 ? "are" : "is")
                        .with_evidence(other_major(inspection, missing.front()));
  std::vector<std::string> titles;
  for (const std::string& name : missing) {
    if (const NvidiaLibrary* const library = nvidia_library(name))
      add_once(titles, std::string{library->title});
  }
  if (nvidia_library(missing.front()) == nullptr) {
    return std::move(finding)
        .because(catalog::cause("env.system-library"))
        .with_catalogue_fix(Owner::image);
  }
  return with_wheels(
      std::move(finding), inspection, missing,
      fmt::format("Install {}{}.", titles.size() > 2 ? "them" : join(titles, " and "),
                  package.cuda.empty() ? "" : fmt::format(" for CUDA {}", package.cuda_major())));
}

}  // namespace

Finding blame_missing(const Inspection& inspection, const loader::LoadFailure& failure,
                      std::vector<std::string> missing) {
  const Package& package = inspection.package;
  const Installed& installed = inspection.context.installed;
  const std::string name = base_name(failure.library);
  for (const Ownership& each : installed.named(name)) {
    if (!inspection.context.system.files.is_file(each.file.path))
      return file_is_gone(inspection, each);
  }
  if (failure.library.starts_with('/')) {
    Finding finding =
        fail("env.missing-library", "{} is incomplete: it has no {}", package.title(), name);
    if (inspection.distribution != nullptr)
      return with_reinstall(std::move(finding), inspection.context, *inspection.distribution);
    return std::move(finding).with_fix(Owner::image, "Install it afresh.",
                                       {package.installer.reinstall({package.name})});
  }

  std::erase(missing, name);
  missing.insert(missing.begin(), name);
  add_later_needs(inspection, failure, missing);
  std::vector<std::string> off_path;
  std::vector<std::string> absent;
  for (const std::string& each : missing) {
    const auto copies = copies_off_path(inspection, each, package.cuda_major());
    const bool lacks_wheel = wants_wheel(inspection, each) && installed.named(each).empty();
    copies.empty() || lacks_wheel ? add_once(absent, each) : add_once(off_path, copies.front());
  }
  if (!absent.empty()) {
    Finding finding = not_installed(inspection, absent);
    if (!off_path.empty() && !finding.commands.empty())
      finding.commands.push_back(loader::prepend_library_path(off_path));
    return finding;
  }
  return fail("env.library-off-path", "{} needs {}, which is in {}, where the loader does not look",
              package.title(), name, directory_of(off_path.front()))
      .with_catalogue_fix(Owner::job, {loader::prepend_library_path(off_path)});
}

}  // namespace cudactl::python
