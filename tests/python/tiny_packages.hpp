#pragma once

#include <filesystem>
#include <map>

#include "gpucode/builders.hpp"
#include "harness/testing.hpp"
#include "support/files.hpp"
#include "support/vectors.hpp"

/// Environments laid out like real ones, from libraries of a few lines that the tests compile.
namespace cudactl::python::testing {

struct TinyLibrary {
  std::string path;  ///< In site-packages.
  Words defines;
  Words uses;
  Words needs;
  std::string rpath;
  std::string code;  ///< "sm_80 sm_90", with ";" between modules, or empty for none.
  bool runpath = false;
  std::string text;  ///< A string among its constants.
};

struct TinyPackage {
  std::string name;
  std::string version;
  std::vector<TinyLibrary> libraries;
  std::map<std::string, std::string> files;
  Words requirements;
};

/// A virtualenv in the directory "venv" of a machine with one H100.
class Venv : public test::Rig {
 public:
  std::string site = "venv/lib/python3.12/site-packages/";
  std::string installer = "pip";

  explicit Venv(const std::string& settings = "") : Rig{settings} {
    for (const char* name : {"PYTHONPATH", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "CC", "CXX"}) {
      unset(name);
    }
    write("venv/pyvenv.cfg", "home = /nowhere/bin\ninclude-system-site-packages = false\n");
    write(site + ".keep", "");
    link("venv/bin/python3", "/bin/true");
  }

  /// Its libraries are linked with -z nodefaultlib, so that this machine's own fill no hole.
  std::string compile(const TinyLibrary& library) const {
    std::string source = fmt::format("const char text[] = \"{}\";\n", library.text);
    for (const std::string& name : library.defines) source += fmt::format("void {}() {{}}\n", name);
    for (const std::string& name : library.uses) {
      source += fmt::format("void {0}(); void* use_{0} = {0};\n", name);
    }
    if (!library.code.empty()) {
      std::string modules;
      for (const std::string& each : split(library.code, ';'))
        modules += gpucode::testing::fatbin_of(each);
      write("cc/code", modules);
      source += R"(asm(".section .nv_fatbin,\"a\"\n.balign 8\n.incbin \"code\"\n.previous");)";
    }
    constexpr std::string_view cc = "cc -shared -fPIC -nostdlib -Wl,--no-as-needed,-z,nodefaultlib";
    std::string script = "cd cc; unset LD_PRELOAD\n";
    std::string flags;
    for (const std::string& need : library.needs) {
      script += fmt::format("[ -e {1} ] || {0} -x assembler /dev/null -o {1}\n", cc, need);
      flags += " -l:" + need;
    }
    if (!library.rpath.empty()) {
      flags += fmt::format(" -Wl,--{}-new-dtags,-rpath,'{}'",
                           library.runpath ? "enable" : "disable", library.rpath);
    }
    script +=
        fmt::format("{} source.c -L.{} -Wl,-soname,{} -o out", cc, flags, base_name(library.path));
    static std::map<std::string, std::string> compiled;
    std::string& bytes = compiled[source + script + library.code];
    if (bytes.empty()) {
      write("cc/source.c", source);
      const auto result = shell(script);
      REQUIRE_MESSAGE(result.status == 0, result.err);
      bytes = read("cc/out");
    }
    return bytes;
  }

  Venv& install(const TinyPackage& package) {
    auto files = package.files;
    for (const TinyLibrary& library : package.libraries) files[library.path] = compile(library);
    std::string record;
    for (const auto& [path, bytes] : files) {
      write(site + path, bytes);
      record += fmt::format("{},sha256=x,{}\n", path, bytes.size());
    }
    std::string metadata = fmt::format("Name: {}\nVersion: {}\n", package.name, package.version);
    for (const std::string& each : package.requirements)
      metadata += "Requires-Dist: " + each + '\n';
    write(info_of(package) + "/METADATA", metadata);
    write(info_of(package) + "/RECORD", record);
    write(info_of(package) + "/INSTALLER", installer + '\n');
    return *this;
  }

  Venv& install_all(const std::vector<TinyPackage>& packages) {
    for (const TinyPackage& package : packages) install(package);
    return *this;
  }

  Venv& uninstall(const TinyPackage& package) {
    for (const TinyLibrary& library : package.libraries) remove(site + library.path);
    std::filesystem::remove_all(path(info_of(package)));
    return *this;
  }

  test::Result env(const std::string& options = "--arch h100") const {
    return run("env venv --json " + options);
  }

 private:
  std::string info_of(const TinyPackage& package) const {
    return fmt::format("{}{}-{}.dist-info", site, replace_all(package.name, "-", "_"),
                       package.version);
  }
};

/// nvidia-cublas-cu12, with nvidia/cublas/lib/libcublas.so.12.
inline TinyPackage nvidia_wheel(const std::string& component, const std::string& version,
                                const std::string& soname, const Words& defines = {},
                                int cuda_major = 12) {
  return {fmt::format("nvidia-{}-cu{}", replace_all(component, "_", "-"), cuda_major),
          version,
          {{.path = fmt::format("nvidia/{}/lib/{}", component, soname),
            .defines = defines,
            .text = std::string(std::size_t{5000} * (cuda_major - 10), 'x')}}};
}

inline TinyPackage tiny_cublas() { return nvidia_wheel("cublas", "12.8.4", "libcublas.so.12"); }
inline TinyPackage tiny_cudnn() { return nvidia_wheel("cudnn", "9.10.2", "libcudnn.so.9"); }
inline TinyPackage tiny_nccl() {
  return nvidia_wheel("nccl", "2.27.3", "libnccl.so.2", {"ncclCommInit", "ncclCommShrink"});
}

/// Like torch 2.8.0+cu128, and with a RUNPATH, which LD_LIBRARY_PATH goes before.
inline TinyPackage tiny_torch() {
  return {"torch",
          "2.8.0",
          {{.path = "torch/lib/libc10.so", .defines = {"_ZN3c105ErrorC1Ev"}},
           {.path = "torch/lib/libtorch_cuda.so",
            .uses = {"ncclCommShrink"},
            .needs = {"libc10.so", "libcublas.so.12", "libcudnn.so.9", "libnccl.so.2"},
            .rpath = "$ORIGIN:$ORIGIN/../../nvidia/cublas/lib:$ORIGIN/../../nvidia/cudnn/lib:"
                     "$ORIGIN/../../nvidia/nccl/lib",
            .code = "sm_70 sm_75 sm_80 sm_90",
            .runpath = true}},
          {{"torch/__init__.py", ""},
           {"torch/version.py",
            "__version__ = '2.8.0+cu128'\ncuda: Optional[str] = '12.8'\n"
            "hip: Optional[str] = None\n"}},
          {"nvidia-cudnn-cu12==9.10.2; platform_system == \"Linux\"", "nvidia-nccl-cu12==2.27.3"}};
}

inline std::vector<TinyPackage> torch_stack() {
  return {tiny_cublas(), tiny_cudnn(), tiny_nccl(), tiny_torch()};
}

inline TinyPackage cpu_torch() {
  return {"torch",
          "2.8.0+cpu",
          {},
          {{"torch/__init__.py", ""},
           {"torch/version.py", "__version__ = '2.8.0+cpu'\ncuda = None\n"}}};
}

/// The verdicts of one package, with spaces between.
inline std::string verdicts_of(const test::Result& result, std::string_view package) {
  const Value& report = result.json();
  for (const Value& each : report["packages"].items()) {
    if (each["name"].text() == package) return join(column(each["verdicts"], "verdict"), " ");
  }
  return "not listed";
}

struct FindingText {
  std::string text;
  void says(std::string_view part) const { CHECK_HAS(text, part); }
};

/// All that a finding says, which must be the first and have that status.
inline FindingText first_finding(const test::Result& result, std::string_view id,
                                 std::string_view status = "fail") {
  const Value& report = result.json();
  INFO(result.out, result.err);
  REQUIRE_FALSE(report["findings"].items().empty());
  const Value& finding = report["findings"].items().front();
  CHECK(finding["id"].text() == id);
  CHECK(finding["status"].text() == status);
  CHECK(result.status == (status == "fail" ? 1 : 0));
  std::string text = finding["message"].text() + '\n' + finding["fix"].text();
  for (const Value& line : finding["evidence"].items()) text += '\n' + line.text();
  return {text};
}

inline void check_healthy(const test::Result& result) {
  INFO(result.out, result.err);
  CHECK(result.status == 0);
  CHECK(result.ids("warn").empty());
}

}  // namespace cudactl::python::testing
