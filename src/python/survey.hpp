#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/file_system.hpp"
#include "gpucode/contents.hpp"
#include "python/environment.hpp"
#include "python/installer.hpp"
#include "report/finding.hpp"
#include "support/reflection.hpp"
#include "support/value.hpp"

/// What the files of an environment show, whatever the GPU: plain data that survives JSON.
namespace cudactl::python {

/// Whether a package will use a GPU. Worst first.
enum class PackageVerdict { broken, incompatible, cpu, unknown, partial, jit, native };

constexpr auto enum_names(PackageVerdict /*of*/) {
  return std::to_array<std::string_view>(
      {"broken", "incompatible", "cpu", "unknown", "partial", "jit", "native"});
}

constexpr bool uses_gpu(PackageVerdict verdict) { return verdict >= PackageVerdict::partial; }

/// The file that wins one CUDA library's name.
struct ResolvedLibrary {
  std::string name, path, version, found_by;
  CUDACTL_MEMBERS(name, path, version, found_by)
};

/// What a command must respect that replaces a framework by a build for another CUDA version.
struct Surroundings {
  std::string specifier;    ///< The versions that other packages allow it.
  std::string required_by;  ///< A package that requires it by a name that other builds do not have.
  /// The other packages that depend on NVIDIA's wheels, each pinned, and the CUDA that they use.
  std::vector<std::string> neighbours;
  int cuda_major = 0;

  CUDACTL_MEMBERS(specifier, required_by, neighbours, cuda_major)
};

struct Package {
  using Code = std::vector<gpucode::ModuleGroup>;

  std::string name;
  std::string version;
  std::string cuda;       ///< "12.8" or "12". Empty if nothing shows it.
  std::string framework;  ///< Its row in the table of frameworks, if it has one.
  std::string extends;    ///< The framework without which it does nothing.
  std::string module;     ///< What is imported to use it.
  std::string main_library;
  std::vector<std::string> preloads;  ///< The files that are loaded before it, from other wheels.
  Code code;                          ///< Of the main library.
  std::vector<Code> variant_code;  ///< Of the libraries that it picks in its place on other GPUs.
  Code other_code;                 ///< Of its other libraries.
  std::vector<ResolvedLibrary> libraries;

  /// The best that its files allow, and the finding that stands in the way of anything better.
  PackageVerdict verdict = PackageVerdict::native;
  std::optional<Finding> obstacle;
  bool fails_at_import = false;  ///< So an import that succeeds disproves the obstacle.
  std::vector<Finding> warnings;
  bool is_requested = true;      ///< No other package requires it.
  bool cpu_is_intended = false;  ///< If it is a CPU build, somebody chose that build by name.

  Installer installer;
  /// The distributions to remove before a build for another CUDA version is installed.
  std::vector<std::string> build_parts;
  Surroundings surroundings;

  int cuda_major() const;
  /// Whether it is a framework with a way of its own to find the libraries in NVIDIA's wheels.
  bool knows_wheels() const;
  /// "torch 2.8.0+cu128".
  std::string title() const { return version.empty() ? name : name + ' ' + version; }

  CUDACTL_MEMBERS(name, version, cuda, framework, extends, module, main_library, preloads, code,
                  variant_code, other_code, libraries, verdict, obstacle, fails_at_import, warnings,
                  is_requested, cpu_is_intended, installer, build_parts, surroundings)
};

/// A package that may reach the GPU in a way that only its import would show.
struct Unevaluated {
  std::string name, version, module;
  std::string reason;  ///< Such as "may compile CUDA sources at run time".
  bool is_requested = true;
  bool has_cuda_sources = false;

  CUDACTL_MEMBERS(name, version, module, reason, is_requested, has_cuda_sources)
};

struct Survey {
  std::string path;
  SubjectKind kind = SubjectKind::installation;
  std::string python;  ///< Its version.
  std::string interpreter;
  std::vector<Package> packages;  ///< Those that have to do with CUDA, frameworks first.
  std::vector<Finding> findings;  ///< Findings about the environment as a whole.
  std::vector<Unevaluated> unevaluated;
  /// These two are for a framework that is not installed yet.
  Installer installer;
  Surroundings surroundings;

  const Package* find(std::string_view name) const;

  CUDACTL_MEMBERS(path, kind, python, interpreter, packages, findings, unevaluated, installer,
                  surroundings)
};

/// Whatever `env` is given on this machine: an environment, an interpreter, a program or a library.
/// With no path, the active environment. Throws UsageError.
Survey survey_path(const files::System& system, const std::optional<std::string>& path);
Survey survey_environment(const files::System& system, const Environment& environment);
/// An executable or a shared library, as the one package. Throws UsageError if it is neither.
Survey survey_program(const files::System& system, const std::string& path);
/// The program that an image's command runs, or else the environment that `python3` would use in
/// its container. If those have nothing to do with CUDA, it takes another environment in the image
/// that has. Failing that, the survey is empty and its kind is `image`.
Survey survey_image(const files::System& container, const std::string& program);

Value save_survey(const Survey& survey);
/// Throws UsageError.
Survey load_survey(const Value& saved);

}  // namespace cudactl::python
