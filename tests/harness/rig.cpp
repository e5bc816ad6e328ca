#include "harness/rig.hpp"

#include <dlfcn.h>
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "catalog/cause.hpp"
#include "fake/machine.hpp"
#include "harness/skip.hpp"
#include "support/files.hpp"
#include "support/value.hpp"

namespace cudactl::test {
namespace {

namespace fs = std::filesystem;

std::string make_scratch_directory() {
  std::string directory = (fs::temp_directory_path() / "cudactl-test-XXXXXX").string();
  if (::mkdtemp(directory.data()) == nullptr) throw std::runtime_error{"no scratch directory"};
  return directory;
}

void stage_host(const Rig& rig, const fake::Machine& machine) {
  rig.write(
      "root/proc/driver/nvidia/version",
      fmt::format("NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {}  Release Build\n",
                  machine.driver_version));
  rig.write("root/proc/modules", "nvidia_uvm 1896448 0 - Live\nnvidia 14495744 1 - Live\n");
  const std::string any_device = "/dev/ptmx";  // A node has to be a character device.
  rig.link("root/dev/nvidiactl", any_device);
  rig.link("root/dev/nvidia-uvm", any_device);
  for (const fake::Gpu& gpu : machine.gpus) {
    rig.link(fmt::format("root/dev/nvidia{}", gpu.index), any_device);
    rig.write(
        fmt::format("root/proc/driver/nvidia/gpus/{}/information", gpu.pci_bus_id),
        fmt::format("Model: \t\t {}\nGPU UUID: \t {}\nBus Location: \t {}\nDevice Minor: \t {}\n",
                    gpu.name, gpu.uuid, gpu.pci_bus_id, gpu.index));
    const std::string pci = "root/sys/bus/pci/devices/" + gpu.pci_bus_id;
    rig.write(pci + "/vendor", "0x10de\n");
    rig.write(pci + "/class", "0x030200\n");
    rig.write(pci + "/device", "0x2330\n");
    rig.write(pci + "/resource",
              "0x88042000000 0x88042ffffff 0x14220c\n0x0 0x0 0x0\n"
              "0x84000000000 0x85fffffffff 0x14220c\n0x0 0x0 0x0\n");
    rig.link(pci + "/driver", "../../../bus/pci/drivers/nvidia");
  }
}

/// A hard link where possible, because the driver's version is read from the real file's name.
void install_library(const Rig& rig, const std::string& name, const std::string& version) {
  const std::string built = fmt::format("{}/fake/{}.580.178.04", test_directory(), name);
  const std::string file = name + '.' + version;
  rig.link("lib/" + name + ".1", file);
  if (::link(built.c_str(), rig.path("lib/" + file).c_str()) != 0) {
    fs::copy_file(built, rig.path("lib/" + file));
  }
}

}  // namespace

std::string test_directory() { return directory_of(real_path("/proc/self/exe").value()); }
std::string source_directory() { return read_file(test_directory() + "/source_directory").value(); }
std::string program() { return directory_of(test_directory()) + "/cudactl"; }

void use_fake_driver() {
  REQUIRE(::dlopen((test_directory() + "/fake/libcuda.so.1").c_str(), RTLD_NOW) != nullptr);
  ::unsetenv("CUDA_VISIBLE_DEVICES");
}

const Value& Result::json() const& {
  if (parsed) return *parsed;
  INFO("status ", status, ", stderr: ", err);
  REQUIRE(out.starts_with('{'));
  Value document = parse_json(out);
  for (const Value& finding : document["findings"].items()) {
    const std::string id = finding["id"].text();
    CHECK_MESSAGE(catalog::find_cause(id) != nullptr, id, " is not in the catalogue");
  }
  return parsed.emplace(std::move(document));
}

Value Result::finding(std::string_view id) const {
  for (const Value& each : json()["findings"].items()) {
    if (each["id"].text() == id) return each;
  }
  return {};
}

std::vector<std::string> Result::ids(std::string_view wanted) const {
  std::vector<std::string> found;
  for (const Value& each : json()["findings"].items()) {
    if (each["status"].text() == wanted) found.push_back(each["id"].text());
  }
  return found;
}

Rig::Rig(Kind kind) : directory_{make_scratch_directory()} {
  if (kind == Kind::real) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      set(std::string{text.substr(0, text.find('='))},
          std::string{text.substr(text.find('=') + 1)});
    }
  } else {
    set("HOME", directory_).set("FAKE_ROOT", path("root")).set("FAKE_LEDGER", path(".ledger"));
    set("LD_PRELOAD", test_directory() + "/fake/host.so").set("LD_LIBRARY_PATH", path("lib"));
    set("ASAN_OPTIONS",
        "verify_asan_link_order=0:handle_segv=0:detect_stack_use_after_return=0:"
        "malloc_context_size=4:detect_odr_violation=0");
  }
  set("PATH", directory_of(program()) + ":/usr/bin:/bin:" + variable("PATH").value_or(""));
}

Rig::Rig(const std::string& settings) : Rig{Kind::empty} {
  const fake::Machine machine{settings};
  set("FAKE_GPUS", settings);
  install_library(*this, "libcuda.so", machine.driver_version);
  install_library(*this, "libnvidia-ml.so", machine.driver_version);
  stage_host(*this, machine);
}

Rig::~Rig() {
  std::error_code ignored;
  fs::remove_all(directory_, ignored);
}

Rig& Rig::set(const std::string& variable, const std::string& value) {
  environment_[variable] = value;
  return *this;
}

Rig& Rig::unset(const std::string& variable) {
  environment_.erase(variable);
  return *this;
}

Rig& Rig::skip_leak_check() {
  environment_["ASAN_OPTIONS"] += ":detect_leaks=0";
  return *this;
}

std::string Rig::write(const std::string& name, std::string_view content) const {
  remove(name);
  fs::create_directories(directory_of(path(name)));
  std::ofstream{path(name), std::ios::binary} << content;
  return path(name);
}

void Rig::link(const std::string& name, const std::string& target) const {
  remove(name);
  fs::create_directories(directory_of(path(name)));
  fs::create_symlink(target, path(name));
}

void Rig::remove(const std::string& name) const { fs::remove_all(path(name)); }

std::string Rig::read(const std::string& name) const {
  return read_file(path(name), 1 << 30).value_or("");
}

void Rig::check_refused(const std::string& arguments, std::string_view cause) const {
  const Result result = run(arguments);
  INFO("cudactl ", arguments, ": ", result.out, result.err);
  CHECK(result.status == 2);
  CHECK(result.out.empty());
  CHECK(contains(result.err, cause));
}

bool Rig::can(const std::string& script) const {
  const bool works = shell(script).status == 0;
  if (!works) mark_missing("this to succeed: " + script);
  return works;
}

Result Rig::shell(const std::string& script) const {
  write(".ledger", std::string(sizeof(fake::Ledger), '\0'));
  write(".ledger.notes", "");
  std::string command = "cd " + shell_quote(directory_) + " && exec env -i";
  for (const auto& [name, value] : environment_) {
    command += ' ' + shell_quote(fmt::format("{}={}", name, value));
  }
  command += " /bin/sh -c " + shell_quote(script) + " </dev/null >.out 2>.err";
  const int status = std::system(command.c_str());

  Result result{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".out"),
                read(".err")};
  fake::Ledger ledger{};
  std::memcpy(static_cast<void*>(&ledger), read(".ledger").data(), sizeof ledger);
  result.calls = ledger.calls;
  result.live_handles = ledger.live_handles;
  result.nth_failed = ledger.nth_failed > 0;
  result.notes = split(read(".ledger.notes"), '\n');
  result.notes.pop_back();
  return result;
}

}  // namespace cudactl::test
