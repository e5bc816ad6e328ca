#include "python/installer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::python {
namespace {

using Tool = Installer::Tool;

/// What pip, uv and conda call one action, in the order of Tool.
using Spellings = std::array<std::string_view, 3>;

std::string command_line(const Installer& installer, const Spellings& action,
                         const Installer::Names& names) {
  const std::string_view verb = action.at(static_cast<std::size_t>(installer.tool));
  const std::string python = shell_quote(installer.interpreter);
  const std::string prefix = shell_quote(installer.prefix);
  std::string line;
  if (installer.tool == Tool::conda) {
    line = fmt::format("conda {} -p {}", verb, prefix);
  } else if (installer.interpreter.empty()) {
    // pip cannot uninstall from a --target, and uv can.
    line =
        fmt::format("uv pip {} --target {}", action.at(static_cast<std::size_t>(Tool::uv)), prefix);
  } else if (installer.tool == Tool::uv) {
    line = fmt::format("uv pip {} -p {}", verb, python);
  } else {
    line = fmt::format("{} -m pip {}", python, verb);
  }
  for (const std::string& name : names) {
    // A name from a package's metadata must not become an option.
    line += ' ' + shell_quote(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  }
  return line;
}

std::string with_index(const std::string& line, std::string_view index) {
  return index.empty() ? line : fmt::format("{} --index-url {}", line, shell_quote(index));
}

}  // namespace

std::string Installer::install(const Names& requirements, std::string_view index) const {
  return with_index(
      command_line(*this, {"install", "install", "install -c conda-forge"}, requirements), index);
}

std::string Installer::reinstall(const Names& requirements, std::string_view index) const {
  const Spellings action{"install --force-reinstall --no-deps", "install --reinstall --no-deps",
                         "install -c conda-forge --force-reinstall"};
  return with_index(command_line(*this, action, requirements), index);
}

std::string Installer::rebuild(const Names& requirements) const {
  if (is_conda()) return reinstall(requirements);
  return fmt::format("{} --no-binary :all: --no-build-isolation {}", reinstall(requirements),
                     tool == Tool::pip && !interpreter.empty() ? "--no-cache-dir" : "--no-cache");
}

std::string Installer::install_aside(const Names& requirements,
                                     const std::string& directory) const {
  const Spellings action{"install --no-deps", "install --no-deps", ""};
  if (interpreter.empty()) return command_line({Tool::uv, "", directory}, action, requirements);
  return fmt::format("{} --target {}", command_line(*this, action, requirements),
                     shell_quote(directory));
}

std::string Installer::uninstall(const Names& names) const {
  return command_line(*this, {"uninstall -y", "uninstall", "remove --force"}, names);
}

}  // namespace cudactl::python
