#pragma once

#include <cerrno>
#include <functional>

#include "harness/testing.hpp"
#include "support/files.hpp"
#include "support/vectors.hpp"

/// A staged machine, and the finding that it should get.
namespace cudactl::test::scenes {

using Staging = std::function<void(Rig&)>;

struct Scene {
  std::string id;
  std::string machine;
  Staging stage;
  std::string mention;  ///< In the finding, most often in its fix.
  std::string shell;    ///< Runs first.
};

inline Result play(const Scene& scene, std::string_view command) {
  Rig rig{scene.machine};
  rig.skip_leak_check();
  if (scene.stage) scene.stage(rig);
  return rig.shell(fmt::format("{} cudactl {} --json --timeout {}", scene.shell, command,
                               scene.id == "driver.hung" ? 1 : 30));
}

/// As docs/findings.md promises them.
inline int exit_status_for(const std::string& id) {
  const Words hardware{"hardware.lost", "memory.ecc", "gpu.recovery", "gpu.xid", "nvlink.fault"};
  if (contains(hardware, id)) return 5;
  return id == "driver.hung" || id == "driver.crashed" ? 4 : 3;
}

inline void check_root_cause(const Scene& scene, const Result& result) {
  INFO(scene.id, ": ", result.json()["findings"]);
  CHECK(result.ids("fail") == Words{scene.id});
  CHECK(result.status == exit_status_for(scene.id));
  CHECK(contains(result.finding(scene.id).text(), scene.mention));
  CHECK_FALSE(result.finding(scene.id)["fix"].is_null());
}

inline void check_no_alarm(const Scene& scene, const Result& result) {
  CHECK_MESSAGE(result.json()["status"] == Value("pass"), scene.id, ": ",
                result.json()["findings"]);
}

inline std::string built(const std::string& name) {
  return read_file(test::test_directory() + "/fake/" + name, 1 << 28).value();
}

inline Staging with(const std::string& variable, const std::string& value) {
  return [=](Rig& rig) { rig.set(variable, value); };
}

inline Staging without(const Words& paths) {
  return [=](Rig& rig) {
    for (const std::string& path : paths) rig.remove(path);
  };
}

inline Staging refusing(const std::string& path, int error) {
  return [=](Rig& rig) { rig.write("root" + path + ".errno", std::to_string(error)); };
}

/// Puts a library ahead of the driver on the search path.
inline Staging in_front(const std::string& directory, const std::string& file,
                        const std::string& content) {
  return [=](Rig& rig) {
    rig.write(directory + '/' + file, content);
    if (contains(file, ".so.5")) rig.link(directory + "/libcuda.so.1", file);
    rig.set("LD_LIBRARY_PATH", rig.path(directory) + ':' + rig.path("lib"));
  };
}

inline Staging all_of(const std::vector<Staging>& steps) {
  return [=](Rig& rig) {
    for (const Staging& step : steps) step(rig);
  };
}

inline Staging file(const std::string& path, const std::string& content = "") {
  return [=](Rig& rig) { rig.write("root" + path, content); };
}

/// Records of the kernel log, a second apart.
inline Staging logged(const Words& records) {
  std::string log;
  for (int number = 1; const std::string& record : records) {
    log += fmt::format("4,{},{},-;{}\n", number, number * 1'000'000LL, record);
    ++number;
  }
  return file("/dev/kmsg", log);
}

inline std::string xid(int number, std::string_view text, std::string_view bus = "1b") {
  return fmt::format("NVRM: Xid (PCI:0000:{}:00): {}, pid=77, name=python, {}", bus, number, text);
}

/// The version file of a loaded kernel module.
inline Staging module_of(std::string_view flavour, std::string_view version) {
  return file("/proc/driver/nvidia/version",
              fmt::format("NVRM version: NVIDIA UNIX {} for x86_64  {}\n", flavour, version));
}

inline const std::string first_gpu = "/sys/bus/pci/devices/0000:1b:00.0";
inline const std::string twin_gpu = "/sys/bus/pci/devices/0000:9b:00.0";

/// A further GPU of the first one's model, which no driver has taken.
inline Staging unbound_twin() {
  return all_of({file(twin_gpu + "/vendor", "0x10de"), file(twin_gpu + "/class", "0x030200"),
                 file(twin_gpu + "/device", "0x2330")});
}

}  // namespace cudactl::test::scenes
