#include "harness/sweep.hpp"
#include "harness/testing.hpp"

using namespace cudactl;
using test::Rig;

namespace {

/// The GPUs that have a finding of that id and status.
Words gpus_with(const test::Result& result, std::string_view id, std::string_view status) {
  Words gpus;
  const Value& json = result.json();
  for (const Value& finding : json["findings"].items()) {
    if (finding["id"].text() == id && finding["status"].text() == status) {
      gpus.push_back(finding["device"].text());
    }
  }
  return gpus;
}

long cuda_starts(const test::Result& result) {
  return std::ranges::count_if(result.notes, [](auto& note) { return note.starts_with("cuInit"); });
}

}  // namespace

TEST_CASE("check passes a healthy GPU with one start of CUDA, and leaves no context") {
  for (const char* machine :
       {"", "cuda=12000", "attribute.75=6 attribute.76=1", "attribute.75=13", "machine=mig"}) {
    const auto result = Rig{machine}.run("check --json");
    INFO(std::string{machine}, result.out);
    CHECK(result.status == 0);
    Words passed{"check.context", "check.copy", "check.kernel", "check.streams", "check.jit"};
    if (!contains(machine, "mig")) passed.emplace_back("check.health");
    CHECK(result.ids("pass") == passed);
    CHECK(cuda_starts(result) == 1);
    CHECK(result.live_handles == 0);
  }
}

TEST_CASE("each GPU gets a worker that sees it alone, within the user's selection") {
  const auto result =
      Rig{"machine=eight"}.set("CUDA_VISIBLE_DEVICES", "6,1,4").run("check -d 0,2 --json");
  CHECK(gpus_with(result, "check.kernel", "pass") == Words{"0", "2"});
  CHECK(column(result.json()["devices"], "pciBusId") == Words{"0000:7b:00.0", "0000:5b:00.0"});
  CHECK(cuda_starts(result) == 2);
  CHECK_HAS(join(result.notes, "\n"),
            "cuInit CUDA_VISIBLE_DEVICES=GPU-a6b2c3d4-1111-2222-3333-444455556666 ");

  const auto mixed = Rig{"machine=mixed"}.run("check --min-cc 8.0 --json");
  CHECK(gpus_with(mixed, "requirement.min-cc", "fail") == Words{"1"});
}

TEST_CASE("a hang on one of eight GPUs hides no other") {
  for (const std::string fault :
       {"hang@3=cuInit", "hang@3=cuLaunchKernel", "hang@3=cuInit hang=nvmlInit_v2"}) {
    const auto result = Rig{"machine=eight " + fault}.run("check --timeout 2 --json");
    INFO(fault, result.out);
    CHECK(result.status == 4);
    CHECK(gpus_with(result, "check.jit", "pass") == Words{"0", "1", "2", "4", "5", "6", "7"});
    CHECK(gpus_with(result, "driver.hung", "fail").at(0) == "3");
  }
}

TEST_CASE("wrong results are a hardware fault") {
  for (const auto& [fault, id] : {std::pair{"corrupt=copy", "check.copy"},
                                  {"corrupt=kernel", "check.kernel"},
                                  {"ignore=cuStreamWaitEvent", "check.streams"}}) {
    const auto result = Rig{fault}.run("check --json");
    CHECK(result.status == 5);
    CHECK(result.ids("fail") == Words{id});
    CHECK_HAS(result.finding(id)["message"].text(), "the GPU at 0000:1b:00.0");
    CHECK(result.finding("check.jit")["status"] == Value("skip"));
  }
  CHECK(Rig{"corrupt=memory memory=0x1000000"}.run("check --deep --json").ids("fail") ==
        Words{"check.memory"});
  CHECK(Rig{"corrupt=arithmetic memory=0x1000000"}.run("check --deep").status == 5);
}

TEST_CASE("in a virtual machine, faulty hardware is the provider's to replace") {
  const Rig rig{"corrupt=kernel"};
  rig.write("root/sys/class/dmi/id/sys_vendor", "QEMU\n");
  CHECK_HAS(rig.run("check --json").finding("check.kernel")["fix"].text(), "its provider");

  const Rig under_load{"loaded.nvml.remap-pending=1 memory=0x1000000"};
  under_load.write("root/sys/class/dmi/id/sys_vendor", "QEMU\n");
  CHECK_HAS(under_load.run("check --duration 1s --json").finding("memory.ecc")["fix"].text(),
            "its provider");
}

TEST_CASE("an unmet requirement shows what was wanted and what was found") {
  const Rig rig{"nvml.used=30000000000"};
  CHECK(rig.run("check --gpus 1 --min-gpus 1 --min-cc sm_90 --min-memory '80 GB' --min-free-memory "
                "50g --min-driver 580.95.05 --min-cuda 13")
            .status == 0);
  for (const auto& [requirement, message] : {
           std::pair{"gpus 2", "wanted exactly 2 GPUs, found 1"},
           {"min-gpus 4", "wanted 4 GPUs or more, found 1"},
           {"min-cc 10.0", "wanted capability 10.0 or newer, found 9.0"},
           {"min-memory 80GiB", "wanted 80.0 GiB (85.9 GB) or more, found 79.2 GiB (85.0 GB)"},
           {"min-free-memory 60GB", "found 51.2 GiB (55.0 GB)"},
           {"min-driver 590", "found 580.178.04"},
           {"min-cuda 13.1", "wanted CUDA 13.1 or newer, found 13.0"},
       }) {
    const auto result = rig.run(fmt::format("check --{}", requirement));
    CHECK(result.status == 1);
    CHECK_HAS(result.out, message);
  }
  rig.check_refused("check --min-memory lots", "is not a size");
  rig.check_refused("check --min-memory 80", "80");
  CHECK(rig.run("check --min-cc sm90").status == 0);
  rig.check_refused("check --min-cuda 12040", "no CUDA version");
  rig.check_refused("check --min-driver 12.4", "no driver version");
  rig.check_refused("check --gpus 0", "out of range");
}

TEST_CASE("--binary wants code for each GPU, and takes no doubt for an answer") {
  const std::string cubin = shell_quote(test::test_directory() + "/gpucode/sample.cubin");
  CHECK(Rig{}.run("check --binary " + cubin).status == 0);
  CHECK(gpus_with(Rig{"machine=mixed"}.run("check --json --binary " + cubin), "binary.incompatible",
                  "fail") == Words{"1"});
  CHECK(Rig{}.run("check --json --binary /bin/sh").ids("fail") == Words{"binary.no-gpu-code"});
}

TEST_CASE("no GPU checked is never a pass, and a warning passes unless --strict") {
  CHECK(Rig::without_gpu().run("check").status == 3);
  CHECK(Rig{"machine=eight"}.set("CUDA_VISIBLE_DEVICES", "").run("check --json").ids("fail") ==
        Words{"env.visible-devices"});
  CHECK(Rig{"reachable=60"}.run("check").status == 0);
  CHECK(Rig{"reachable=60"}.run("check --strict").status == 1);
}

TEST_CASE("--deep spares a GPU that is in use") {
  for (const char* machine : {"nvml.pid=4242", "nvml.used=40000000000"}) {
    const auto result = Rig{machine}.run("check --deep --json");
    CHECK(result.status == 1);
    CHECK(result.ids("fail") == Words{"check.deep"});
    CHECK(result.ids("skip") ==
          Words{"check.memory", "check.load", "check.link", "check.clocks", "check.peers"});
  }
  const auto damaged =
      Rig{"machine=eight nvml.pid=4242 corrupt@1=peer"}.run("check -d 0,1,2 --deep --json");
  CHECK(damaged.status == 5);
  const std::string evidence = damaged.finding("check.peers")["evidence"].text();
  CHECK(evidence.starts_with("[GPU 1 to GPU 0, GPU 1 to GPU 2, for the vendor"));
  CHECK_HAS(evidence, "serial 1650924000001");
}

TEST_CASE("deep tests that did not run are said in the verdict") {
  const Rig rig{"nvml.pid=4242"};
  const auto result = rig.run("check --duration 1s");
  CHECK(result.status == 1);
  CHECK_HAS(result.out, "the burn-in is incomplete");
  rig.check_refused("check --duration 25h", "--duration");
}

TEST_CASE("on several GPUs the text is a row for each, then only what is wrong") {
  const Rig rig{"machine=eight nvml.remap-pending@2=1"};
  const std::string brief = rig.run("check").out;
  CHECK(split(brief, '\n').size() <= 24);
  CHECK_HAS(brief, "0000:3b:00.0  FAIL\n");
  CHECK_HAS(brief, "FAIL  GPU 2  memory.ecc");
  CHECK(brief.find("kernel log") == brief.rfind("kernel log"));
  CHECK_LACKS(brief, "check.copy");
  CHECK_HAS(rig.run("check --verbose").out, "check.copy");
  CHECK(gpus_with(rig.run("check --json"), "check.copy", "pass").size() == 8);
}

TEST_CASE("the text leaves out the tests that a failure stopped, and JSON keeps them") {
  const Rig rig{"corrupt=kernel"};
  CHECK_LACKS(rig.run("check").out, "check.streams");
  CHECK_HAS(rig.run("check --verbose").out, "skip  check.streams");
  CHECK(rig.run("check --json").finding("check.streams")["status"] == "skip");
}

TEST_CASE("a burn-in of several GPUs is one table") {
  const Words lines =
      split(Rig{"gpus=2 memory=0x1000000 corrupt@1=tensor"}.run("check --duration 1s").out, '\n');
  REQUIRE(lines.size() > 4);
  CHECK(lines[0] == "2 x NVIDIA H100 80GB HBM3, under load");
  CHECK(lines[2].starts_with("  0  BF16"));
  CHECK(lines[2].ends_with("pass"));
  CHECK(lines[3].ends_with("FAIL"));
}

TEST_CASE("a MIG instance has one UUID in every command") {
  const Rig rig{"machine=mig"};
  const Words uuids = column(rig.run("devices --json").json()["devices"], "uuid");
  REQUIRE(uuids.at(0).starts_with("MIG-"));
  CHECK(column(rig.run("check --json").json()["devices"], "uuid") == uuids);
  CHECK_HAS(rig.run("bench launch --samples 5 --json").out, uuids[0]);
}

TEST_CASE("as a container's first process, a signal ends a command with no verdict") {
  const Rig rig{"hang=cuInit"};
  if (rig.shell("unshare --user --pid --fork true").status != 0) {
    return test::mark_skipped("this kernel gives no PID namespace");
  }
  for (const char* command : {"check", "doctor", "devices", "streams", "events", "jit", "bench",
                              "resview -d 0", "memcpy3d -d 0"}) {
    const auto result = rig.shell(
        fmt::format("unshare --user --pid --fork cudactl {} & until grep -q hanging .ledger.notes; "
                    "do sleep 0.02; done; "
                    "kill -TERM $(env -u LD_PRELOAD cat /proc/$!/task/$!/children); wait $!",
                    command));
    CHECK_MESSAGE(result.status == 143, command);
    CHECK(result.out.empty());
  }
}

TEST_CASE("check owns up to the failure of any driver call") {
  CHECK(test::sweep_failures("check", "attribute.16=2") > 50);
}
