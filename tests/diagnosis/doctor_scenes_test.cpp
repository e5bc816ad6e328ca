#include <set>

#include "diagnosis/diagnose.hpp"
#include "diagnosis/failure_scenes.hpp"
#include "diagnosis/premise_scenes.hpp"
#include "diagnosis/premises.hpp"
#include "diagnosis/quiet_scenes.hpp"
#include "diagnosis/redact.hpp"
#include "diagnosis/saved.hpp"
#include "support/vectors.hpp"

using namespace cudactl;
using namespace cudactl::test::scenes;
using test::Rig;

namespace {

struct Played {
  Scene scene;
  test::Result result;
};

/// Several tests look at each scene, and it is played once.
template <auto scenes>
const std::vector<Played>& played() {
  static std::vector<Played> all;
  if (all.empty()) {
    for (const Scene& scene : scenes()) all.push_back({scene, play(scene, "doctor")});
  }
  return all;
}

/// The saved report must give the same findings on a machine that has no GPU.
void check_replay(const test::Result& live) {
  static int calls = 0;
  if (test::is_sanitized && calls++ % 8 != 0)
    return;  // There each run takes several times as long.
  const Rig elsewhere = Rig::without_gpu();
  elsewhere.write("saved.json", live.out);
  const auto replayed = elsewhere.run("doctor --from saved.json --json");
  CHECK(replayed.status == live.status);
  CHECK(replayed.json() == live.json());

  const auto redacted = elsewhere.run("doctor --from saved.json --redact --json");
  elsewhere.write("redacted.json", redacted.out);
  CHECK_LACKS(redacted.out, "b2c3d4");
  CHECK(elsewhere.run("doctor --from redacted.json --json").json() == redacted.json());
  for (const char* key : {"id", "status", "device", "owner"}) {
    CHECK(column(redacted.json()["findings"], key) == column(live.json()["findings"], key));
  }
}

}  // namespace

TEST_CASE("each failure has one root cause in doctor") {
  for (const auto& [scene, result] : played<failures>()) {
    check_root_cause(scene, result);
    check_replay(result);
  }
}

TEST_CASE("what only slows or misleads is a warning") {
  for (const Played& each : played<warnings>()) {
    const Scene& scene = each.scene;
    const test::Result& result = each.result;
    INFO(scene.id, ": ", result.json()["findings"]);
    CHECK(result.status == 0);
    CHECK(result.ids("warn") == Words{scene.id});
    CHECK(contains(result.finding(scene.id).text(), scene.mention));
    check_replay(result);
  }
}

TEST_CASE("doctor raises no alarm on a healthy machine") {
  for (const auto& [scene, result] : played<false_alarms>()) {
    check_no_alarm(scene, result);
    check_replay(result);
  }
}

TEST_CASE("the fix follows what is installed and where the process stands, redacted or not") {
  for (const Played& each : played<premise_failures>()) {
    const Scene& scene = each.scene;
    const test::Result& result = each.result;
    const Value& report = result.json();
    INFO(scene.id, " (", scene.mention, "): ", report["findings"]);
    CHECK(result.ids("fail") == Words{scene.id});
    CHECK(contains(result.finding(scene.id).text(), scene.mention));
    const auto diagnosed = [&](const Value& saved) {
      return diagnosis::diagnose(load_snapshot(saved, scene.id)).at(0);
    };
    const Finding plain = diagnosed(report["snapshot"]);
    const Finding redacted = diagnosed(Redactor{}.redact(report["snapshot"]));
    CHECK((plain.reason == "module.not-built") == contains(plain.message, "is not built"));
    CHECK(redacted.fix.substr(0, 24) == plain.fix.substr(0, 24));
    CHECK(redacted.commands.size() == plain.commands.size());
  }
}

TEST_CASE("no fix is printed against its premise, in any scene") {
  std::set<std::string_view> printed;
  std::vector<const Played*> all;
  for (const auto* list : {&played<premise_failures>(), &played<failures>(), &played<warnings>()}) {
    for (const Played& each : *list) all.push_back(&each);
  }
  for (const Played* each : all) {
    const Scene& scene = each->scene;
    const Snapshot staged = load_snapshot(each->result.json()["snapshot"], scene.id);
    for (const auto& [circumstance, apply] : test::premise::circumstances) {
      Snapshot machine = staged;
      apply(machine);
      for (const Finding& finding : diagnosis::diagnose(machine)) {
        const std::string fix = finding.fix + ' ' + join(finding.commands, " ");
        INFO(finding.id, " (", scene.mention, ") ", circumstance, ": ", fix);
        // A Slurm prolog admits a job whose trouble is the image's.
        CHECK((finding.owner != Owner::image || machine.platform.container));
        for (const auto& [advice, holds] : test::premise::premises) {
          if (!contains(fix, advice)) continue;
          printed.insert(advice);
          CHECK_MESSAGE(holds(machine), advice);
        }
      }
    }
  }
  for (const auto& premise : test::premise::premises)
    CHECK_MESSAGE(printed.contains(premise.advice), premise.advice);
}
