#include "harness/testing.hpp"

namespace cudactl {
namespace {

using test::Rig;

const std::string small_gpus = "memory=0x20000000 ";

test::Result burn(const std::string& machine, const std::string& options = "") {
  return Rig{small_gpus + machine}.run("check --duration 1 --json " + options);
}

/// The findings with that id and status, as "DEVICE: MESSAGE [EVIDENCE]".
Words said(const test::Result& result, std::string_view id, std::string_view status) {
  Words lines;
  const Value& json = result.json();
  for (const Value& each : json["findings"].items()) {
    if (each["id"].text() != id || each["status"].text() != status) continue;
    lines.push_back(fmt::format("{}: {} {}", each["device"].text(), each["message"].text(),
                                each["evidence"].text()));
  }
  return lines;
}

/// The only one.
std::string the_one(const test::Result& result, std::string_view id, std::string_view status) {
  const Words lines = said(result, id, status);
  REQUIRE_MESSAGE(lines.size() == 1, id, " ", status, ": ", result.out);
  return lines.front();
}

std::vector<double> measured(const test::Result& result, std::string_view name) {
  std::vector<double> values;
  const Value& json = result.json();
  for (const Value& each : json["measurements"].items()) {
    if (each["name"].text() == name) values.push_back(each["value"].number().value());
  }
  return values;
}

TEST_CASE("a healthy GPU at its power cap passes the burn-in, with its numbers as measurements") {
  const auto result = burn("nvml.reasons=4 nvml.clock=1600 nvml.milliwatts=695000", "--strict");
  CHECK_MESSAGE(result.status == 0, result.out);
  CHECK(result.live_handles == 0);
  CHECK(result.ids("skip") == Words{"check.peers"});
  CHECK(measured(result, "load.tensor").at(0) ==
        doctest::Approx(4000 * 132 * 1.6e-3).epsilon(0.01));
  CHECK(measured(result, "load.fp32").at(0) == doctest::Approx(240 * 132 * 1.6e-3).epsilon(0.01));
  CHECK(measured(result, "load.power").at(0) == doctest::Approx(695));
  CHECK(measured(result, "load.clock").at(0) == 1600);
  CHECK(measured(result, "load.duration").at(0) >= 1);
  CHECK(measured(result, "memory.bandwidth").at(0) > 0);
  CHECK(measured(result, "errors.ecc-uncorrected").at(0) == 0);
}

TEST_CASE("a corrupt and a slow GPU among eight are each named, and the others pass") {
  const auto result = burn("machine=eight corrupt@2=tensor corrupt.sm=91 slow@5=15");
  CHECK(result.status == 5);
  CHECK_HAS(the_one(result, "check.load", "fail"),
            "2: multiprocessor 91 of the GPU at 0000:3b:00.0 gave wrong BF16 results after ");
  CHECK(said(result, "check.load", "pass").size() == 7);
  CHECK_HAS(the_one(result, "check.speed", "warn"), "5: the GPU at 0000:6b:00.0 is 15% slower");
  CHECK(said(result, "check.speed", "pass").size() == 6);
  CHECK(result.ids("fail").size() + result.ids("warn").size() == 2);
  CHECK(measured(result, "peer.bandwidth").size() == 7 * 6);
}

TEST_CASE("every kind of wrong result fails the load") {
  const auto result = burn(
      "gpus=5 corrupt@0=arithmetic corrupt@1=random corrupt@2=flaky corrupt@3=nan "
      "corrupt@4=traffic");
  const Words faults = said(result, "check.load", "fail");
  REQUIRE(faults.size() == 5);
  CHECK_HAS(faults[0], "wrong FP32 results");
  CHECK_HAS(faults[1], "multiprocessor 37 disagreed with the majority");
  CHECK_HAS(faults[2], "an earlier round");
  CHECK_HAS(faults[3], "all 132 multiprocessors");
  CHECK_HAS(faults[4], "lost data");
  CHECK(measured(result, "load.tensor").empty());
}

TEST_CASE("a driver error under load gets its cause, and the load no pass") {
  const auto result = burn("gpus=2 loaded.fail@1=cuEventSynchronize:214");
  CHECK(result.status == 5);
  CHECK(the_one(result, "memory.ecc", "fail").starts_with("1: "));
  CHECK(said(result, "check.load", "pass").size() < 2);
}

TEST_CASE("a GPU that falls off the bus fails, though all its results were right") {
  const auto result = burn("loaded.lost=1");
  CHECK(result.status == 5);
  CHECK(result.ids("fail") == Words{"hardware.lost"});
}

TEST_CASE("a kernel that does not load falls back, and the report says so") {
  const auto result = burn("attribute.97=65536");
  CHECK(result.status == 0);
  CHECK_HAS(the_one(result, "check.fallback", "warn"), "falls back to mma.sync");
  CHECK_HAS(the_one(result, "check.speed", "skip"), "not evaluated");
}

TEST_CASE("what the counters held before the run is not held against it") {
  const auto result = burn(
      "gpus=4 nvml.corrected=900 loaded.nvml.corrected@1=903 loaded.nvml.uncorrected@2=1 "
      "loaded.nvml.software-thermal-ns@3=2000000000");
  CHECK(result.status == 5);
  CHECK_HAS(the_one(result, "check.errors", "warn"), "had 3 corrected ECC errors");
  CHECK(the_one(result, "check.errors", "fail").starts_with("2: "));
  CHECK_HAS(the_one(result, "clocks.throttled", "warn"), "softwareThermal for 2.0 s");
  CHECK(measured(result, "errors.ecc-corrected") == std::vector<double>{0, 3, 0, 0});
}

TEST_CASE("the link and the clocks are evaluated under the load") {
  const auto result = burn("gpus=2 nvml.lanes@1=8 loaded.nvml.reasons@1=0x40 nvml.reasons@0=4");
  CHECK(result.status == 0);
  CHECK(the_one(result, "check.clocks", "pass").starts_with("0: "));
  CHECK(the_one(result, "check.link", "pass").starts_with("0: "));
  CHECK(the_one(result, "pcie.degraded", "warn").starts_with("1: "));
  CHECK(the_one(result, "clocks.throttled", "warn").starts_with("1: "));
}

TEST_CASE("ten GPUs on PCIe copy to each other, though each may have only eight peers") {
  const auto result = burn("gpus=10 attribute.16=2");
  CHECK_HAS(the_one(result, "check.peers", "pass"), "90 P2P pairs");
  CHECK_HAS(the_one(result, "check.peers", "pass"), "over PCIe (63 GB/s)");
}

TEST_CASE("a pair on NVLink is held to NVLink, though it beats PCIe") {
  const auto result =
      burn("gpus=4 nvml.nvlinks=18 nvml.fabric=3 nvml.field.164=26562 slow-peer@2=70");
  const std::string slow = the_one(result, "check.peers", "warn");
  CHECK(slow.starts_with("2: copies are slow on 3 of 12 P2P pairs"));
  CHECK_HAS(slow, "over 18 NVLinks");
}

TEST_CASE("the tests fit what memory there is") {
  const auto result = burn("gpus=2 memory=0x1000000 corrupt=peer");
  CHECK(said(result, "check.load", "pass").size() == 2);
  CHECK(result.ids("fail") == Words{"check.peers"});
}

TEST_CASE("a MIG instance is burnt in, whatever runs on the others") {
  const auto result = burn("machine=mig nvml.pid=4242");
  CHECK(result.status == 0);
  CHECK(measured(result, "load.tensor").at(0) ==
        doctest::Approx(4000 * 60 * 1.98e-3).epsilon(0.01));
  CHECK(said(result, "check.speed", "pass").size() == 1);
  CHECK_HAS(the_one(result, "check.peers", "skip"), "MIG");
}

TEST_CASE("an integrated GPU is burnt in, with a quarter of the memory") {
  const auto result = burn("attribute.18=1");
  CHECK(result.finding("check.load")["status"].text() == "pass");
  const double share = measured(result, "memory.tested").at(0) / 0x20000000;
  CHECK(share > 0.2);
  CHECK(share <= 0.25);
}

TEST_CASE("an Xid that only NVML announces counts against the run") {
  const auto result = burn("gpus=3 nvml.xid@0=48 nvml.xid@1=74");
  CHECK(result.status == 5);
  CHECK_HAS(the_one(result, "check.errors", "fail"), "0: the GPU at 0000:1b:00.0 had Xid 48");
  CHECK_HAS(the_one(result, "check.errors", "warn"), "1: the GPU at 0000:2b:00.0 had Xid 74");
  for (const Value& finding : result.json()["findings"].items()) {
    if (finding["id"].text() != "check.errors") continue;
    CHECK(contains(finding["fix"].text(), "--gpu-reset") == (finding["xid"] == Value(48)));
  }
  CHECK_HAS(the_one(result, "check.errors", "pass"), "Xids");
}

TEST_CASE("an Xid of the firmware fails the run without blaming the hardware") {
  const Rig rig{small_gpus + "nvml.xid=119"};
  const auto result = rig.run("check --duration 1");
  CHECK(result.status == 5);
  CHECK(result.out.ends_with("FAIL: a GPU is unfit for work until it is reset.\n"));
  CHECK_LACKS(result.out, "--gpu-reset");
}

TEST_CASE("without persistence mode, the errors that the load caused are still counted") {
  const auto result = burn("machine=no-persistence loaded.nvml.uncorrected=2");
  CHECK(result.status == 5);
  CHECK(measured(result, "errors.ecc-uncorrected") == std::vector<double>{2});
}

TEST_CASE("GPUs that are slow to start each get the whole timeout") {
  const Rig rig{"machine=no-persistence gpus=8"};
  for (int gpu = 0; gpu < 8; ++gpu) rig.write(fmt::format("root/dev/nvidia{}.delay", gpu), "350");
  CHECK(rig.run("check --passive --timeout 2").status == 0);
}

TEST_CASE("a burn-in that is interrupted claims no pass") {
  const auto result = Rig{small_gpus}.shell("timeout -s INT 1.5 cudactl check --duration 1h");
  CHECK(result.status == 124);
  CHECK(result.out.empty());
}

}  // namespace
}  // namespace cudactl
