#include "python/toolchain.hpp"

#include <fmt/format.h>

#include "host/toolkit.hpp"
#include "python/requirement.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"

namespace cudactl::python {
namespace {

/// As torch.utils.cpp_extension looks for it, with the environment taken to be active.
std::string find_nvcc(const files::System& system, const Survey& survey) {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string home = system.variable(variable);
    if (!home.empty()) return system.find_program(home + "/bin/nvcc").value_or("");
  }
  for (const std::string& name :
       {survey.path + "/bin/nvcc", std::string{"nvcc"}, std::string{"/usr/local/cuda/bin/nvcc"}}) {
    if (const auto path = system.find_program(name)) return *path;
  }
  return "";
}

/// gcc keeps its own files in PREFIX/lib/gcc/TRIPLE/VERSION, and Debian also names it g++-12.
std::optional<int> gcc_major(const files::System& system, const std::string& compiler) {
  const std::string real = system.files.real_path(compiler).value_or(compiler);
  if (contains(base_name(real), "clang")) return std::nullopt;
  if (const auto named = release_of(real.substr(real.rfind('-') + 1))) return named->major;
  const auto versions = system.files.glob(directory_of(directory_of(real)), "lib/gcc/*/[0-9]*");
  if (versions.size() != 1) return std::nullopt;
  return release_of(base_name(versions.front())).value_or(Version{}).major;
}

/// nvcc's own limit, from `#if __GNUC__ > 15`.
std::optional<int> newest_gcc(const std::string& host_config) {
  constexpr std::string_view test = "#if __GNUC__ > ";
  const auto at = host_config.find(test);
  const auto limit =
      at == host_config.npos ? std::nullopt : release_of(host_config.substr(at + test.size(), 3));
  return limit ? std::optional{limit->major} : std::nullopt;
}

}  // namespace

Toolchain find_toolchain(const files::System& system, const Survey& survey) {
  Toolchain tools{find_nvcc(system, survey)};
  tools.matters = !tools.nvcc.empty();
  for (const Unevaluated& each : survey.unevaluated)
    tools.matters |= each.is_requested && each.has_cuda_sources;
  const auto settle = [&](std::optional<bool> can_build, std::string reason) {
    tools.can_build = can_build;
    tools.reason = std::move(reason);
    return tools;
  };
  const auto named = words(system.variable("CXX"));
  tools.compiler = system.find_program(named.empty() ? "g++" : named.back()).value_or("");
  if (!tools.compiler.empty()) tools.gcc = gcc_major(system, tools.compiler);
  if (tools.nvcc.empty()) return settle(false, "there is no nvcc");
  tools.cuda = host::toolkit_version(system.files, tools.nvcc);
  if (!tools.cuda) return settle(false, fmt::format("{} has no cuda.h beside it", tools.nvcc));

  const std::string nvcc = "nvcc " + to_string(*tools.cuda);
  const Package* const torch = survey.find("torch");
  if (torch != nullptr && !torch->cuda.empty() && torch->cuda_major() != tools.cuda->major) {
    return settle(false, fmt::format("torch is for CUDA {}, and refuses {}", torch->cuda, nvcc));
  }
  if (tools.compiler.empty()) return settle(false, nvcc + " finds no C++ compiler");
  const auto newest =
      newest_gcc(host::toolkit_header(system.files, tools.nvcc, "crt/host_config.h"));
  if (!tools.gcc || !newest) {
    return settle(std::nullopt, fmt::format("{} may or may not take {}", nvcc, tools.compiler));
  }
  if (*tools.gcc > *newest) {
    return settle(
        false, fmt::format("{} takes gcc up to {}, and this is gcc {}", nvcc, *newest, *tools.gcc));
  }
  return settle(true, fmt::format("{} and gcc {}", nvcc, *tools.gcc));
}

std::string cudnn_header_version(const files::System& system, const std::string& library) {
  if (!base_name(library).starts_with("libcudnn")) return "";
  const std::string header =
      system.files.read(directory_of(library) + "/../include/cudnn_version.h", 1 << 16)
          .value_or("");
  const auto part = [&](const char* name) { return host::defined_number(header, name); };
  if (!part("CUDNN_MAJOR")) return "";
  return fmt::format("{}.{}.{}", *part("CUDNN_MAJOR"), part("CUDNN_MINOR").value_or(0),
                     part("CUDNN_PATCHLEVEL").value_or(0));
}

}  // namespace cudactl::python
