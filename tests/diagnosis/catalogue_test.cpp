#include <cerrno>
#include <functional>

#include "diagnosis/rules.hpp"
#include "harness/testing.hpp"
#include "support/files.hpp"

using namespace cudactl;
using test::Rig;

// Stages each way in which CUDA fails, and each healthy machine that looks as if it might.
namespace {

using Staging = std::function<void(Rig&)>;

struct Scene {
  std::string id;
  std::string machine;
  Staging stage;
  std::string mention;  ///< In the finding, most often in its fix.
  std::string shell;    ///< Runs first.
};

std::string built(const std::string& name) {
  return read_file(test::test_folder() + "/fake/" + name, 1 << 28).value();
}

Staging with(const std::string& variable, const std::string& value) {
  return [=](Rig& rig) { rig.set(variable, value); };
}

Staging without(const Words& paths) {
  return [=](Rig& rig) {
    for (const std::string& path : paths) rig.remove(path);
  };
}

Staging refusing(const std::string& path, int error) {
  return [=](Rig& rig) { rig.write("root" + path + ".errno", std::to_string(error)); };
}

/// Puts a library ahead of the driver on the search path.
Staging in_front(const std::string& folder, const std::string& file, const std::string& content) {
  return [=](Rig& rig) {
    rig.write(folder + '/' + file, content);
    if (contains(file, ".so.5")) rig.link(folder + "/libcuda.so.1", file);
    rig.set("LD_LIBRARY_PATH", rig.path(folder) + ':' + rig.path("lib"));
  };
}

Staging all_of(const std::vector<Staging>& steps) {
  return [=](Rig& rig) {
    for (const Staging& step : steps) step(rig);
  };
}

Staging file(const std::string& path, const std::string& content = "") {
  return [=](Rig& rig) { rig.write("root" + path, content); };
}

std::vector<Scene> failures() {
  const Staging no_libraries = without({"lib"});
  const std::string driver = built("libcuda.so.1");
  const std::string pci = "root/sys/bus/pci/devices/0000:1b:00.0";
  const std::string no_nvml = " fail=nvmlInit_v2:9";
  const auto owned_by = [=](const std::string& other) {
    return [=](Rig& rig) { rig.link(pci + "/driver", "../" + other); };
  };
  return {
      {"driver.missing", "", no_libraries, "ubuntu-drivers"},
      {"driver.missing", "", all_of({no_libraries, file("/.dockerenv")}), "--gpus all"},
      {"hardware.absent", "", without({"lib", pci, "root/dev", "root/proc"}), "--from h100"},
      {"driver.version-mismatch", "fail=cuInit:803 fail=nvmlInit_v2:18",
       file("/proc/driver/nvidia/version", "NVRM version: 570.86.15"), "570.86.15"},
      {"env.visible-devices", "", with("CUDA_VISIBLE_DEVICES", ""), "unset CUDA_VISIBLE_DEVICES"},
      {"env.visible-devices", "", with("CUDA_VISIBLE_DEVICES", "\"0\""),
       "export CUDA_VISIBLE_DEVICES=0"},
      {"env.visible-devices", "", with("CUDA_VISIBLE_DEVICES", "0,0"), "twice"},
      {"env.visible-devices", "", all_of({with("CUDA_VISIBLE_DEVICES", "3"), file("/.dockerenv")}),
       "numbers its GPUs from 0"},
      {"driver.version-mismatch", "fail=cuInit:803",
       all_of({in_front("own", "libcuda.so.535.54.03", driver), without({"lib"})}),
       "older than the host's"},
      {"node.cgroup-denied", "fail=cuInit:100 fail=nvmlInit_v2:999",
       all_of({refusing("/dev/nvidia0", EPERM), with("CUDA_VISIBLE_DEVICES", "NoDevFiles")}),
       "srun"},
      {"env.device-order", "", with("CUDA_DEVICE_ORDER", "pci"), "PCI_BUS_ID"},
      {"module.not-loaded", "fail=cuInit:100" + no_nvml, without({pci + "/driver", "root/proc"}),
       "dkms"},
      {"module.not-loaded", "fail=cuInit:100" + no_nvml, owned_by("nouveau"), "blacklist nouveau"},
      {"module.not-loaded", "fail=cuInit:100" + no_nvml, owned_by("vfio-pci"), "driverctl"},
      {"driver.compat-shadow", "fail=cuInit:803",
       in_front("compat", "libcuda.so.535.54.03", driver), "export LD_LIBRARY_PATH="},
      {"driver.compat-shadow", "fail=cuInit:804",
       in_front("compat", "libcuda.so.590.44.01", driver), "data-centre"},
      {"node.cgroup-denied", "fail=cuInit:100 fail=nvmlInit_v2:999",
       all_of({refusing("/dev/nvidiactl", EPERM), file("/.dockerenv")}), "CDI"},
      {"driver.not-on-path", "",
       all_of({no_libraries, file("/usr/local/nvidia/lib64/libcuda.so.1", driver)}),
       "LD_LIBRARY_PATH=/usr/local/nvidia/lib64"},
      {"uvm.unavailable", "fail=cuInit:999", without({"root/dev/nvidia-uvm"}),
       "nvidia-modprobe -u"},
      {"uvm.unavailable", "fail=cuInit:999", {}, "suspend"},
      {"fabric.not-ready", "fail=cuInit:802 nvml.fabric=1", {}, "nvidia-fabricmanager"},
      {"hardware.lost", "machine=eight lost@2=1", {}, "GPU is lost"},
      {"hardware.lost", "fail=cuInit:100" + no_nvml,
       file("/dev/kmsg", "4,1,1,-;NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.\n"),
       "Xid"},
      {"driver.hung", "hang=cuInit", {}, "cuInit did not return"},
      {"driver.crashed", "crash=cuInit", {}, "crashed in cuInit"},
      {"driver.stub", "", in_front("stubs", "libcuda.so.1", built("stub.so")), "link-time stub"},
      {"driver.unloadable", "", in_front("image", "libcuda.so.1", ""), "is empty"},
      {"driver.unloadable", "", without({"lib/libcuda.so.580.178.04"}), "link to the missing"},
      {"driver.too-old", "",
       all_of({in_front("old", "libcuda.so.520.61.05", built("libcuda.so.520.61.05")),
               file("/proc/driver/nvidia/version", "NVRM version: 520.61.05")}),
       "CUDA 11.8"},
      {"container.capabilities", "",
       all_of({without({"lib/libcuda.so.1"}), with("NVIDIA_DRIVER_CAPABILITIES", "utility")}),
       "compute,utility"},
      {"memory.ecc", "nvml.uncorrected=2", {}, "2 uncorrectable errors"},
      {"memory.ecc", "nvml.remap-pending=1", {}, "--gpu-reset"},
      {"memory.ecc", "nvml.remap-failed=1", {}, "replace"},
      {"memory.ecc", "fail=cuDevicePrimaryCtxRetain:214", {}, "uncorrectable"},
      {"node.permission", "fail=cuInit:100 fail=nvmlInit_v2:4", refusing("/dev/nvidia0", EACCES),
       "usermod"},
      {"node.missing", "fail=cuInit:100" + no_nvml, without({"root/dev"}), "nvidia-modprobe"},
      {"mig.no-instance", "instances=0", {}, "-mig 0"},
      {"device.busy", "attribute.20=3 nvml.pid=4242", {}, "process 4242"},
      {"device.busy", "attribute.20=2", {}, "prohibited"},
      {"mps.unreachable", "fail=cuInit:805", {}, "/tmp/nvidia-mps"},
      {"uvm.hmm", "fail=cuInit:3", {}, "uvm_disable_hmm=1"},
#ifndef __SANITIZE_ADDRESS__  // The sanitizer itself reserves terabytes.
      {"limit.address-space", "fail=cuInit:2", {}, "ulimit -v", "ulimit -v 2000000;"},
#endif
      {"limit.open-files", "fail=cuInit:304", {}, "ulimit -n", "ulimit -n 40;"},
      {"sandbox.seccomp", "fail=cuInit:304", refusing("/memfd_create", EPERM), "memfd_create"},
      {"jit.library-missing", "fail=jit:221", {}, "libnvidia-ptxjitcompiler"},
      {"cuda.error", "fail=cuInit:801", {}, "CUDA_ERROR_NOT_SUPPORTED (801)"},
  };
}

std::vector<Scene> warnings() {
  return {
      {"pcie.degraded", "nvml.utilization=99 nvml.lanes=4", {}, "x4"},
      {"clocks.throttled", "nvml.utilization=99 nvml.reasons=0x80", {}, "powerBrake"},
      {"jit.cache", "", with("CUDA_CACHE_DISABLE", "1"), "unset CUDA_CACHE_DISABLE"},
      {"jit.cache", "", with("CUDA_CACHE_PATH", "/dev/null/cache"), "unwritable"},
      {"env.debug", "", with("CUDA_LAUNCH_BLOCKING", "1"), "unset CUDA_LAUNCH_BLOCKING"},
      {"env.device-order", "machine=mixed", {}, "Tesla T4"},
      {"env.visible-devices", "machine=eight", with("CUDA_VISIBLE_DEVICES", "0;1"),
       "export CUDA_VISIBLE_DEVICES=0,1"},
      {"env.visible-devices", "machine=eight", with("CUDA_VISIBLE_DEVICES", "1-3"), "=1,2,3"},
      {"driver.stub", "", in_front("stubs", "libcuda.so", built("stub.so")), "libcuda.so"},
  };
}

std::vector<Scene> false_alarms() {
  const Staging unusual_host =
      without({"root/dev", "root/proc", "root/sys", "lib/libnvidia-ml.so.1"});
  const Staging second_gpu_on_pci = all_of(
      {file("/sys/bus/pci/devices/0000:2b:00.0/vendor", "0x10de"),
       file("/sys/bus/pci/devices/0000:2b:00.0/class", "0x030200"),
       file("/proc/driver/nvidia/gpus/0000:2b:00.0/information", "Device Minor: 1\n"),
       [](Rig& rig) { rig.link("root/sys/bus/pci/devices/0000:2b:00.0/driver", "../nvidia"); }});
  return {
      {"an idle link", "nvml.generation=1 nvml.lanes=8"},
      {"idle clocks", "nvml.clock=345 nvml.reasons=1"},
      {"a power cap under load", "nvml.utilization=100 nvml.clock=1500 nvml.reasons=4"},
      {"corrected and old errors", "nvml.corrected=90 nvml.lifetime-uncorrected=3 nvml.remapped=3"},
      {"GPUs without links to each other", "machine=mixed",
       with("CUDA_DEVICE_ORDER", "PCI_BUS_ID")},
      {"a newer compat library", "",
       in_front("compat", "libcuda.so.590.44.01", built("libcuda.so.1"))},
      {"GPUs hidden on purpose", "machine=eight nvml.uncorrected@0=1",
       with("CUDA_VISIBLE_DEVICES", "2,3,-1")},
      {"one connection", "", with("CUDA_DEVICE_MAX_CONNECTIONS", "1")},
      {"WSL", "", all_of({unusual_host, file("/dev/dxg")})},
      {"Jetson", "attribute.18=1", all_of({unusual_host, file("/etc/nv_tegra_release")})},
      {"a container with one of two GPUs", "", all_of({second_gpu_on_pci, file("/.dockerenv")})},
      {"a job with one of two GPUs", "",
       all_of({second_gpu_on_pci, file("/dev/nvidia1"), refusing("/dev/nvidia1", EPERM)})},
  };
}

test::Result play(const Scene& scene, std::string_view command) {
  Rig rig{scene.machine};
  if (scene.stage) scene.stage(rig);
  return rig.shell(fmt::format("{} cudactl {} --json --timeout {}", scene.shell, command,
                               scene.id == "driver.hung" ? 1 : 30));
}

}  // namespace

TEST_CASE("each failure has one root cause, in doctor and in check") {
  for (const Scene& scene : failures()) {
    for (const char* command : {"doctor", "check"}) {
      const auto result = play(scene, command);
      INFO(scene.id, " in ", std::string{command}, ": ", result.json()["findings"]);
      CHECK(result.ids("fail") == Words{scene.id});
      CHECK(result.status == static_cast<int>(diagnosis::exit_status_of(scene.id)));
      CHECK(contains(result.finding(scene.id).text(), scene.mention));
      CHECK_FALSE(result.finding(scene.id)["fix"].is_null());
    }
  }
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

TEST_CASE("what only slows or misleads is a warning") {
  for (const Scene& scene : warnings()) {
    const auto result = play(scene, "doctor");
    INFO(scene.id, ": ", result.json()["findings"]);
    CHECK(result.status == 0);
    CHECK(result.ids("warn") == Words{scene.id});
    CHECK(contains(result.finding(scene.id).text(), scene.mention));
  }
}

TEST_CASE("a healthy machine raises no alarm") {
  for (const Scene& scene : false_alarms()) {
    for (const char* command : {"doctor", "check"}) {
      const Value json = play(scene, command).json();
      CHECK_MESSAGE(json["status"] == Value("pass"), scene.id, ": ", json["findings"]);
    }
  }
}

#ifndef __SANITIZE_ADDRESS__
TEST_CASE("every rule is staged") {
  std::vector<Scene> scenes = failures();
  std::ranges::move(warnings(), std::back_inserter(scenes));
  for (const diagnosis::Rule& rule : diagnosis::rules()) {
    CHECK_MESSAGE(std::ranges::count(scenes, rule.id, &Scene::id) > 0, rule.id);
  }
}
#endif
