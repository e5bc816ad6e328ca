#include "harness/testing.hpp"

using namespace cudactl;
using test::Rig;

namespace {

std::string saved_from(const std::string& machine) {
  return Rig{machine}.run("devices --json").out;
}

}  // namespace

TEST_CASE("identities, live readings and CUDA's order are no differences") {
  Rig other{
      "machine=mixed nvml.temperature=80 nvml.used=5000 nvml.pid=9 nvml.generation=1 "
      "nvml.corrected=4 attribute.33=200"};
  const Rig rig = Rig::without_gpu();
  rig.write("a.json", saved_from("machine=mixed"));
  rig.write("b.json",
            replace_all(other.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID").run("devices --json").out,
                        "b2c3d4", "ffffff"));
  const auto result = rig.run("diff a.json b.json");
  CHECK(result.status == 0);
  CHECK(result.out == "pass  diff.same  the 2 machines are alike\n");
}

TEST_CASE("two files are compared field by field") {
  const Rig rig = Rig::without_gpu();
  rig.write("a.json", saved_from("machine=eight"));
  rig.write(
      "b.json",
      saved_from(
          "machine=eight cuda=12000 nvml.ecc=0 nvml.lanes@2=8 nvml.lanes@3=8 nvml.lanes@6=8"));
  CHECK(rig.run("diff a.json b.json").status == 1);
  CHECK(rig.run("diff a.json b.json --format csv").out ==
        "file,field,gpus,usual,value\n"
        "b.json,driver.version,,580.178.04,525.147.05\n"
        "b.json,driver.cudaVersion,,13.0,12.0\n"
        "b.json,state.pcieLanes,\"2-3,6\",16,8\n"
        "b.json,state.eccMode,0-7,true,false\n");
}

TEST_CASE("a folder is grouped, and the odd ones are named") {
  const Rig rig = Rig::without_gpu();
  rig.write("nodes/a.json", saved_from("machine=eight nvml.vbios=13"));
  for (const char* name : {"b", "c", "d"}) {
    rig.write(fmt::format("nodes/{}.json", name), saved_from("machine=eight"));
  }
  rig.write("nodes/e.json", saved_from("machine=eight nvml.vbios=13"));
  rig.write("nodes/f.json", saved_from("machine=eight lost@7=1"));
  rig.write("nodes/g.json", saved_from("machine=eight fail=cuInit:802"));
  rig.write("nodes/hung.json", "");
  rig.write("nodes/notes.txt", "not a report");

  const auto result = rig.run("diff nodes --json");
  const Value groups = result.json()["groups"];
  CHECK(result.status == 1);
  CHECK(column(groups, "files") == Words{"[nodes/b.json, nodes/c.json, nodes/d.json]",
                                         "[nodes/a.json, nodes/e.json]", "[nodes/f.json]",
                                         "[nodes/g.json]"});
  CHECK(column(groups.items().at(1)["differences"], "field") == Words{"state.vbiosVersion"});
  CHECK(column(groups.items().at(2)["differences"], "field").at(0) == "gpuCount");
  CHECK(column(groups.items().at(3)["differences"], "value").at(0) == "fabric.not-ready");
  CHECK(result.finding("diff.unreadable")["evidence"].text() ==
        "[nodes/hung.json: the file is empty]");

  CHECK(rig.run("diff nodes/g.json nodes/g.json --json").ids("warn") == Words{"diff.failing"});

  rig.check_refused("diff nodes/a.json", "two or more");
  rig.check_refused("diff nodes/a.json nodes/b.json nodes/hung.json",
                    "hung.json: the file is empty");
  rig.write("none/readme", "");
  rig.check_refused("diff none", "no .json file");
}
