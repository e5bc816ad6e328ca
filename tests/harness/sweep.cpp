#include "harness/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <list>
#include <map>
#include <set>

#include "harness/testing.hpp"
#include "support/cursor.hpp"

namespace cudactl::test {
namespace {

std::string failed_call(const Result& result) {
  constexpr std::string_view prefix = "failed ";
  for (const std::string& note : result.notes) {
    if (note.starts_with(prefix)) return note.substr(prefix.size());
  }
  return "";
}

/// The numbers of the calls to fail. A sanitized run takes several times as long, so there a call
/// in a loop is failed in the first round only.
std::set<std::int64_t> calls_to_fail(const Result& healthy) {
  std::set<std::int64_t> numbers;
  for (std::string_view note : healthy.notes) {
    if (take(note, "site ")) numbers.insert(take_number(note).value());
  }
  for (std::int64_t each = 1; !is_sanitized && each <= healthy.calls; ++each) numbers.insert(each);
  return numbers;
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
  const Result healthy = rigs.front().set("FAKE_GPUS", settings + " note-sites=1").run(line);
  REQUIRE_MESSAGE(healthy.status == 0, healthy.out, healthy.err);
  CHECK(healthy.live_handles == 0);
  for (Rig& rig : rigs) rig.skip_leak_check();

  const auto numbers = calls_to_fail(healthy);
  std::size_t failed = 0;
  for (auto next = numbers.begin(); next != numbers.end();) {
    std::map<std::int64_t, std::future<Result>> runs;
    for (Rig& rig : rigs) {
      if (next == numbers.end()) break;
      rig.set("FAKE_GPUS", fmt::format("{} fail-nth={}", settings, *next));
      runs[*next++] = std::async(std::launch::async, [&rig, &line] { return rig.run(line); });
    }
    for (auto& run : runs) {
      const Result result = run.second.get();
      if (!result.nth_failed) continue;  // How often a wait asks depends on the clock.
      ++failed;
      const std::string call = failed_call(result);
      INFO("cudactl ", line, " with fail-nth=", run.first, " (", call, "): ", result.out,
           result.err);
      CHECK(result.live_handles == 0);
      // A refused call is no usage error, hang, crash, hardware fault or internal error.
      CHECK((result.status == 0 || result.status == 1 || result.status == 3));
      if (std::ranges::count(tolerated, call) == 0) check_owns_up(result, healthy);
      if (check) check(result, call);
    }
  }
  CHECK(failed > numbers.size() / 2);
  return static_cast<int>(healthy.calls);
}

}  // namespace cudactl::test
