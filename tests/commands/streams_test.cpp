#include "probes/streams/streams.hpp"

#include "harness/sweep.hpp"
#include "harness/testing.hpp"

using namespace cudactl;
using test::Rig;

TEST_CASE("streams tries everything by default") {
  const auto result = Rig{}.set("CUDA_DEVICE_MAX_CONNECTIONS", "4").run("streams --json");
  const Value& json = result.json();
  CHECK(result.status == 0);
  CHECK(result.live_handles == 0);
  CHECK(result.ids("pass") == Words{"streams.priority", "streams.flags", "streams.default",
                                    "streams.query", "streams.blocking", "streams.non-blocking",
                                    "streams.per-thread", "streams.concurrency",
                                    "streams.attach-global", "streams.attach-host",
                                    "streams.attach-single"});
  CHECK(json["priorityRange"] == object({{"leastPriority", 0}, {"greatestPriority", -5}}));
  REQUIRE(json["priorities"].items().size() == 16);
  CHECK(json["priorities"].items().back() == object({{"device", 0},
                                                     {"flagsAsked", 1},
                                                     {"flagsGranted", 1},
                                                     {"priorityAsked", -6},
                                                     {"priorityGranted", -5}}));
  CHECK(json["ordering"].items().at(0)["waited"] == Value(true));
  CHECK(json["ordering"].items().at(1)["waited"] == Value(false));
  CHECK(json["concurrency"].items().at(0)["maxConnections"] == Value("4"));
}

TEST_CASE("streams shows what one request was granted") {
  const Rig rig;
  const auto text = rig.run("streams --priority -100 --flags cudaStreamNonBlocking --attach 4");
  CHECK(text.status == 0);
  CHECK_HAS(text.out, "Stream properties:\n    handle=CUstream[nativePointer=0x");
  CHECK_HAS(text.out, "    flags=CU_STREAM_NON_BLOCKING\n    priority=-5\n");
  CHECK_HAS(text.out, "asked for priority -100, got -5");
  CHECK_HAS(text.out, "streams.attach-single");
  CHECK_LACKS(text.out, "streams.attach-host");

  const auto granted = rig.run("streams --priority=-2 --json");
  CHECK(granted.ids("warn").empty());
  CHECK(granted.json()["properties"]["priority"] == Value(-2));
  CHECK_HAS(rig.run("streams --priority 0 --format compact").out,
            ",flags=CU_STREAM_DEFAULT,priority=0]\n");
}

TEST_CASE("streams refuses bad arguments before it starts the driver") {
  const Rig rig{"crash=cuInit"};
  for (const auto& [arguments, cause] : {
           std::pair{"--attach 0", "global, host, single"},
           {"--attach 3", "global, host, single"},
           {"--flags default,nonblocking", "did you mean 'non-blocking'"},
           {"--flags 2", "default, non-blocking"},
           {"--flags ,", "empty"},
           {"--priority high", "not a whole number"},
           {"--priority 99999999999", "out of range"},
       }) {
    const auto result = rig.run(std::string{"streams "} + arguments);
    CHECK(result.status == 2);
    CHECK_HAS(result.err, cause);
  }
}

TEST_CASE("streams skips what the GPU or the environment rules out") {
  CHECK(Rig{"attribute.78=0 attribute.83=0 attribute.31=0"}.run("streams --json").ids("skip") ==
        Words{"streams.priority", "streams.concurrency", "streams.attach-global",
              "streams.attach-host", "streams.attach-single"});
  const auto blocked = Rig{}.set("CUDA_LAUNCH_BLOCKING", "1").run("streams --json");
  CHECK(blocked.status == 0);
  CHECK(blocked.ids("skip").size() == 5);
  CHECK_HAS(blocked.finding("streams.query")["message"].text(), "CUDA_LAUNCH_BLOCKING");
  CHECK(Rig{}.set("CUDA_LAUNCH_BLOCKING", "2").run("streams --json").ids("skip").empty());
}

TEST_CASE("without concurrent managed access no kernel touches host-attached memory") {
  const auto result = Rig{"attribute.89=0"}.run("streams --attach host --json");
  CHECK(result.status == 0);
  CHECK(result.json()["attachments"].items().at(0)["kernelAccess"] == Value(false));
  CHECK(result.json()["attachments"].items().at(0)["verified"] == Value(true));
}

TEST_CASE("streams reports a driver that misbehaves") {
  CHECK(Rig{"ignore=priority"}.run("streams --json").ids("fail") == Words{"streams.priority"});
  CHECK(Rig{"ignore=stream-flags"}.run("streams --json").finding("streams.flags")["status"] ==
        Value("fail"));
  CHECK(Rig{"fail=cuStreamQuery:0"}.run("streams --priority 0 --json").ids("fail") ==
        Words{"streams.query", "streams.blocking"});
  // Nothing ran "beside" a legacy stream that was idle.
  CHECK(Rig{"fail=cuStreamQuery:0"}.run("streams --flags non-blocking --json").ids("skip") ==
        Words{"streams.non-blocking"});
  CHECK(Rig{"corrupt=kernel"}.run("streams --attach global").status == 5);
  CHECK(Rig::without_gpu().run("streams").status == 3);

  const auto crashed = Rig{"crash=cuStreamAttachMemAsync"}.run("streams --json");
  CHECK(crashed.status == 4);
  CHECK(crashed.finding("streams.priority")["status"] == Value("pass"));
}

TEST_CASE("streams probes each selected GPU") {
  const Value json = Rig{"machine=mixed"}.run("streams -d all --priority -1 --json").json();
  REQUIRE(json["priorities"].items().size() == 2);
  CHECK(json["priorities"].items().back()["device"] == Value(1));
}

TEST_CASE("blocks that only touch do not overlap") {
  const kernels::BlockTime blocks[]{{0, 10}, {10, 20}, {5, 15}, {12, 13}, {30, 40}};
  CHECK(streams::peak_overlap(std::span{blocks}.first(2)) == 1);
  CHECK(streams::peak_overlap(blocks) == 3);
}

TEST_CASE("streams owns up to the failure of any driver call") {
  // A GPU with room for two blocks and one priority keeps the loops short.
  CHECK(test::sweep_failures("streams", "attribute.16=1 attribute.106=2 attribute.78=0") > 100);
}
