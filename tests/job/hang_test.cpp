#include "job/hang.hpp"

#include "job/program.hpp"

using namespace cudactl;
using test::evidence_of;
using test::Job;

namespace {

constexpr const char* kill_on_hang = "--hang 1 --kill-on-hang";

}  // namespace

TEST_CASE("a host that waits is reported with what it waits in, and ended only on request") {
  const Job job;
  const auto killed =
      job.watch(kill_on_hang, "on_gpu; setsid sleep 999 & echo $! >daemon; exec sleep 999");
  CHECK(killed.status == 124);
  CHECK_HAS(killed.finding("run.hang")["message"].text(), "the host waits");
  CHECK_HAS(evidence_of(killed.finding("run.hang")), "with its GPU idle");
  CHECK(job.shell("kill -0 $(cat daemon)").status != 0);

  const auto reported = Job{}.shell(R"sh(
    mkfifo in; cudactl run --hang 1 -- sh -c 'read line; echo went on' <>in 2>report &
    until grep -q 'no progress' report; do sleep 0.1; done; echo >in; wait $!)sh");
  CHECK(reported.status == 0);
  CHECK(reported.out == "went on\n");
}

TEST_CASE("a kernel that spins is named by a dump, though the host spins with it") {
  const auto result = Job{}.watch(kill_on_hang, fmt::format(R"sh(
    pipe=$(echo "$CUDA_COREDUMP_PIPE" | sed "s/%p/$$/"); mkfifo $pipe; exec 3<>$pipe
    (read request <&3; cp {} "$(echo "$CUDA_COREDUMP_FILE" | sed "s/%h/$(uname -n)/")"; kill -ABRT $$) &
    on_gpu nvml.utilization=100 nvml.sm-activity=15
    while :; do :; done)sh",
                                                            test::sample_dump("spin")));
  CHECK(result.status == 124);
  CHECK_HAS(result.finding("run.hang")["message"].text(), "a kernel spins");
  CHECK_HAS(evidence_of(result.finding("run.hang")), "the kernel is wait_for_flag");
}

TEST_CASE("on a shared GPU, only a kernel of the program's own is said to spin") {
  job::GpuSample sample{.usage{.users{{.process{.pid = 7}}, {.process{.pid = 8}}}}};
  nvml::GpuState& state = sample.gpu.state.emplace();
  state.gpu_utilization.value = 100;
  state.memory_utilization.value = 0;
  state.power_draw.value = 120;
  state.power_limit.value = 700;
  const auto work_with = [&](std::optional<unsigned> share) {
    sample.usage.users[0].utilization = share;
    job::GpuHistory history;
    history.add({{sample}}, {{.pid = 7}}, 1);
    return history.gpus().at(0).work;
  };
  CHECK(work_with(48) == job::GpuWork::spinning);
  CHECK(work_with(0) == job::GpuWork::none);
  CHECK(work_with(std::nullopt) == job::GpuWork::computing);
}

TEST_CASE("a program that hangs on a GPU that is lost or silent gets the machine's cause") {
  const std::string spin = "; while :; do :; done";
  CHECK(Job{}.watch(kill_on_hang, "on_gpu; now lost=1" + spin).ids("fail") ==
        Words{"hardware.lost"});
  CHECK(Job{}
            .watch("--hang 2 --kill-on-hang", "on_gpu; now hang=nvmlDeviceGetPowerUsage" + spin)
            .ids("fail") == Words{"driver.hung"});
}

TEST_CASE("a quiet program that computes is not hung") {
  for (const char* script :
       {"on_gpu nvml.utilization=100 nvml.dram-activity=200; sleep 2.5",
        "on_gpu nvml.utilization=100 nvml.gpm=0 nvml.milliwatts=500000; sleep 2.5",
        "timeout 2.5 sh -c 'while :; do :; done'; true"}) {
    CHECK_MESSAGE(Job{}.watch(kill_on_hang, script).status == 0, script);
  }
}

TEST_CASE("the rank that differs from the others is named") {
  const auto result = Job{"gpus=3"}.watch(kill_on_hang, R"sh(
    for rank in 0 1 2; do RANK=$rank sleep 999 & now nvml.pid@$rank=$!; done
    now nvml.utilization@0=100 nvml.utilization@2=100; wait)sh");
  CHECK_HAS(result.finding("run.hang")["message"].text(), "rank 1 differs");
  CHECK_HAS(evidence_of(result.finding("run.hang")), "each of ranks 0, 2 waits for a kernel");
}

TEST_CASE("a time limit that ends a run which looked hung gets the same report") {
  const auto hung = Job{}.watch("", "(sleep 5; kill $PPID) & exec sleep 999");
  CHECK(hung.status == 143);
  CHECK(hung.ids("fail") == Words{"run.hang"});
  CHECK(Job{}.watch("", "kill $PPID; exec sleep 999").ids("fail") == Words{"run.killed"});
}

TEST_CASE("a process that only wakes up to look makes no progress") {
  const job::Vitals before{.seconds = 10, .processes{{.pid = 7, .state = 'S', .cpu_seconds = 5}}};
  const auto progresses = [&](job::TreeProcess process) {
    process.pid = 7;
    return job::made_progress(before, {.seconds = 11, .processes{std::move(process)}});
  };
  CHECK_FALSE(progresses({.state = 'R', .cpu_seconds = 5.02, .bytes_moved = 100'000}));
  CHECK(progresses({.cpu_seconds = 5.5}));
  CHECK(progresses({.cpu_seconds = 5, .bytes_moved = 8 << 20}));
  CHECK(progresses({.cpu_seconds = 5, .bytes_stored = 4096}));
}

TEST_CASE("a launcher's chatter is no progress, but a line in a log file is") {
  const auto chatter = [](int rounds) {
    return fmt::format("for i in $(seq {}); do printf '%0300d\\n' 0; sleep 0.25; done", rounds);
  };
  // On a busy machine a process that waits for a core looks at work, so a quiet second may come
  // late.
  CHECK(Job{}.watch(kill_on_hang, chatter(240) + " | cat >/dev/null").status == 124);
  CHECK(Job{}.watch("--hang 2 --kill-on-hang", chatter(14) + " >log").status == 0);
}
