// `env` on PyTorch and its extensions.

#include "python/tiny_packages.hpp"

namespace cudactl::python::testing {
namespace {

TinyPackage torch_extension(const std::string& name, const std::string& symbol,
                            const std::string& pin) {
  return {
      name,
      "0.23.0",
      {{.path = name + "/_C.so", .uses = {symbol}, .needs = {"libc10.so"}, .code = "sm_80 sm_90"}},
      {{name + "/__init__.py", ""}},
      {pin}};
}

TinyPackage old_nccl() {
  return nvidia_wheel("nccl", "2.18.1", "libnccl.so.2", {"ncclCommInit"}, 11);
}

TEST_CASE("a healthy torch gets no warning, and the winner of each library is listed") {
  Venv venv;
  venv.install_all(torch_stack());
  const auto result = venv.env("--arch t4,A100,9.0 --strict");
  check_healthy(result);
  CHECK(verdicts_of(result, "torch") == "native native native");
  const Value& report = result.json();
  const Value& torch = report["packages"].items().at(0);
  CHECK(torch["version"].text() == "2.8.0+cu128");
  CHECK(torch["cuda"].text() == "12.8");
  CHECK(column(torch["verdicts"], "target") == Words{"t4", "A100", "9.0"});
  CHECK(column(report["libraries"], "version") == Words{"12.8.4", "9.10.2", "2.27.3"});
  CHECK(column(report["libraries"], "foundBy") == Words{3, "RUNPATH"});
  check_healthy(venv.env(""));
  check_healthy(venv.env("--from h100"));
}

TEST_CASE("the build that is advised fits both the driver and the GPU") {
  Venv venv;
  venv.install_all(torch_stack());
  first_finding(venv.env("--arch a100 --cuda 11.8"), "env.old-driver").says("driver 525");
  first_finding(venv.env("--arch a100 --cuda 11.8"), "env.old-driver").says("whl/cu118");
  first_finding(venv.env("--arch gtx1080 --cuda 13.0"), "env.no-code").says("whl/cu126");
  first_finding(venv.env("--arch rtx5090 --cuda 12.8"), "env.no-code").says("whl/cu128");
  first_finding(venv.env("--arch rtx5090 --cuda 13.0"), "env.no-code").says("whl/cu130");
  CHECK(verdicts_of(venv.env("--arch h100,rtx5090"), "torch") == "native incompatible");
  check_healthy(venv.env("--arch h100 --cuda 12.2"));
}

TEST_CASE("code for a GPU that the driver does not know is no pass") {
  Venv venv;
  venv.install({"solver", "1.0", {{.path = "solver/core.so", .code = "sm_120"}}});
  CHECK(verdicts_of(venv.env("--arch rtx5090 --cuda 12.8"), "solver") == "native");
  CHECK(verdicts_of(venv.env("--arch rtx5090 --cuda 12.4"), "solver") == "unknown");
  first_finding(venv.env("--arch rtx5090 --cuda 12.4"), "env.target", "warn");
}

TEST_CASE("PTX that the driver cannot compile, for all modules or for some, is named") {
  Venv venv;
  TinyPackage package{"solver", "1.0", {{.path = "solver/core.so", .code = "compute_80@8.7"}}};
  first_finding(venv.install(package).env("--arch h100 --cuda 12.2"), "env.old-ptx-compiler");
  package.libraries.front().code += ";sm_90";
  first_finding(venv.install(package).env("--arch h100 --cuda 12.2"), "env.partial", "warn");
}

TEST_CASE("a symbol that no library defines is named") {
  Venv venv;
  venv.install({"solver", "1.0", {{.path = "solver/core.so", .uses = {"gone"}, .code = "sm_90"}}});
  first_finding(venv.env(), "env.undefined-symbol").says("no library defines gone");
}

TEST_CASE("a CPU build fails if it is all there is, or is required") {
  Venv venv;
  venv.install_all({cpu_torch(), tiny_nccl()});
  first_finding(venv.env(), "env.cpu-build").says("torch 2.8.0+cpu is a CPU build");
  venv.install({"solver", "1.0", {{.path = "solver/core.so", .code = "sm_90"}}});
  first_finding(venv.env(), "env.cpu-build", "warn");
  first_finding(venv.env("--arch h100 --require PyTorch"), "env.cpu-build");
  CHECK(venv.env("--arch h100 --require solver").status == 0);
  CHECK(venv.env("--arch h100 --strict").status == 1);
  first_finding(venv.env("--arch h100 --require solver,jax"), "env.required");
}

TEST_CASE("a shadowing library is evaluated by the names of its symbols") {
  Venv venv;
  venv.install_all(torch_stack());
  venv.set("LD_LIBRARY_PATH", venv.path("old") + ":/kept");
  venv.write("old/libnccl.so.2", venv.compile(old_nccl().libraries[0]));
  const auto finding = first_finding(venv.env(), "env.shadowed-library");
  finding.says("lacks ncclCommShrink");
  finding.says("export LD_LIBRARY_PATH=/kept");

  venv.write("old/libnccl.so.2", venv.compile(tiny_nccl().libraries[0]));
  check_healthy(venv.env());
  CHECK(column(venv.env().json()["libraries"], "foundBy").back() == "LD_LIBRARY_PATH");
}

TEST_CASE("a stray copy of cuDNN's graph library does not find the engines") {
  Venv venv;
  TinyPackage cudnn{"nvidia-cudnn-cu12", "9.10.2"};
  for (const std::string part : {"", "_graph", "_engines_precompiled"}) {
    cudnn.libraries.push_back({.path = "nvidia/cudnn/lib/libcudnn" + part + ".so.9",
                               .rpath = "$ORIGIN",
                               .runpath = true});
  }
  check_healthy(venv.install_all(torch_stack()).install(cudnn).env());
  venv.write("lib/libcudnn_graph.so.9", venv.compile(cudnn.libraries[1]));
  first_finding(venv.env(), "env.shadowed-library").says("libcudnn_engines_precompiled.so.9");
}

TEST_CASE("what torch preloads by path cannot be shadowed") {
  Venv venv;
  TinyPackage torch = tiny_torch();
  torch.libraries.push_back({.path = "torch/lib/libtorch_global_deps.so"});
  torch.files["torch/__init__.py"] = "    _preload_cuda_deps(\"nccl\", \"libnccl.so.*[0-9]\")\n";
  venv.install_all({tiny_cublas(), tiny_cudnn(), tiny_nccl(), torch});
  venv.write("old/libnccl.so.2", venv.compile(old_nccl().libraries[0]));
  venv.set("LD_LIBRARY_PATH", venv.path("old"));
  check_healthy(venv.env());
  CHECK(column(venv.env().json()["libraries"], "foundBy").front() == "preload");
}

TEST_CASE("two wheels that own one library are both named, before and after one is removed") {
  Venv venv;
  venv.install_all(torch_stack()).install(old_nccl());
  const auto finding = first_finding(venv.env(), "env.two-owners");
  finding.says("nvidia-nccl-cu11 2.18.1 has overwritten");
  finding.says("pip uninstall -y nvidia-nccl-cu11 nvidia-nccl-cu12");
  venv.uninstall(old_nccl());
  first_finding(venv.env(), "env.missing-library").says("--no-deps nvidia-nccl-cu12==2.27.3");
}

TEST_CASE("a hole that another copy fills is mended by installing the wheel again") {
  Venv venv;
  venv.install_all(torch_stack()).remove(venv.site + "nvidia/nccl/lib/libnccl.so.2");
  venv.write("lib/libnccl.so.2", venv.compile(old_nccl().libraries[0]));
  first_finding(venv.env(), "env.shadowed-library").says("--no-deps nvidia-nccl-cu12==2.27.3");
}

TEST_CASE("a missing or old library gets the pinned version, in the words of the installer") {
  for (const auto& [installer, line] : std::map<std::string, std::string>{
           {"pip", "python3 -m pip install nvidia-cudnn-cu12==9.10.2"},
           {"uv", "uv pip install -p "},
           {"conda", "conda install -c conda-forge"}}) {
    Venv venv;
    venv.installer = installer;
    venv.install_all({tiny_cublas(), tiny_nccl(), tiny_torch()});
    first_finding(venv.env(), "env.missing-library").says(line);
    venv.install(nvidia_wheel("cudnn", "9.1.0", "libcudnn.so.9"));
    first_finding(venv.env(), "env.old-library").says("needs cuDNN 9.10 or newer, but gets 9.1.0");
  }
}

TEST_CASE("an extension is held against the torch that is installed") {
  Venv venv;
  venv.install_all(torch_stack());
  venv.install(torch_extension("vision", "_ZN3c105ErrorC1Ev", "torch==2.8.0"));
  check_healthy(venv.env());
  CHECK(verdicts_of(venv.env("--arch h100,t4"), "vision") == "native incompatible");

  venv.install(torch_extension("vision", "_ZN3c104goneEv", "torch (==2.5.1)"));
  first_finding(venv.env(), "env.torch-mismatch").says("built for torch 2.5.1");
  first_finding(venv.env(), "env.torch-mismatch").says("install 'vision>0.23.0' torch==2.8.0\n");
  venv.install(torch_extension("vision", "_ZN3c104goneEv", "torch"));
  first_finding(venv.env(), "env.torch-mismatch").says("_ZN3c104goneEv");
  CHECK(verdicts_of(venv.env(), "torch") == "native");

  venv.install(torch_extension("vision", "_ZN3c105ErrorC1Ev", "torch==2.5.1"));
  CHECK(verdicts_of(venv.env(), "vision") == "unknown");

  venv.install({"server", "1.0", {}, {}, {"vision==0.23.0"}});
  first_finding(venv.env(), "env.torch-mismatch", "warn").says("pip install torch==2.5.1\n");
}

TEST_CASE("modules for particular GPUs, and test data, do not decide") {
  Venv venv;
  TinyPackage engine = torch_extension("engine", "_ZN3c105ErrorC1Ev", "torch==2.8.0");
  engine.libraries.push_back({.path = "engine/_hopper.so", .code = "sm_90a"});
  engine.libraries.push_back(
      {.path = "engine/tests/broken.so", .needs = {"libgone.so"}, .code = "sm_50 sm_52 sm_60"});
  venv.install_all(torch_stack()).install(engine);
  check_healthy(venv.env("--arch a100,l4,h100"));

  engine.libraries.front().code = "sm_80 sm_86";
  CHECK(verdicts_of(venv.install(engine).env("--arch t4,a100,h100"), "engine") ==
        "incompatible native unknown");
}

TEST_CASE("of numbered libraries the one that loads is taken, and what it lacks is the cause") {
  Venv venv;
  TinyPackage codec{"codec", "0.7.0"};
  for (const std::string n : {"6", "7"}) {
    codec.libraries.push_back({.path = "codec/libcore" + n + ".so",
                               .needs = {"libc10.so", "libvideo.so." + n},
                               .code = "sm_90"});
    codec.libraries.push_back(
        {.path = "codec/libops" + n + ".so", .needs = {"libcore" + n + ".so"}});
  }
  venv.install_all(torch_stack()).install(codec);
  first_finding(venv.env(), "env.missing-library").says("needs libvideo.so.");
  venv.write("lib/libvideo.so.7", venv.compile({"libvideo.so.7"}));
  check_healthy(venv.env());

  venv.remove("lib/libvideo.so.7");
  for (TinyLibrary& library : codec.libraries) library.code.clear();
  CHECK(verdicts_of(venv.install(codec).env(), "codec") == "not listed");
}

TEST_CASE("bitsandbytes is evaluated by the one library that it picks") {
  Venv venv;
  TinyPackage bits{
      "bitsandbytes",
      "0.47.0",
      {{.path = "bitsandbytes/libbitsandbytes_cuda118.so", .needs = {"libcudart.so.11.0"}},
       {.path = "bitsandbytes/libbitsandbytes_cuda126.so", .code = "sm_90"}},
      {{"bitsandbytes/__init__.py", ""}}};
  venv.install_all(torch_stack()).install(bits);
  first_finding(venv.env(), "env.missing-library").says("libbitsandbytes_cuda128.so");
  venv.set("BNB_CUDA_VERSION", "126");
  check_healthy(venv.env());
  venv.unset("BNB_CUDA_VERSION")
      .write(venv.site + "bitsandbytes/cextension.py", "def _find_cuda_libs():");
  check_healthy(venv.env());
}

TEST_CASE("Triton without a compiler is a warning") {
  Venv venv;
  venv.install_all(torch_stack()).install({"triton", "3.4.0", {}, {{"triton/__init__.py", ""}}});
  venv.set("CC", "no-such-compiler");
  first_finding(venv.env(), "env.no-compiler", "warn").says("a C compiler");
}

TEST_CASE("nvcc is held against torch's CUDA, and is never a fault") {
  Venv venv;
  venv.install_all(torch_stack());
  venv.set("CUDA_HOME", venv.path("cuda")).set("CXX", venv.path("tools/g++-13"));
  venv.shell("mkdir -p cuda/bin tools; cp /bin/true cuda/bin/nvcc; cp /bin/true tools/g++-13");
  const auto toolchain = [&](int cuda, int newest_gcc) {
    venv.write("cuda/include/cuda.h", fmt::format("#define CUDA_VERSION {}\n", cuda));
    venv.write("cuda/include/crt/host_config.h", fmt::format("#if __GNUC__ > {}\n", newest_gcc));
    const auto result = venv.env();
    check_healthy(result);
    return result.json()["toolchain"];
  };
  CHECK(toolchain(12040, 13)["canBuild"] == Value(true));
  CHECK_HAS(toolchain(12010, 12)["reason"].text(), "takes gcc up to 12");
  CHECK_HAS(toolchain(13000, 15)["reason"].text(), "refuses nvcc 13.0");
}

}  // namespace
}  // namespace cudactl::python::testing
