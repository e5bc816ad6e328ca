#include "diagnosis/failure_scenes.hpp"
#include "diagnosis/premise_scenes.hpp"
#include "diagnosis/quiet_scenes.hpp"
#include "diagnosis/rules.hpp"
#include "support/vectors.hpp"

using namespace cudactl;
using namespace cudactl::test::scenes;

TEST_CASE("each failure has one root cause in check") {
  for (const Scene& scene : failures()) check_root_cause(scene, play(scene, "check"));
}

TEST_CASE("check raises no alarm on a healthy machine") {
  for (const Scene& scene : false_alarms()) check_no_alarm(scene, play(scene, "check"));
}

TEST_CASE("every command that cannot start CUDA gives that same cause") {
  const Scene scene{"uvm.unavailable", "fail=cuInit:999", without({"root/dev/nvidia-uvm"})};
  const Value cause = play(scene, "doctor").finding(scene.id);
  REQUIRE(cause.is_object());
  for (const char* command :
       {"devices", "streams", "events", "jit", "bench", "resview -d 0", "memcpy3d -d 0"}) {
    CHECK(play(scene, command).finding(scene.id) == cause);
  }
}

TEST_CASE("every rule is staged") {
  std::vector<Scene> scenes = failures();
  std::ranges::move(premise_failures(), std::back_inserter(scenes));
  std::ranges::move(warnings(), std::back_inserter(scenes));
  for (const diagnosis::Rule& rule : diagnosis::rules()) {
    CHECK_MESSAGE(contains(scenes, rule.id, &Scene::id), rule.id);
  }
}
