#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "python/installed.hpp"
#include "python/source.hpp"

/// What the import of a package reaches, by the import statements in its own Python files.
namespace cudactl::python {

struct ImportTrace {
  struct Reached {
    std::string name;
    Necessity necessity = Necessity::certain;
    std::string importer;  ///< The file that imports it.
  };

  std::vector<std::string> sources;  ///< Its __init__.py is the first.
  std::vector<Reached> extensions;   ///< Its own, by path. The most necessary come first.
  std::vector<Reached> others;       ///< The top-level modules outside it.
  std::vector<Reached> numpy_names;
  std::vector<std::string> loaded_names;
  bool redirects_imports = false;
  bool may_preload = false;

  /// Whether the import loads this library, and does not go on without it.
  bool needs(const std::string& library) const;
};

/// Reads a limited number of files, the most necessary first. What lies beyond them is not reached.
ImportTrace trace_import(const files::System& system, const Environment& environment,
                         const Installed& installed, const std::string& module);

/// The top-level modules that the environment's interpreter can find.
class ModuleNames {
 public:
  ModuleNames(const files::System& system, const Environment& environment,
              const Installed& installed);

  /// It is never true if the standard library's files were not found, since nothing is certain
  /// then.
  bool is_missing(const std::string& name) const;

 private:
  std::set<std::string> names_;
  bool has_standard_library_ = false;
};

/// The module by which a distribution is used, as it is imported. If a library is given, it is the
/// module that holds that library. Empty if there is none.
std::string module_of(const Distribution& distribution, const std::string& library = "");

}  // namespace cudactl::python
