#include "gpucode/builders.hpp"
#include "harness/testing.hpp"

namespace cudactl {
namespace {

using gpucode::testing::nvcc_sample;

Value kernel_named(const test::Result& result, std::string_view name) {
  const Value& json = result.json();
  for (const Value& kernel : json["kernels"].items()) {
    if (kernel["demangledName"].text().starts_with(name)) return kernel;
  }
  return {};
}

TEST_CASE("the gate names each kernel that is worse, and needs no GPU") {
  const auto rig = test::Rig::without_gpu();
  const std::string before = nvcc_sample("before.cubin");
  rig.write("saved.json", rig.run("jit --kernels --json " + before).out);
  for (const std::string& baseline : {std::string{"saved.json"}, before}) {
    const auto gate = [&](const std::string& file) {
      return rig.run(fmt::format("jit {} --kernels --baseline {} --strict --json", file, baseline));
    };
    const auto same = gate(before);
    CHECK(same.status == 0);
    CHECK_HAS(same.finding("kernel.baseline")["message"].text(), "5 kernels compared");

    const auto worse = gate(nvcc_sample("worse.cubin"));
    CHECK(worse.status == 1);
    // Toolkits before 12.6 do not record spills, which then show as the stack frame that they need.
    const bool records_spills = !kernel_named(worse, "spills")["spills"].is_null();
    CHECK(worse.ids("fail") == Words{records_spills ? "kernel.spill" : "kernel.stack",
                                     "kernel.stack", "kernel.occupancy"});
    if (records_spills)
      CHECK_HAS(worse.finding("kernel.spill")["message"].text(), "spills(float*, int) on sm_90");
    CHECK_HAS(worse.finding("kernel.stack")["message"].text(),
              "stack(float*, int) on sm_90 has gained a stack frame of 64 bytes");
    CHECK_HAS(worse.finding("kernel.occupancy")["message"].text(),
              "from 100% to 50%, limited by shared memory");
    CHECK_HAS(worse.finding("kernel.added")["evidence"].text(), "added(int*)");
    CHECK_HAS(worse.finding("kernel.removed")["evidence"].text(), "removed(int*)");
  }
}

TEST_CASE("a baseline may be packed, be it a build or a report") {
  const auto rig = test::Rig::without_gpu();
  rig.shell(
      fmt::format("cp {} k.cubin && tar -czf k.tar.gz k.cubin && gzip -k k.cubin && cudactl jit "
                  "k.cubin --kernels --json | gzip >saved.json.gz",
                  nvcc_sample("before.cubin")));
  for (const std::string baseline : {"k.tar.gz", "k.cubin.gz", "saved.json.gz"}) {
    CAPTURE(baseline);
    const auto result = rig.run("jit k.cubin --json --baseline " + baseline);
    CHECK_HAS(result.finding("kernel.baseline")["message"].text(), "5 kernels compared");
  }
}

TEST_CASE("a baseline without launch bounds does not make a bounded kernel look worse") {
  const auto rig = test::Rig::without_gpu();
  const std::string before = nvcc_sample("before.cubin");
  const std::string saved =
      replace_all(rig.run("jit --kernels --json " + before).out, "launchBounds", "other");
  rig.write("saved.json", saved);
  CHECK(rig.run("jit --baseline saved.json " + before).status == 0);
}

TEST_CASE("a kernel whose parameters have changed is still compared") {
  const auto rig = test::Rig::without_gpu();
  const std::string saved = rig.run("jit --kernels --json " + nvcc_sample("before.cubin")).out;
  REQUIRE(contains(saved, "5stackEPfi"));
  rig.write("saved.json", replace_all(saved, "5stackEPfi", "5stackEPf"));
  CHECK_HAS(rig.run("jit --baseline saved.json " + nvcc_sample("worse.cubin")).out,
            "stack(float*, int) on sm_90 has gained a stack frame");
}

TEST_CASE("cubins that cannot be listed are named, and fail the gate") {
  using namespace gpucode::testing;
  const auto rig = test::Rig::without_gpu();
  const std::string before = nvcc_sample("before.cubin");
  rig.write("k.so", library({{".nv_fatbin", fatbin_of("sm_90") +
                                                fatbin({{2, "90", cubin("90").substr(0, 400)}})}}));
  const auto listed = rig.run("jit k.so --kernels --json");
  CHECK(listed.ids("warn") == Words{"binary.kernels"});
  CHECK(listed.finding("binary.gpu")["status"].text() == "skip");
  CHECK(rig.run("jit k.so --json --baseline " + before).ids("fail") == Words{"kernel.baseline"});
}

TEST_CASE("a gate that compares nothing does not pass") {
  const auto rig = test::Rig::without_gpu();
  const std::string before = nvcc_sample("before.cubin");
  const auto gate = [&](const std::string& file) {
    return rig.run(fmt::format("jit {} --baseline {} --json", file, before));
  };
  CHECK(gate(nvcc_sample("sample.fatbin")).ids("fail") == Words{"kernel.baseline"});
  CHECK(gate(rig.write("k.ptx", gpucode::testing::ptx("sm_90"))).ids("fail") ==
        Words{"kernel.baseline"});
  rig.write("plain.json", rig.run("jit --arch 90 --json " + before).out);
  rig.check_refused("jit --baseline plain.json " + before, "lists no kernel");
  rig.check_refused("jit --baseline absent.json " + before, "absent.json");
}

TEST_CASE("occupancy takes the launch, and names its limit") {
  const auto rig = test::Rig::without_gpu();
  const auto with = [&](const std::string& options) {
    return rig.run(fmt::format("jit {} --json {}", nvcc_sample("before.cubin"), options));
  };
  const auto outcome = [&](const std::string& options, std::string_view name) {
    const Value kernel = kernel_named(with(options), name);
    return kernel["occupancy"].text() + ' ' + kernel["limitedBy"].text();
  };
  CHECK(outcome("--block-size 32", "steady") == "0.5 blocks");
  CHECK(outcome("--block-size 16x8 --shared-memory 55KiB", "occupancy") == "0.25 shared memory");
  CHECK(outcome("--block-size 1024", "spills") == "0.5 registers");
  CHECK_HAS(outcome("--kernels", "spills"), " registers");
  CHECK_HAS(with("--block-size 256").finding("kernel.launch")["evidence"].text(),
            "steady(int*) on sm_90, for its launch bounds");
  rig.check_refused("jit k --block-size 64x32", "at most 1024");
  rig.check_refused("jit k --shared-memory 1g", "no GPU has");

  const auto on_l4 = rig.run("jit --kernels --arch l4 --json " + nvcc_sample("sample.fatbin"));
  CHECK(kernel_named(on_l4, "reverse")["occupancyArch"].text() == "sm_89");
}

TEST_CASE(
    "a saved target that had a fault is named, but not a mistake of the shell that saved it") {
  const auto gate = [](const test::Rig& rig, const std::string& variables) {
    return rig.shell(fmt::format(
        "{} cudactl doctor --json -o node.json; cudactl jit {} --from node.json --strict --json",
        variables, nvcc_sample("before.cubin")));
  };
  const auto lost = gate(test::Rig{"machine=eight lost@3=1"}, "");
  CHECK(lost.status == 1);
  CHECK_HAS(lost.finding("binary.target")["evidence"].text(), "fallen off the bus");
  CHECK(gate(test::Rig{}, "CUDA_VISIBLE_DEVICES=cuda:0").status == 0);
}

TEST_CASE("-G is called out, and -lineinfo is not") {
  const auto rig = test::Rig::without_gpu();
  CHECK(rig.run("jit --kernels --json " + nvcc_sample("debug.cubin")).ids("warn") ==
        Words{"kernel.debug"});
  CHECK(rig.run("jit --kernels --json " + nvcc_sample("before.cubin")).ids("warn").empty());
}

}  // namespace
}  // namespace cudactl
