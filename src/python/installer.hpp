#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "support/reflection.hpp"

namespace cudactl::python {

/// Writes the shell lines that change one environment, with the tool that its owner uses.
struct Installer {
  enum class Tool { pip, uv, conda };
  using Names = std::vector<std::string>;

  Tool tool = Tool::pip;
  std::string interpreter;  ///< Empty for a bare directory of packages.
  std::string prefix;

  /// `index` is a wheel index to use in place of the default.
  std::string install(const Names& requirements, std::string_view index = {}) const;
  /// Only these, and nothing that they depend on.
  std::string reinstall(const Names& requirements, std::string_view index = {}) const;
  /// Compiles them from source, against what is installed. conda cannot, and only reinstalls.
  std::string rebuild(const Names& requirements) const;
  /// Only these, into a directory where they replace nothing and Python does not look.
  std::string install_aside(const Names& requirements, const std::string& directory) const;
  std::string uninstall(const Names& names) const;

  bool is_conda() const { return tool == Tool::conda; }

  CUDACTL_MEMBERS(tool, interpreter, prefix)
};

constexpr std::array<std::string_view, 3> enum_names(Installer::Tool /*of*/) {
  return {"pip", "uv", "conda"};
}

}  // namespace cudactl::python
