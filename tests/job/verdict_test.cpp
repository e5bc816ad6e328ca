#include "job/verdict.hpp"

#include <map>

#include "commands/run/present.hpp"
#include "job/program.hpp"
#include "python/tiny_packages.hpp"
#include "report/render.hpp"
#include "support/value.hpp"

using namespace cudactl;
using test::evidence_of;
using test::Job;

namespace {

constexpr const char* illegal_access =
    "echo 'RuntimeError: CUDA error: an illegal memory access was encountered' >&2; exit 1";

double measured(const test::Result& result, std::string_view name) {
  const Value& report = result.json();
  for (const Value& each : report["measurements"].items()) {
    if (each["name"] == name) return each["value"].number().value();
  }
  return -1;
}

/// A program that held a GPU for a minute, at that utilization.
job::RunRecord minute_at(unsigned utilization) {
  job::RunRecord record{.command{"train"}, .seconds = 60, .ending = worker::Ending{}};
  job::GpuSample sample{.usage{.users{{.process{.pid = 7, .memory = 1 << 30}}}}};
  sample.gpu.state.emplace().gpu_utilization.value = utilization;
  for (int second = 1; second <= 60; ++second) record.gpus.add({{sample}}, {{.pid = 7}}, second);
  return record;
}

}  // namespace

TEST_CASE("a healthy run gets its figures and no finding") {
  const auto result = Job{}.watch(
      "--strict", "on_gpu nvml.utilization=80 nvml.sm-activity=600 nvml.tensor-activity=400");
  CHECK(result.status == 0);
  CHECK(result.json()["findings"].items().empty());
  CHECK(result.json()["verdict"].is_null());
  CHECK(measured(result, "run.memory-peak") == 1 << 30);
  // On a slow machine, a sample can fall between the program's arrival and its load.
  CHECK(measured(result, "run.utilization") > 0);
  CHECK(measured(result, "run.utilization") < 80.1);
  CHECK(measured(result, "run.idle") == doctest::Approx(100 - measured(result, "run.utilization")));
  CHECK(measured(result, "run.sm") > measured(result, "run.tensor"));
  CHECK(measured(result, "run.energy") > 0);
}

TEST_CASE("each reading of utilization counts for as long as it held") {
  job::RunRecord record = minute_at(80);
  CHECK(record.gpus.gpus().at(0).utilization.mean() == 80);
  job::GpuSample idle{.usage{.users{{.process{.pid = 7, .memory = 1 << 30}}}}};
  idle.gpu.state.emplace().gpu_utilization.value = 0;
  record.gpus.add({{idle}}, {{.pid = 7}}, 80);
  const Report report = run_views::present(record, job::judge(record));
  const Value measurements = parse_json(render_json(report, {}))["measurements"];
  std::map<std::string, Value> figures;
  for (const Value& each : measurements.items()) figures[each["name"].text()] = each["value"];
  CHECK(figures["run.utilization"].number() == 60);
  CHECK(figures["run.idle"].number() == 40);
}

TEST_CASE("others' work on a shared GPU is not the program's") {
  const auto result = Job{"nvml.process=1:8589934592"}.watch(
      "",
      "on_gpu nvml.utilization=100 nvml.process-utilization=1:90 nvml.process-utilization=$$:10");
  CHECK(measured(result, "run.memory-peak") == 1 << 30);
  CHECK(measured(result, "run.utilization") <= 10);
  CHECK(measured(result, "run.energy") == -1);
}

TEST_CASE("a GPU that is held and mostly idle draws a warning") {
  CHECK(job::judge(minute_at(90)).findings.empty());
  const auto findings = job::judge(minute_at(10)).findings;
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].id == "run.idle");
  CHECK_HAS(findings[0].message, "idle 90%");
}

TEST_CASE("that no GPU was used is said only where it is established") {
  job::RunRecord record{.command{"train"}, .seconds = 3, .ending = worker::Ending{}};
  const auto finding_after = [&](const job::GpuSample& later, double interval) {
    job::GpuSample first = later;
    first.usage = {};
    record.gpus = {};
    for (int i = 0; i * interval < 3; ++i) {
      record.gpus.add({{i == 0 ? first : later}}, {{.pid = 7}}, i * interval);
    }
    const auto findings = job::judge(record).findings;
    return findings.empty() ? "" : findings.front().id;
  };
  job::GpuSample sample;
  sample.gpu.state.emplace().gpu_utilization.value = 0;
  sample.gpu.state->processes.value.emplace();
  CHECK(finding_after(sample, 0.1) == "run.no-gpu");
  CHECK(finding_after(sample, 1) == "run.unwatched");

  // In a container, the driver gives the host's id for a process that came after the start.
  sample.usage = {.users{{.process{.pid = 90210, .memory = 1 << 30}}}, .foreign_ids = true};
  CHECK(finding_after(sample, 0.1) == "run.unwatched");
  sample.usage.holders = {{{.pid = 7}}};
  CHECK(finding_after(sample, 0.1).empty());
  CHECK(record.gpus.gpus().at(0).memory.peak() == 1 << 30);

  CHECK(Job{}.watch("--strict", "true").ids("warn").empty());
  const auto without_driver = test::Rig::without_gpu().run("run --strict --json -o - -- sleep 1");
  CHECK(without_driver.ids("warn") == Words{"run.no-gpu"});
  CHECK(without_driver.status == 1);
}

TEST_CASE("--strict does not pass an error that a pipe hid, or what cudactl did not watch") {
  const auto piped =
      Job{}.watch("--strict --trace",
                  "on_gpu; { echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1; } | cat");
  CHECK(piped.status == 1);
  CHECK(piped.ids("warn") == Words{"run.ignored-error", "trace.unavailable"});
  const auto mistyped = Job{}.watch("--strict -d 7", "sleep 1");
  CHECK(mistyped.status == 1);
  CHECK_HAS(mistyped.finding("run.unwatched")["message"].text(), "matches no GPU");
}

TEST_CASE("around srun it says where to put run, and takes no silence for a hang") {
  const Job job;
  const auto result =
      job.shell("cp /bin/sleep srun; cudactl run --json -o - --hang 1 --kill-on-hang -- ./srun 2");
  CHECK(result.status == 0);
  CHECK(result.ids("warn") == Words{"run.elsewhere"});
  CHECK_HAS(result.finding("run.elsewhere")["fix"].text(), "srun ... cudactl run -- PROGRAM");
}

TEST_CASE("a kernel's fault is the application's, and ends with the advice to dump") {
  const auto result = Job{}.watch("", std::string{"on_gpu nvml.xid=13; "} + illegal_access);
  CHECK(result.status == 1);
  CHECK(result.json()["verdict"] == "application");
  CHECK_HAS(result.finding("run.kernel-fault")["fix"].text(), "\ncudactl run --dump -- sh program");

  const auto unchecked = Job{}.watch("--strict", "on_gpu nvml.xid=31");
  CHECK(unchecked.status == 1);
  CHECK_HAS(evidence_of(unchecked.finding("run.kernel-fault")), "Xid 31");
}

TEST_CASE("a fault of the machine during the run is the cause, and not the program") {
  const std::pair<std::string, std::string> faults[]{
      {"now lost=1", "hardware.lost"},
      {"now nvml.xid=79", "hardware.lost"},
      {"now nvml.uncorrected=2", "memory.ecc"},
      {"echo '4,9,5000000,-;NVRM: Xid (PCI:0000:1b:00): 48, pid=7, An uncorrectable double bit "
       "error (DBE) has been detected on GPU' >>root/dev/kmsg",
       "memory.ecc"}};
  for (const auto& [fault, id] : faults) {
    CAPTURE(fault);
    const Job job;
    job.write("root/dev/kmsg", "");
    const auto result = job.watch("", "on_gpu; " + fault + "; " + illegal_access);
    CHECK(result.status == 1);
    CHECK(result.json()["verdict"] == "hardware");
    CHECK(result.ids("fail") == Words{id});
  }
}

TEST_CASE("an Xid that may have been harmless counts only against a program that failed") {
  const auto succeeded = Job{}.watch("", "on_gpu nvml.xid=74");
  CHECK(succeeded.status == 0);
  CHECK(succeeded.ids("warn") == Words{"nvlink.fault"});
  const auto failed = Job{}.watch("", std::string{"on_gpu nvml.xid=74; "} + illegal_access);
  CHECK(failed.json()["verdict"] == "hardware");
}

TEST_CASE("a GPU that was lost from the start is the cause of a kernel's error") {
  const auto result = Job{"lost=1"}.watch("", std::string{"sleep 0.5; "} + illegal_access);
  CHECK(result.ids("fail") == Words{"hardware.lost"});
}

TEST_CASE("a success counts for nothing if a GPU that it used had a hardware fault meanwhile") {
  CHECK(Job{}.watch("", "on_gpu; now nvml.uncorrected=2").status == 5);
  const auto elsewhere =
      Job{"gpus=2"}.watch("--strict", "now nvml.pid@0=$$; await_looks 6; now nvml.xid@1=79");
  CHECK(elsewhere.status == 0);
  const auto earlier = Job{"nvml.remap-failed=1"}.watch("", "on_gpu");
  CHECK(earlier.status == 0);
  CHECK(earlier.ids("warn").size() == 1);
  CHECK(Job{"nvml.uncorrected=2"}.watch("", "on_gpu").status == 0);
}

TEST_CASE("where CUDA did not start, doctor's cause is the verdict") {
  const std::string no_device = "echo 'RuntimeError: No CUDA GPUs are available' >&2; exit 1";
  Job job;
  CHECK_HAS(evidence_of(job.watch("", no_device).finding("run.failed")), "CUDA starts for cudactl");
  job.set("CUDA_VISIBLE_DEVICES", "7");
  CHECK(job.watch("", no_device).ids("fail") == Words{"env.visible-devices"});
}

TEST_CASE("a lack of GPU memory says who held how much, and how that grew") {
  const auto result = Job{"nvml.process=1:42949672960"}.watch("", R"sh(
    on_gpu; now nvml.used=34359738368; await_looks 2
    echo 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 8.00 GiB.' >&2; exit 1)sh");
  const Value finding = result.finding("run.out-of-memory");
  CHECK_HAS(evidence_of(finding), "another program, pid 1");
  CHECK_HAS(evidence_of(finding), "held 40.0 GiB");
  CHECK_HAS(evidence_of(finding), "held 32.0 GiB");
  CHECK_HAS(evidence_of(finding), "grew: 1.0 GiB at");
  CHECK_HAS(finding["fix"].text(), "Other programs");
}

TEST_CASE("a lack of RAM is told from any other SIGKILL") {
  const Job job;
  job.write("root/proc/self/cgroup", "0::/job\n");
  job.write("root/sys/fs/cgroup/job/memory.max", "8589934592\n");
  job.write("root/sys/fs/cgroup/job/memory.events", "oom_kill 3\n");
  const auto killed = job.watch("", "kill -9 $$");
  CHECK(killed.ids("fail") == Words{"run.killed"});
  CHECK(killed.json()["program"]["signal"] == 9);
  const auto result = job.watch(
      "", "await_looks 8; echo oom_kill 4 >root/sys/fs/cgroup/job/memory.events; kill -9 $$");
  CHECK_HAS(evidence_of(result.finding("run.out-of-memory")), "limit is 8.0 GiB");
  CHECK_HAS(evidence_of(result.finding("run.out-of-memory")), "sh (pid");
}

TEST_CASE("any other failure is told as it was found") {
  const auto exception = Job{}.watch("", R"sh(printf 'Traceback (most recent call last):
  File "train.py", line 3, in <module>
KeyError: "lr"\n' >&2; exit 1)sh");
  CHECK(exception.json()["verdict"] == "application");
  CHECK_HAS(exception.finding("run.failed").text(), "KeyError");
  CHECK(Job{}.watch("", "exit 3").json()["verdict"] == "unknown");
  CHECK(Job{}.watch("", "kill -SEGV $$").json()["verdict"] == "application");
}

TEST_CASE("a signal that a program brings on itself is no request to stop") {
  CHECK_HAS(Job{}.watch("", "kill -XFSZ $$").finding("run.failed").text(),
            "could not write a file");
  CHECK_HAS(Job{}.watch("", "kill -SYS $$").finding("run.killed").text(), "seccomp");
}

TEST_CASE("a broken Python environment is the application's, under env's own id") {
  python::testing::Venv venv;
  venv.install(python::testing::cpu_torch());
  venv.write("venv/bin/train", "#!" + venv.path("venv/bin/python") + "\n");
  venv.write("venv/bin/python",
             "#!/bin/sh\necho 'AssertionError: Torch not compiled with CUDA enabled' >&2; exit 1");
  const auto result = venv.shell(
      "chmod +x venv/bin/train venv/bin/python; cudactl run --json -o - -- venv/bin/train");
  CHECK(result.ids("fail") == Words{"env.cpu-build"});
  CHECK(result.json()["verdict"] == "application");
}
