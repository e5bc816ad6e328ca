#include "harness/sweep.hpp"
#include "harness/testing.hpp"

using namespace cudactl;
using test::Rig;

namespace {

/// A small GPU, whose simulation takes little time.
const std::string small_gpu = "memory=0x4000000 attribute.38=65536 attribute.16=2 ";

double median_of(const Value& report, std::string_view name) {
  for (const Value& result : report["results"].items()) {
    if (result["name"].text() == name) return result["median"].number().value();
  }
  throw std::out_of_range{std::string{name}};
}

}  // namespace

TEST_CASE("bench measures every workload, without changing the connections") {
  const auto result = Rig{small_gpu}.run("bench --samples 6 --json");
  const Value& json = result.json();
  CHECK(result.status == 0);
  CHECK(result.live_handles == 0);
  CHECK(std::ranges::count(result.notes, "cuInit") == 1);
  CHECK(median_of(json, "priority.same") > 100 * median_of(json, "priority.high"));
  CHECK(median_of(json, "memory.h2d") == doctest::Approx(50).epsilon(0.05));
  CHECK(median_of(json, "launch.roundtrip") > 0);
  CHECK_HAS(json["summary"].text(), "Priority works here");

  Words names = column(json["results"], "name");
  std::ranges::sort(names);
  CHECK(std::ranges::adjacent_find(names) == names.end());
  CHECK(column(json["results"], "p99") == Words(names.size(), "null"));
}

TEST_CASE("bench says when priority does nothing, and what may have spoilt the metrics") {
  const auto result = Rig{small_gpu + "ignore=priority nvml.pid=77 nvml.reasons=0x40"}.run(
      "bench priority --samples 2 --json");
  CHECK(result.ids("warn") == Words{"bench.shared", "clocks.throttled", "priority.no-effect"});
  CHECK_HAS(result.json()["summary"].text(), "Priority does not work here");
}

TEST_CASE("a driver that hangs in NVML is not waited for a second time") {
  const auto result = Rig{"hang=nvmlInit_v2"}.run("bench --timeout 0.2");
  CHECK(result.status == 4);
  CHECK(std::ranges::count(result.notes, "cuInit") == 0);
}

TEST_CASE("copies are verified, between peers too") {
  CHECK(Rig{small_gpu + "corrupt=copy"}.run("bench memory --samples 1").status == 5);
  CHECK(
      Rig{small_gpu + "machine=eight corrupt=peer"}.run("bench memory -d 0,1 --samples 1").status ==
      5);
  const Value pair =
      Rig{small_gpu + "machine=eight"}.run("bench memory -d 2,5 --samples 1 --json").json();
  CHECK(median_of(pair, "memory.peer.5") > 0);
  CHECK(median_of(pair, "memory.peer.2") > 0);
}

TEST_CASE("only a slowdown fails against a baseline") {
  const Rig rig{small_gpu};
  const auto against = [&](double gigabytes_per_second) {
    rig.write(
        "base.json",
        fmt::format(
            "\xEF\xBB\xBF"
            R"({{"command": "bench", "schemaVersion": 1, "results": [{{"name": "memory.h2d", "median": {}}}]}})"
            "\r\n",
            gigabytes_per_second));
    return rig.run("bench memory --samples 6 --baseline base.json --json");
  };
  CHECK(against(52).status == 0);
  CHECK(against(10).status == 0);
  CHECK(against(100).ids("fail") == Words{"baseline.slower"});
  CHECK(rig.run("bench memory --samples 6 --baseline base.json --tolerance 150%").status == 0);
  rig.check_refused("bench launch --baseline base.json", "holds no results of launch");
  rig.check_refused("bench --tolerance 5", "needs --baseline");
  rig.check_refused("bench memry", "did you mean 'memory'");
}

TEST_CASE("a run of format version 1 is a baseline for every metric") {
  const std::string file = shell_quote(test::source_directory() + "/tests/saved/bench-1.json");
  const Value json = Rig{small_gpu}.run("bench --samples 1 --json --baseline " + file).json();
  CHECK(json["comparisons"].items().size() == 64);
}

TEST_CASE("the trace holds each block of both runs") {
  const Rig rig{small_gpu};
  REQUIRE(rig.run("bench priority --samples 1 --trace t.json").status == 0);
  const Words names = column(parse_json(rig.read("t.json"))["traceEvents"], "name");
  CHECK(std::ranges::count(names, "small kernel") == 2);
  CHECK(std::ranges::count(names, "background") == 2 * 20 * 18);
}

TEST_CASE("bench leaks nothing when any driver call fails") {
  CHECK(test::sweep_failures("bench memory --samples 1", "memory=0x1000000 attribute.38=65536",
                             {"cuDeviceGetAttribute"}) > 100);
}

TEST_CASE("a trace that cannot be written costs no measurement") {
  const auto result = Rig{small_gpu}.run("bench priority --samples 1 --trace /dev/full --json");
  CHECK(result.status == 2);
  CHECK(result.ids("fail") == Words{"bench.trace"});
  CHECK(median_of(result.json(), "priority.same") > 0);
}

TEST_CASE("bench compute holds each format against its peak, and verifies it") {
  const auto result = Rig{"nvml.reasons=4 nvml.clock=1700"}.run("bench compute --samples 1 --json");
  const Value& json = result.json();
  CHECK(result.ids("warn").empty());
  CHECK(column(json["results"], "name") == Words{"compute.fp64", "compute.fp32", "compute.bf16"});
  CHECK(median_of(json, "compute.bf16") == doctest::Approx(4000 * 132 * 1.7e-3).epsilon(0.01));
  CHECK(json["results"].items().at(2)["peak"].number().value() == doctest::Approx(1070.53));
  CHECK_HAS(Rig{"machine=mixed"}.run("bench compute -d all --samples 1").out, "fp16");
  const auto corrupt = Rig{"corrupt=tensor"}.run("bench compute --samples 1 --json");
  const auto refused = Rig{"attribute.97=65536"}.run("bench compute --samples 1 --json");
  CHECK(refused.ids("warn") == Words{"compute.fallback"});
  const auto old = Rig{"machine=mixed attribute.75=6"}.run("bench compute -d 1 --samples 1 --json");
  CHECK(old.ids("skip") == Words{"compute.tensor"});
  CHECK(corrupt.status == 5);
  CHECK(corrupt.ids("fail") == Words{"compute.wrong-result"});
}

TEST_CASE("several GPUs share one table of copies and one P2P matrix") {
  const auto pcie = Rig{small_gpu + "gpus=10"}.run("bench memory -d all --samples 1");
  CHECK(pcie.status == 0);
  const auto lines = split(pcie.out, '\n');
  const auto is_title = [](const std::string& line) { return line.starts_with("memory:"); };
  CHECK(std::ranges::count_if(lines, is_title) == 2);

  const Value nvlink = Rig{small_gpu + "gpus=2 nvml.nvlinks=18 nvml.fabric=3 nvml.field.164=26562"}
                           .run("bench memory -d all --samples 1 --json")
                           .json();
  CHECK(nvlink["results"].items().back()["peak"].number() > 400);
}

TEST_CASE("the memory peak of GB10, which gives its data rate as its clock") {
  const Rig rig{small_gpu + "attribute.18=1 attribute.36=8533000 attribute.37=256"};
  const Value json = rig.run("bench memory --samples 1 --json").json();
  CHECK(json["results"].items().back()["peak"].number().value() == doctest::Approx(273.056));
}

TEST_CASE("under --strict, a baseline with nothing to compare is no pass") {
  const Rig rig{small_gpu};
  rig.write("old.json", R"({"schemaVersion": 1, "command": "bench",
                            "results": [{"name": "launch.gone", "median": 1}]})");
  CHECK(rig.run("bench launch --samples 1 --baseline old.json").status == 0);
  CHECK(rig.run("bench launch --samples 1 --baseline old.json --strict").status == 1);
}

TEST_CASE("bench names a MIG instance as CUDA_VISIBLE_DEVICES does") {
  const Value json = Rig{"machine=mig"}.run("bench launch --samples 1 --json").json();
  CHECK(json["devices"].items().at(0)["uuid"].text().starts_with("MIG-"));
}

TEST_CASE("a lost GPU fails a run that may have measured another in its place") {
  const Rig rig{small_gpu + "machine=eight lost@3=1"};
  const auto renumbered = rig.run("bench launch --samples 2 -d 3 --json");
  CHECK(renumbered.status == 5);
  CHECK(renumbered.ids("fail") == Words{"hardware.lost"});
  CHECK(rig.run("bench launch --samples 2 -d 0 --json").status == 0);
}
