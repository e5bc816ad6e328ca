// Replays what the releases did. Each COMMAND.txt beside this file is made of these lines:
//
//     on SETTINGS             a new machine, as in fake/machine.hpp; "nothing" has no GPU
//     $ SCRIPT                a run, to which the lines below it apply
//     exit N
//     finding STATUS ID...
//     measurement UNIT NAME...
//     keys PATH TYPE KEY...   in the JSON object at PATH, such as .devices[].state
//     line TEXT               in the output, but for indentation; a final * stands for the rest
//
// A run may give more than is listed. Lines are added with a release, and never changed.

#include <set>

#include "harness/testing.hpp"
#include "support/files.hpp"

using namespace cudactl;
using test::Rig;

namespace {

using Facts = std::set<std::string>;

Words json_types_of(const Value& value) {
  if (value.flag()) return {"any", "boolean"};
  if (value.integer()) return {"any", "number", "integer"};
  if (value.number()) return {"any", "number"};
  if (value.string()) return {"any", "string"};
  if (value.is_list()) return {"any", "array"};
  if (value.is_object()) return {"any", "object"};
  return {"any"};
}

void add_json_keys(const Value& value, const std::string& path, Facts& facts) {
  for (const Value& item : value.items()) add_json_keys(item, path + "[]", facts);
  for (const auto& [key, member] : value.members()) {
    for (const std::string& type : json_types_of(member)) {
      facts.insert(fmt::format("keys {} {} {}", path.empty() ? "." : path, type, key));
    }
    add_json_keys(member, fmt::format("{}.{}", path, key), facts);
  }
}

Facts facts_of(const test::Result& result) {
  Facts facts{fmt::format("exit {}", result.status)};
  if (!result.out.starts_with("{\n")) {
    for (const std::string& line : split(result.out, '\n')) {
      facts.insert(fmt::format("line {}", trim(line)));
    }
    return facts;
  }
  const Value& json = result.json();
  add_json_keys(json, "", facts);
  for (const Value& finding : json["findings"].items()) {
    facts.insert(fmt::format("finding {} {}", finding["status"].text(), finding["id"].text()));
  }
  for (const Value& each : json["measurements"].items()) {
    facts.insert(fmt::format("measurement {} {}", each["unit"].text(), each["name"].text()));
  }
  return facts;
}

/// A line that lists several ids or keys stands for one fact about each.
Words facts_pinned_by(const std::string& line) {
  const Words all = words(line);
  const std::size_t shared =
      all[0] == "keys" ? 3 : (all[0] == "finding" || all[0] == "measurement" ? 2 : 0);
  if (shared == 0) return {line};
  Words facts;
  for (const std::string& item : std::span{all}.subspan(shared)) {
    facts.push_back(join(std::span{all}.first(shared), " ") + ' ' + item);
  }
  return facts;
}

bool holds(const Facts& facts, const std::string& pin) {
  if (!pin.ends_with('*')) return facts.contains(pin);
  const std::string start = pin.substr(0, pin.size() - 1);
  const auto candidate = facts.lower_bound(start);
  return candidate != facts.end() && candidate->starts_with(start);
}

/// Runs and checks the lines from one "on" to the next.
void replay_on(Rig&& rig, const std::string& machine, std::span<const std::string> lines) {
  rig.set("SAMPLES", test::test_directory() + "/gpucode");
  rig.set("TRACED", test::test_directory() + "/trace/traced");
  rig.set("SAVED", test::source_directory() + "/tests/saved");
  std::string script;
  Facts facts;
  for (const std::string& line : lines) {
    if (line.starts_with("$ ")) {
      script = line.substr(2);
      facts = facts_of(rig.shell(script));
    } else if (!line.empty()) {
      for (const std::string& pin : facts_pinned_by(line)) {
        CHECK_MESSAGE(holds(facts, pin), "on ", machine, ": ", script, ": no longer ", pin);
      }
    }
  }
}

void replay(std::string_view name) {
  const std::string path = fmt::format("{}/tests/contract/{}.txt", test::source_directory(), name);
  const Words lines = split(read_file(path).value(), '\n');
  const auto starts_scene = [](const std::string& line) { return line.starts_with("on "); };
  REQUIRE(starts_scene(lines.front()));
  for (auto scene = lines.begin(); scene != lines.end();) {
    const std::string machine = scene->substr(3);
    const auto next = std::find_if(scene + 1, lines.end(), starts_scene);
    replay_on(machine == "nothing" ? Rig::without_gpu() : Rig{machine}, machine, {scene + 1, next});
    scene = next;
  }
}

}  // namespace

TEST_CASE("devices does as it did when released") { replay("devices"); }
TEST_CASE("check does as it did when released") { replay("check"); }
TEST_CASE("doctor does as it did when released") { replay("doctor"); }
TEST_CASE("jit does as it did when released") { replay("jit"); }
TEST_CASE("bench does as it did when released") { replay("bench"); }
TEST_CASE("streams does as it did when released") { replay("streams"); }
TEST_CASE("events does as it did when released") { replay("events"); }
TEST_CASE("resview does as it did when released") { replay("resview"); }
TEST_CASE("memcpy3d does as it did when released") { replay("memcpy3d"); }
TEST_CASE("diff does as it did when released") { replay("diff"); }
TEST_CASE("env does as it did when released") { replay("env"); }
TEST_CASE("explain does as it did when released") { replay("explain"); }
TEST_CASE("run does as it did when released") { replay("run"); }
TEST_CASE("run --trace does as it did when released") { replay("trace"); }
TEST_CASE("top does as it did when released") { replay("top"); }
