#include "harness/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <list>

#include "harness/testing.hpp"

namespace cudactl::test {
namespace {

std::string failed_call(const Result& result) {
  constexpr std::string_view prefix = "failed ";
  for (const std::string& note : result.notes) {
    if (note.starts_with(prefix)) return note.substr(prefix.size());
  }
  return "";
}

std::size_t doubts(const Result& result) {
  return result.ids("skip").size() + result.ids("warn").size();
}

void check_owns_up(const Result& result, const Result& healthy) {
  const std::size_t passes = result.ids("pass").size();
  const std::size_t healthy_passes = healthy.ids("pass").size();
  if (result.status == 0) {
    CHECK(passes < healthy_passes);
    CHECK(doubts(result) > doubts(healthy));
  } else {
    CHECK(passes <= healthy_passes);
    CHECK(result.json()["status"].text() == "fail");
  }
}

}  // namespace

int sweep_failures(const std::string& arguments, const std::string& settings,
                   const std::vector<std::string>& tolerated, const SweepCheck& check) {
  // A run mostly waits, so a few go side by side.
  constexpr int lanes = 4;
  std::list<Rig> rigs;
  for (int lane = 0; lane < lanes; ++lane) rigs.emplace_back(settings);
  const std::string line = arguments + " --json";
  const Result healthy = rigs.front().run(line);
  REQUIRE_MESSAGE(healthy.status == 0, healthy.out, healthy.err);
  CHECK(healthy.live_handles == 0);
  for (Rig& rig : rigs) rig.skip_leak_check();

  for (int started = 0, failed = 0;;) {
    std::vector<std::future<Result>> runs;
    for (Rig& rig : rigs) {
      rig.set("FAKE_GPUS", fmt::format("{} fail-nth={}", settings, ++started));
      runs.push_back(std::async(std::launch::async, [&rig, &line] { return rig.run(line); }));
    }
    for (auto& run : runs) {
      const Result result = run.get();
      if (!result.nth_failed) return failed;
      ++failed;
      const std::string call = failed_call(result);
      INFO("cudactl ", line, " with fail-nth=", failed, " (", call, "): ", result.out, result.err);
      CHECK(result.live_handles == 0);
      // A refused call is no usage error, hang, crash, hardware fault or internal error.
      CHECK((result.status == 0 || result.status == 1 || result.status == 3));
      if (std::ranges::count(tolerated, call) == 0) check_owns_up(result, healthy);
      if (check) check(result, call);
    }
  }
}

}  // namespace cudactl::test
