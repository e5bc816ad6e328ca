#include "harness/testing.hpp"

using namespace cudactl;
using test::Rig;

TEST_CASE("a healthy machine gets one short screen") {
  const auto result = Rig{}.run("doctor");
  CHECK(result.status == 0);
  CHECK(split(result.out, '\n').size() <= 24);
  CHECK_HAS(result.out, "580.178.04 (picked: first on LD_LIBRARY_PATH)");
  CHECK(result.out.ends_with("CUDA works on 1 GPU.\n"));
}

TEST_CASE("doctor explains CUDA_VISIBLE_DEVICES token by token") {
  const auto result =
      Rig{"machine=eight"}.set("CUDA_VISIBLE_DEVICES", "1,9,2").run("doctor --json");
  const Words meanings = column(result.json()["evidence"]["visibleDevices"], "meaning");
  REQUIRE(meanings.size() == 3);
  CHECK_HAS(meanings[0], "at 0000:2b:00.0");
  CHECK_HAS(meanings[1], "out of range");
  CHECK_HAS(meanings[2], "ignored");
}

TEST_CASE("doctor and check name the same GPU when one fails cuInit for all") {
  const Rig rig{"machine=eight fail@3=cuInit:999"};
  const Value cause = rig.run("doctor --json").finding("cuda.error");
  CHECK(cause["device"] == Value(3));
  CHECK(cause == rig.run("check --json").finding("cuda.error"));
}

TEST_CASE("a saved diagnosis keeps its origin, and serves devices, jit and diff") {
  const Rig rig{"machine=mixed"};
  rig.run("doctor --redact --json -o doctor.json");
  const Value saved = parse_json(rig.read("doctor.json"));
  CHECK(saved["host"] == Value("<host>"));
  CHECK_HAS(rig.run("doctor --from doctor.json").out, saved["time"].text());
  CHECK(rig.run("devices --from doctor.json -q name").out == rig.run("devices -q name").out);
  const std::string cubin = shell_quote(test::test_directory() + "/gpucode/sample.cubin");
  CHECK(rig.run("jit --from doctor.json -d 0 " + cubin).status == 0);
  CHECK(rig.run("jit --from doctor.json -d 1 " + cubin).status == 1);
  CHECK(rig.run("diff doctor.json doctor.json").status == 0);
}

TEST_CASE("a file that cannot be diagnosed is refused with the cause") {
  const Rig rig;
  const Value good = rig.run("doctor --json").json();
  const auto with_snapshot = [&](const char* key, const Value& value) {
    Value snapshot = good["snapshot"];
    snapshot.set(key, value);
    Value report = good;
    report.set("snapshot", snapshot);
    return rig.write("changed.json", to_json(report));
  };
  rig.write("old.json",
            R"({"schemaVersion": 1, "command": "doctor", "status": "pass", "findings": []})");
  rig.check_refused("doctor --from old.json", "no snapshot");
  rig.check_refused("doctor --from " + with_snapshot("version", 99), "use a newer");
  rig.check_refused("doctor --from " + with_snapshot("inventory", 7), "snapshot.inventory");
  rig.check_refused("doctor --from " + with_snapshot("together", nullptr),
                    "how starting CUDA went");
  // Without a result, nothing says that CUDA works.
  const auto emptied = rig.run("doctor --json --from " + with_snapshot("results", Value::List{}));
  CHECK(emptied.ids("fail") == Words{"check.incomplete"});
  rig.run("devices --json -o devices.json");
  rig.check_refused("doctor --from devices.json", "cudactl doctor --json");
}

TEST_CASE("a snapshot of version 1 opens") {
  const auto result =
      Rig::without_gpu().run("doctor --json --from " +
                             shell_quote(test::source_directory() + "/tests/saved/doctor-1.json"));
  CHECK(result.ids("pass") == Words{"cuda.works"});
  CHECK(result.json()["snapshot"]["nvml"]["driverVersion"].string().has_value());
}

TEST_CASE("a part of the host's name in a variable's changes no redacted diagnosis") {
  Rig rig;
  rig.set("HOSTNAME", "edge-devices-01").set("CUDA_VISIBLE_DEVICES", "");
  CHECK(rig.run("doctor --redact --json").ids("fail") == Words{"env.visible-devices"});
}

TEST_CASE("wrong results in a saved diagnosis show in devices too") {
  const Rig rig{"corrupt=kernel"};
  REQUIRE(rig.run("doctor --json -o doctor.json").status == 5);
  CHECK(rig.run("devices --from doctor.json --list").status == 5);
}

TEST_CASE("doctor ends with the cause in words, and its table repeats no finding's evidence") {
  CHECK_LACKS(Rig{}.run("doctor").out, "cuda.works");

  const Rig rig{"fail=cuInit:100 fail=nvmlInit_v2:9"};
  rig.remove("root/dev/nvidia0");
  rig.remove("root/dev/nvidiactl");
  const std::string out = rig.run("doctor").out;
  CHECK_HAS(out, "- /dev/nvidia0: No such file");
  CHECK_MESSAGE(out.find("/dev/nvidia0:") == out.rfind("/dev/nvidia0:"), out);
  CHECK(out.ends_with("Root cause (node.missing): the GPU's device files are missing.\n"));
}

TEST_CASE(
    "what the next boot would load is shown where no rule matches, from a compressed module") {
  const Rig rig{"fail=cuInit:103 fail=nvmlInit_v2:999"};
  rig.write("root/proc/sys/kernel/osrelease", "6.8.0");
  rig.write("root/lib/modules/6.8.0/modules.dep",
            "updates/nvidia-uvm.ko.gz:\nupdates/nvidia.ko.gz:\n");
  // The version lies across two of the pieces that the module is read in.
  rig.write(
      "root/lib/modules/6.8.0/updates/nvidia.ko",
      fmt::format("{1}{0}version=590.48.01{0}license=Dual MIT/GPL{0}~Module signature appended~\n",
                  '\0', std::string((1 << 18) - 12, 'x')));
  REQUIRE(rig.shell("gzip root/lib/modules/6.8.0/updates/nvidia.ko").status == 0);
  rig.write("root/proc/cmdline", "root=UUID=1234 nvidia-drm.modeset=1 quiet");
  rig.write("root/etc/modprobe.d/a.conf", "# blacklist nvidia\noptions nvidia NVreg_A=1\n");
  rig.write("root/usr/lib/modprobe.d/a.conf", "options nvidia NVreg_Overridden=1\n");
  const std::string out = rig.run("doctor").out;
  for (const char* part :
       {"updates/nvidia.ko.gz (590.48.01, open)", "/proc/cmdline: nvidia-drm.modeset=1\n",
        "/etc/modprobe.d/a.conf: options nvidia NVreg_A=1\n"}) {
    CHECK_HAS(out, part);
  }
  CHECK_LACKS(out, "Overridden");
}

TEST_CASE("a faulty GPU is described as its vendor will ask, in doctor and in check") {
  for (const char* fault : {"nvml.remap-failed=1", "corrupt=kernel"}) {
    for (const char* command : {"doctor --json", "check --json"}) {
      const Rig rig{fmt::format("{} nvml.lifetime-uncorrected=7 nvml.remapped=9", fault)};
      const auto result = rig.run(command);
      const std::string evidence = result.finding(result.ids("fail").at(0))["evidence"].text();
      for (const char* part : {"serial 1650924000000", "UUID GPU-a0b2c3d4", "VBIOS 9",
                               "aggregate ECC errors 7/", "remapped rows 9/"}) {
        CHECK_HAS(evidence, part);
      }
    }
  }
}

TEST_CASE("a broken driver library is the host's outside a container, and the image's inside") {
  const Rig rig;
  rig.write("lib/libcuda.so.580.178.04.new", "");
  rig.link("lib/libcuda.so.1", "libcuda.so.580.178.04.new");
  CHECK(rig.run("check --json").finding("driver.unloadable")["owner"] == Value("host"));
  rig.write("root/.dockerenv", "");
  CHECK(rig.run("check --json").finding("driver.unloadable")["owner"] == Value("image"));
}

TEST_CASE("a lost GPU keeps the VBIOS that the module knows, and its Xid reaches Prometheus") {
  const Rig rig{"lost=1"};
  const std::string information = "root/proc/driver/nvidia/gpus/0000:1b:00.0/information";
  rig.write(information, rig.read(information) + "Video BIOS: \t 96.00.74.00.01\n");
  rig.write("root/dev/kmsg",
            "4,1,1,-;NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.\n");
  CHECK_HAS(rig.run("check").out, "VBIOS 96.00.74.00.01");
  CHECK_HAS(rig.run("check --format prometheus").out, "xid=\"79\"");
}

TEST_CASE("a snapshot spells the status of its results as version 1 did") {
  const Value results = Rig{}.run("doctor --json").json()["snapshot"]["results"];
  CHECK(results.items().front()["status"] == Value("pass"));
}

TEST_CASE("jit and bench describe a GPU that gives wrong results for its vendor too") {
  const Rig rig{"corrupt=kernel corrupt=tensor"};
  CHECK_HAS(rig.run("jit --json").out, "serial 1650924000000");
  CHECK_HAS(rig.run("bench compute --samples 1 --json").out, "serial 1650924000000");
}

TEST_CASE("a toolkit's version is read from the headers of any processor") {
  Rig rig;
  rig.write("conda/bin/nvcc", "");
  rig.write("conda/targets/sbsa-linux/include/cuda.h", "#define CUDA_VERSION 12080\n");
  const Value report = rig.shell("PATH=$PWD/conda/bin:$PATH cudactl doctor --json").json();
  CHECK(report["snapshot"]["process"]["toolkits"].items().at(0)["version"] == "12.8");
}
