#include "probes/events/events.hpp"

#include <csignal>

#include "harness/sweep.hpp"
#include "harness/testing.hpp"

using namespace cudactl;
using namespace std::chrono_literals;
using test::Rig;

namespace {

constexpr auto shared_event = "events --flags interprocess,disable-timing --json";

}  // namespace

TEST_CASE("events tries everything by default") {
  const auto result = Rig{}.run("events --json");
  const Value& json = result.json();
  CHECK(result.status == 0);
  CHECK(result.live_handles == 0);
  CHECK(result.ids("pass") == Words{"events.flags", "events.life-cycle", "events.wait",
                                    "events.elapsed", "events.resolution", "events.interprocess"});
  CHECK(column(json["combinations"], "result") == Words{"0", "0", "0", "0", "1", "1", "0", "0"});
  CHECK(column(json["lifeCycle"], "result") == Words{"0", "400", "600", "600", "0", "0", "400"});
  CHECK(column(json["timings"], "kernelUs") == Words{"100", "2000"});
  CHECK(json["timer"].items().at(0)["resolutionNs"].integer().value() % 32 == 0);
}

TEST_CASE("a real second process opens the event, and is gone afterwards") {
  const auto result = Rig{}.run(shared_event);
  const Words message = words(result.finding("events.interprocess")["message"].text());
  REQUIRE(message.at(0) == "process");
  CHECK(::kill(std::stoi(message.at(1)), 0) != 0);
  REQUIRE(result.notes.back().starts_with("event opened by"));
  CHECK(::kill(std::stoi(words(result.notes.back()).back()), 0) != 0);
  CHECK(result.json()["timings"].is_null());
}

TEST_CASE("the second process's trouble is named") {
  for (const auto& [settings, status, finding, cause] : {
           std::tuple{"attribute.20=3", 0, "skip", "exclusive-process"},
           {"attribute.125=0", 0, "skip", "no interprocess events"},
           {"fail=cuIpcGetEventHandle:801", 0, "skip", "exporting"},
           {"fail=cuIpcOpenEventHandle:801", 0, "skip", "CUDA_ERROR_NOT_SUPPORTED"},
           {"fail=cuIpcOpenEventHandle:400", 1, "fail", "cuIpcOpenEventHandle"},
           {"crash=cuIpcOpenEventHandle", 4, "fail", "crashed in cuIpcOpenEventHandle"},
           {"hang=cuIpcOpenEventHandle", 4, "fail", "cuIpcOpenEventHandle did not return"},
           {"fail=cuEventQuery:0", 1, "fail", "saw the event done"},
       }) {
    const auto result = Rig{settings}.run(std::string{shared_event} + " --timeout 1");
    CHECK(result.status == status);
    CHECK(result.finding("events.interprocess")["status"] == Value(finding));
    CHECK_HAS(result.finding("events.interprocess")["message"].text(), cause);
  }
}

TEST_CASE("events explains invalid flags") {
  const Rig rig;
  const auto invalid = rig.run("events --flags Interprocess");
  CHECK(invalid.status == 1);
  CHECK_HAS(invalid.out, "Event properties:\n    handle=null\n    flags=CU_EVENT_INTERPROCESS\n");
  CHECK_HAS(invalid.out, "CUDA_ERROR_INVALID_VALUE");
  CHECK_HAS(invalid.out, "Use CU_EVENT_DISABLE_TIMING|CU_EVENT_INTERPROCESS.");

  CHECK(rig.run("events --flags 1 --flags 0x2 --json").json()["properties"]["flags"] == Value(3));
  for (const char* arguments : {"events --flags 8", "events --flags -1", "events --flags fast"}) {
    const auto result = rig.run(arguments);
    CHECK(result.status == 2);
    CHECK_HAS(result.err, "default, blocking-sync, disable-timing, interprocess");
  }
  CHECK(rig.run("events --ipc-partner 3 3</dev/null").status == 2);
  CHECK_LACKS(rig.run("events --help").out, "partner");
}

TEST_CASE("events reports what it observed") {
  const auto run = [](const char* settings) {
    return Rig{settings}.run("events --flags 0 --json");
  };
  CHECK(run("ignore=cuStreamWaitEvent").ids("fail") == Words{"events.wait"});
  CHECK(run("fail=cuEventQuery:0").ids("fail") == Words{"events.life-cycle"});
  CHECK(run("timer-percent=50").ids("fail") == Words{"events.elapsed"});
  CHECK(run("timer-percent=200").ids("warn") == Words{"events.elapsed"});
  CHECK(run("timer-step=1000").json()["timer"].items().at(0)["resolutionNs"].integer().value() %
            1000 ==
        0);
  CHECK(Rig{}.set("CUDA_LAUNCH_BLOCKING", "1").run(shared_event).ids("skip") ==
        Words{"events.life-cycle", "events.wait", "events.interprocess"});
  CHECK(Rig::without_gpu().run("events").status == 3);
}

TEST_CASE("a reading may exceed the kernel's own by a little") {
  const auto status_of = [](events::Timing timing) {
    return events::evaluate_timings({&timing, 1}).status;
  };
  CHECK(status_of({100us, 107us}) == Status::pass);
  CHECK(status_of({100us, 99us}) == Status::pass);
  CHECK(status_of({0us, 5us}) == Status::fail);
  CHECK(status_of({100us, 90us}) == Status::fail);
  CHECK(status_of({100us, 200us}) == Status::warn);
}

TEST_CASE("events owns up to the failure of any driver call, in either process") {
  CHECK(test::sweep_failures("events") > 150);
}
