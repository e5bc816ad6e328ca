#include <fmt/format.h>

#include <algorithm>

#include "gpucode/builders.hpp"
#include "harness/testing.hpp"

namespace cudactl {
namespace {

using namespace gpucode::testing;
using test::Result;
using test::Rig;

/// The verdicts on one file of a JSON report: "sm_90 native".
Words verdicts(const Result& result, std::size_t file = 0) {
  const Value& json = result.json();
  Words found;
  for (const Value& verdict : json["files"].items().at(file)["verdicts"].items()) {
    found.push_back(verdict["arch"].text() + ' ' + verdict["verdict"].text());
  }
  return found;
}

Words results(const Result& result, std::string_view list = "loads") {
  const Value& json = result.json();
  Words found;
  for (const Value& load : json[list].items()) found.push_back(load["result"].text());
  return found;
}

TEST_CASE("--arch answers without a driver") {
  const Rig rig = Rig::without_gpu();
  rig.write("a.so", library_of({"sm_80 compute_80", "sm_80 compute_80"}));
  const Result result = rig.run("jit --arch a100,9.0,t4 a.so --json");
  CHECK(result.status == 1);
  CHECK(verdicts(result) == Words{"sm_80 native", "sm_90 jit", "sm_75 incompatible"});
  CHECK(result.json()["files"].items().at(0)["images"].text() ==
        "[{kind=cubin, arch=sm_80, count=2}, {kind=ptx, arch=sm_80, count=2}]");
  const Value failure = result.finding("binary.incompatible");
  CHECK_HAS(failure["evidence"].text(), "(209): no kernel image is available");
  CHECK_HAS(failure["fix"].text(), "-gencode arch=compute_75,code=sm_75");

  const Result text = rig.run("jit a.so --arch sm_90 --fallback CU_PREFER_PTX");
  CHECK(text.status == 0);
  CHECK(text.out.starts_with(
      "JIT options:\n    target=CU_TARGET_COMPUTE_90\n    fallback=CU_PREFER_PTX\n"));
  CHECK_HAS(rig.run("jit a.so --arch 80 --format csv").out, "\na.so,sm_80,native,");
  CHECK_HAS(rig.run("jit a.so --arch 90 --cuda 11.8").out, "driver 525");
  CHECK(rig.run("jit a.so --arch 120 --cuda 12.4 --json").ids("warn") == Words{"binary.target"});
}

TEST_CASE("without a GPU or a target, the code is still listed") {
  const Rig rig = Rig::without_gpu();
  rig.write("k.cubin", cubin("90"));
  const Result result = rig.run("jit k.cubin");
  CHECK(result.status == 3);
  CHECK_HAS(result.out, "sm_90");
  CHECK_HAS(result.out + result.err, "--arch");
  CHECK(rig.run("jit").status == 3);
}

TEST_CASE("--from takes the GPUs and the driver of a saved report") {
  const Rig rig{"machine=mixed cuda=12000"};
  REQUIRE(rig.run("devices --json -o saved.json").status == 0);
  rig.write("k.ptx", ptx("sm_80", "8.5"));
  const Result result = rig.run("jit k.ptx --from saved.json --json");
  CHECK(verdicts(result).size() == 2);
  CHECK_HAS(result.finding("binary.incompatible")["message"].text(), "CUDA 12.0 driver");
  CHECK(results(result).empty());
  CHECK(verdicts(rig.run("jit k.ptx --from saved.json -d 0 --cuda 12.5 --json")).size() == 1);
}

TEST_CASE("each target is named as it was typed, and gets a closing verdict") {
  const Rig rig = Rig::without_gpu();
  rig.write("a.so", library_of({"sm_80 compute_80"}));
  const Result result = rig.run("jit a.so --arch 'h100 t4' --arch 'A100;8.6' --json");
  CHECK(result.status == 1);
  CHECK(column(result.json()["targets"], "target") == Words{"h100", "t4", "A100", "8.6"});
  CHECK(column(result.json()["targets"], "verdict") ==
        Words{"jit", "incompatible", "native", "native"});
  CHECK(result.json()["summary"].text() ==
        "On h100: will run after a JIT compilation. On t4: will not run. "
        "On A100, 8.6: will run natively.");
}

TEST_CASE("--device picks from whatever report was saved") {
  const Rig rig{"machine=mixed"};
  rig.write("k.ptx", ptx("sm_75"));
  // Without CUDA's ordinals, a number is nvidia-smi's, and this machine has the two reversed.
  const std::vector<Part> second{
      {"devices", "sm_75"}, {"doctor", "sm_75"}, {"devices --physical", "sm_90"}};
  for (const auto& [command, arch] : second) {
    rig.run(command + " --json -o saved.json");
    const Result result = rig.run("jit k.ptx --from saved.json -d 1 --json");
    REQUIRE_MESSAGE(result.status == 0, command, result.err);
    CHECK(column(result.json()["targets"], "arch") == Words{arch});
    CHECK(result.json()["targets"].items().at(0)["cudaVersion"].string());
  }
}

TEST_CASE("the cache is off only for the values that turn it off in the driver") {
  Rig rig;
  rig.set("CUDA_CACHE_PATH", rig.path("cache"));
  for (const std::string value : {"1", "true", "2", "0"}) {
    const Result result = rig.set("CUDA_CACHE_DISABLE", value).run("jit --json");
    CHECK(result.json()["cache"]["enabled"].flag() == (value != "1"));
    CHECK(result.finding("jit.cache")["status"].text() == (value != "1" ? "pass" : "warn"));
  }
}

TEST_CASE("--kernels needs no GPU") {
  const Rig rig = Rig::without_gpu();
  const std::string files = nvcc_sample("sample.cubin") + ' ' + nvcc_sample("sample.fatbin");
  const Result result = rig.run("jit --kernels --json " + files);
  CHECK(result.status == 0);
  REQUIRE(result.json()["kernels"].items().size() == 2);
  CHECK(rig.run("jit --kernels --strict " + files).status == 3);

  const Value kernels = rig.run("jit --kernels --arch a10 --json " + files).json()["kernels"];
  CHECK(column(kernels, "arch") == Words{"sm_80"});
  CHECK(column(kernels, "name") == Words{"reverse"});
  CHECK(column(kernels, "sharedBytes") == Words{"1024"});
  CHECK_HAS(rig.run("jit --kernels --format csv " + files).out, ",sm_80,reverse,reverse,");
  CHECK_HAS(rig.run("jit --kernels --arch b200 " + files).out, "no kernel to list");
}

TEST_CASE("a source file's kernels are shown without a GPU, largest first") {
  const Rig rig = Rig::without_gpu();
  rig.write("k.cu", R"(
    __global__ void __launch_bounds__(32) tiny(int* p) { *p = 1; }
    __global__ void large(float* p, int n) {
      __shared__ float tile[12000];
      float own[100];
      for (int i = 0; i < 100; ++i) own[i] = tile[i * n] = p[i];
      __syncthreads();
      p[0] = own[n] + tile[n];
    })");
  const Result result = rig.run("jit k.cu --arch a100 --json");
  if (contains(result.err, "needs NVRTC")) return test::mark_skipped("NVRTC is not installed");
  const Value kernels = result.json()["kernels"];
  CHECK(column(kernels, "demangledName") == Words{"large(float*, int)", "tiny(int*)"});
  CHECK(column(kernels, "sharedBytes") == Words{"48000", "0"});
  CHECK(column(kernels, "stackBytes") == Words{"400", "0"});
  CHECK(kernels.items().at(1)["occupancy"].number() == 0.5);  // 32 blocks of one warp, of 64.
  CHECK_HAS(rig.run("jit k.cu --arch h100").out, "50%     32  blocks");
}

TEST_CASE("partial, unknown and no code are warnings") {
  const Rig rig = Rig::without_gpu();
  const std::vector<Part> files{{"partial", library_of({"sm_90", "sm_100f sm_120"})},
                                {"unknown", library_of({"tile_90"})},
                                {"no-gpu-code", library_of({})},
                                {"byte-order-mark", "\xEF\xBB\xBF" + ptx("sm_90")}};
  for (const auto& [name, bytes] : files) {
    rig.write(name, bytes);
    const Result result = rig.run("jit --arch 90 --json " + name);
    CHECK(result.status == 0);
    CHECK(result.ids("warn") == Words{"binary." + name});
    CHECK(rig.run("jit --arch 90 --strict " + name).status == 1);
  }
  CHECK_HAS(rig.run("jit --arch 90 partial").out, "1 module built for sm_100f sm_120");

  for (const std::string name : {"partial", "unknown", "no-gpu-code"}) {
    CHECK(Rig{}.run("check --binary " + rig.path(name)).status == (name == "partial" ? 0 : 1));
  }
}

TEST_CASE("a directory gets a short table, worst first") {
  const Rig rig = Rig::without_gpu();
  for (int i = 0; i < 30; ++i) rig.write(fmt::format("env/good{}.so", i), library_of({"sm_90"}));
  rig.write("env/old\x1b.so", library_of({"sm_70"}));
  rig.write("env/torn.so", library_of({"sm_90"}).substr(0, 100));
  const Result result = rig.run("jit env/ --arch 90");
  CHECK(result.status == 1);
  CHECK(result.out.find("  old\\x1b.so") < result.out.find("  torn.so"));
  CHECK(result.out.find("  torn.so") < result.out.find("  good0.so"));
  CHECK_HAS(result.out, "12 more");
  CHECK_HAS(result.out, "torn.so: damaged at offset");
  CHECK(rig.run("jit env --arch 90 --json").json()["files"].items().size() == 32);
}

TEST_CASE("bad usage and damaged files are exit 2, and reach no driver") {
  const Rig rig{"crash=cuInit"};
  rig.write("cut", fatbin_of("sm_90").substr(0, 200));
  rig.write("k.ptx", ptx("sm_90"));
  const std::vector<Part> cases{{"cut", "cut: damaged at offset 0"},
                                {"gone", "gone: No such file"},
                                {"k.ptx --arch h10o", "did you mean 'h100'"},
                                {"k.ptx --arch 90 --cuda 580", "no CUDA version"},
                                {"k.ptx --arch 90 -d 0", "--device"},
                                {"k.ptx --arch 90 --load", "--load"},
                                {"k.ptx --fallback 7", "binary"},
                                {"--arch 90", "needs a file"}};
  for (const auto& [arguments, message] : cases) {
    const Result result = rig.run("jit " + arguments);
    CHECK(result.status == 2);
    CHECK_HAS(result.err, message);
  }
}

TEST_CASE("a module is really loaded, once for each kind of GPU") {
  const Rig rig{"machine=mixed"};
  rig.write("k", fatbin_of("sm_75 compute_75", Packing::zstd));
  const Result result = rig.run("jit k --json");
  CHECK(result.status == 0);
  CHECK(result.live_handles == 0);
  Words paths = results(result);
  std::ranges::sort(paths);
  CHECK(paths == Words{"jit", "native"});
  const Value kernel = result.json()["loads"].items().at(0)["kernels"].items().at(0);
  CHECK(kernel["name"].text() == "k");
  CHECK(kernel["registers"].integer() == 16);
  CHECK(kernel["occupancy"].number() == 1);
  CHECK_HAS(rig.run("jit k").out, "Info log\nptxas info");

  const Rig eight{"machine=eight"};
  CHECK(results(eight.run("jit --json " + eight.write("k", cubin("90")))) == Words{"native"});
}

TEST_CASE("--fallback reaches the driver") {
  const Rig rig{"attribute.75=8 attribute.76=6"};
  rig.write("k", fatbin_of("sm_80 compute_80"));
  CHECK(results(rig.run("jit k --json --strict")) == Words{"native"});
  const Result result = rig.run("jit k --fallback ptx --json --strict");
  CHECK(result.status == 0);
  CHECK(results(result) == Words{"jit"});
  CHECK_HAS(rig.run("jit").out, "strategies can differ");
}

TEST_CASE("a fix names the JIT variables that are set, and the one for PTX outranks the other") {
  Rig rig;
  rig.set("CUDA_FORCE_JIT", "1").write("k", fatbin_of("sm_90"));
  const auto fix = [&] { return rig.run("jit k --json").finding("binary.incompatible")["fix"]; };
  CHECK(fix() == "Unset CUDA_FORCE_JIT.");
  rig.set("CUDA_FORCE_PTX_JIT", "1");
  CHECK(fix() == "Unset CUDA_FORCE_PTX_JIT and CUDA_FORCE_JIT.");
  rig.set("CUDA_FORCE_PTX_JIT", "0");
  CHECK(fix().is_null());
  CHECK(rig.run("doctor --json").ids("warn").empty());
}

TEST_CASE("the JIT variables count for the GPUs here only") {
  Rig rig;
  rig.set("CUDA_FORCE_PTX_JIT", "1").write("k", fatbin_of("sm_90"));
  const Result result = rig.run("jit k --json");
  CHECK(result.ids("fail") == Words{"binary.incompatible", "binary.load-failed"});
  CHECK(result.ids("warn").empty());
  CHECK(result.finding("binary.incompatible")["owner"].text() == "job");
  CHECK(rig.run("jit k --arch 90").status == 0);
}

TEST_CASE("the driver's answer overrules the prediction") {
  const Rig rig;
  rig.write("bad.ptx", ptx("sm_90") + "oops");
  const Result refused = rig.run("jit bad.ptx --json");
  CHECK(refused.status == 1);
  CHECK(verdicts(refused) == Words{"sm_90 incompatible"});
  CHECK_HAS(refused.finding("binary.load-failed")["evidence"].text(), "line 8");

  rig.write("marked.ptx", "\xEF\xBB\xBF" + ptx("sm_90"));
  const Result marked = rig.run("jit marked.ptx --json");
  CHECK(marked.status == 0);
  CHECK(marked.ids("warn") == Words{"binary.byte-order-mark"});
  CHECK_HAS(marked.json()["loads"].text(), "(200)");

  // The fake knows nothing of the minor versions of PTX, so here the rules are wrong.
  rig.write("new.ptx", ptx("sm_90", "9.9"));
  const Result surprise = rig.run("jit new.ptx --json");
  CHECK(verdicts(surprise) == Words{"sm_90 jit"});
  CHECK(surprise.ids("warn") == Words{"binary.prediction"});
}

TEST_CASE("a library's modules are loaded only with --load") {
  const Rig rig;
  rig.write("a.so", library_of({"sm_90", "sm_80", "compute_80"}));
  CHECK(results(rig.run("jit a.so --json")).empty());
  const Result result = rig.run("jit a.so --load --json");
  CHECK(result.status == 0);
  CHECK(results(result) == Words{"native", "refused", "jit"});
  CHECK(result.ids("warn") == Words{"binary.partial"});

  rig.write("env/hurt.so",
            library({{".nv_fatbin", fatbin({{2, "90", cubin("90").substr(0, 400)}})}}));
  const Result hurt = Rig{"crash=cuModuleLoadDataEx"}.run("jit --load " + rig.path("env/hurt.so"));
  CHECK(hurt.status == 2);
  CHECK_HAS(hurt.err, "damaged at offset 144");
  CHECK(results(rig.run("jit env --load --json")) == Words{"failed"});
}

TEST_CASE("a crash or a hang in a user's module blames the module, and the rest goes on") {
  for (const std::string fault : {"crash=jit", "hang=jit"}) {
    const Rig rig{fault};
    rig.write("a.ptx", ptx("sm_90"));
    rig.write("b.cubin", cubin("90"));
    const Result result = rig.run("jit a.ptx b.cubin --json --timeout 0.5");
    CHECK(result.status == 1);
    CHECK(result.ids("fail") == Words{"binary.load-failed"});
    CHECK(results(result) == Words{"failed", "native"});
  }
}

TEST_CASE("a fault of the machine is not the module's") {
  for (const auto& [fault, status] :
       {std::pair{"fail=jit:221", 3}, {"crash=cuDevicePrimaryCtxRetain", 4}}) {
    const Rig rig{fault};
    const Result result = rig.run("jit --json " + rig.write("a.ptx", ptx("sm_90")));
    CHECK(result.status == status);
    CHECK(result.finding("binary.load-failed").is_null());
  }
}

TEST_CASE("the self-test") {
  Rig rig;
  rig.set("CUDA_CACHE_PATH", rig.path("cache")).write("cache/a/b", "12345");
  const Result result = rig.run("jit --json");
  CHECK(result.status == 0);
  CHECK(result.live_handles == 0);
  CHECK(results(result, "selfTest") == Words{"native", "native", "jit", "jit"});
  CHECK(result.ids("pass") == Words{"jit.native", "jit.ptx", "jit.fallback", "jit.cache"});
  CHECK(result.json()["cache"]["usedBytes"].integer() == 5);

  rig.set("CUDA_CACHE_PATH", rig.path("cache/a/b/c")).set("CUDA_DISABLE_PTX_JIT", "1");
  CHECK(rig.run("jit --json").ids("warn") == Words{"jit.ptx", "jit.cache"});
  CHECK(Rig{"corrupt=kernel"}.run("jit").status == 5);
  CHECK(Rig{"fail=jit:221"}.run("jit").status == 3);
  CHECK(Rig{"crash=jit"}.run("jit").status == 4);
}

TEST_CASE("an ordinary program with host code is no failure") {
  const Rig rig = Rig::real();
  rig.write("main.cu",
            "#include <cstdio>\n__global__ void k(int* p) { *p = 1; }\nint main() { k<<<1, "
            "1>>>(nullptr); std::puts(\"\"); }\n");
  if (!rig.can("command -v nvcc")) return;
  const Result built = rig.run("jit main.cu --arch h100 --json");
  CHECK(verdicts(built) == Words{"sm_90 native"});
  CHECK(column(built.json()["kernels"], "demangledName") == Words{"k(int*)"});

  rig.write("part.cu", "#include \"from_the_build.h\"\n");
  CHECK(rig.run("jit part.cu --arch h100 --json").ids("warn") == Words{"binary.unknown"});
  rig.write("$(touch ran).cu", rig.read("main.cu"));
  CHECK(rig.shell("cudactl jit *ran*.cu --arch h100; test ! -e ran").status == 0);
}

TEST_CASE("source is compiled with NVRTC") {
  const Rig rig = Rig::real();  // The allocator of nvcc deadlocks in the staged host.
  rig.write("twice.h", "#define TWICE(x) (2 * (x))\n");
  rig.write(
      "k.cu",
      "\xEF\xBB\xBF#include \"twice.h\"\r\n__global__ void k(int* p) { *p = TWICE(*p); }\r\n");
  const Result good = rig.run("jit k.cu --arch sm_90a,35 --json");
  if (contains(good.err, "needs NVRTC")) return test::mark_skipped("NVRTC is not installed");
  CHECK(verdicts(good) == Words{"sm_90 native", "sm_35 unknown"});
  CHECK(good.json()["files"].items().at(0)["images"].items().at(0)["arch"].text() == "sm_90a");

  rig.write("bad.cu", "\n__global__ void k() { nonsense(); }\n");
  const Result bad = rig.run("jit bad.cu --arch 80");
  CHECK(bad.status == 1);
  CHECK_HAS(bad.out, "binary.compile-failed");
  CHECK_HAS(bad.out, "bad.cu(2): error");
}

}  // namespace
}  // namespace cudactl
