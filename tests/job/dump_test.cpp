// The dumps are real ones, from an H200 with driver 580, with all modules but the program's own
// emptied. What is expected of them is what cuda-gdb 13.0 said, but where a comment says otherwise.

#include "job/faults.hpp"
#include "job/program.hpp"
#include "support/files.hpp"

using namespace cudactl;
using test::evidence_of;
using test::Job;
using test::Rig;
using test::sample_dump;

namespace {

std::string only_fault_in(const std::string& name) {
  const Value faults =
      Rig::without_gpu().run("explain --json " + sample_dump(name)).json()["faults"];
  REQUIRE(faults.items().size() == 1);
  return faults.items().front().text();
}

/// What the driver does at a fault, once dumps are on.
std::string dump_as_driver(const std::string& name) {
  return fmt::format(
      R"sh(cp {} "$(echo "$CUDA_COREDUMP_FILE" | sed "s/%h/$(uname -n)/; s/%p/$$/")")sh",
      sample_dump(name));
}

std::string dump_and_abort(const std::string& name) {
  return dump_as_driver(name) + "; kill -ABRT $$";
}

}  // namespace

TEST_CASE("a dump gives the exception, the kernel, the thread and the line") {
  CHECK(only_fault_in("load") ==
        "{kernel=void gather<float>(float*, float const*, long), exception=illegal address, "
        "block=[2, 1, 0], thread=[32, 0, 0], file=/src/bugs.cu, line=8}");
  CHECK(only_fault_in("triton") ==
        "{kernel=gather_rows, exception=illegal address, block=[3, 0, 0], thread=[0, 0, 0], "
        "file=/src/bugs.py, line=7}");
  // cuda-gdb gives the line after the assertion.
  CHECK(only_fault_in("assert") ==
        "{kernel=check_labels(int), exception=failed assertion, block=[1, 0, 0], thread=[5, 0, 0], "
        "file=/src/bugs.cu, line=25}");

  const auto result = Rig::without_gpu().run("explain " + sample_dump("load"));
  CHECK(result.status == 1);
  CHECK_HAS(result.out, "inlined at /src/bugs.cu:14");
  CHECK_HAS(result.out, "in the warp that begins with thread (32,0,0)");
}

TEST_CASE("the kernel and the line are named though the warp had exited") {
  // This one is from an H100, of another program. cuda-gdb crashes on it.
  CHECK(only_fault_in("exited") ==
        "{kernel=scatter_rows(int*, long), exception=illegal address, block=null, thread=null, "
        "file=/home/user/project/examples/bugs.cu, line=9}");
}

TEST_CASE("a long kernel name loses its parameters first") {
  const std::string long_name =
      "elementwise<4, at::native::CUDAFunctorOnSelf_add<float>, std::array<char*, 2ul> >";
  CHECK(job::describe_running({.name = "void " + long_name + "(int, " + long_name + ")"}) ==
        long_name);
  CHECK(job::describe_running(
            {.name = "index<128, gather<" + long_name + ", " + long_name + "> >(long)"}) ==
        "index<128, gather<elementwise<...>, elementwise<...>> >");
}

TEST_CASE("a dump without a fault names the kernel that was running") {
  const auto result = Rig::without_gpu().run("explain --json " + sample_dump("spin"));
  CHECK(result.status == 0);
  CHECK_HAS(result.finding("dump.running")["message"].text(), "wait_for_flag");
  CHECK(result.json()["faults"].items().at(0)["exception"].is_null());
  CHECK(result.json()["faults"].items().at(0)["line"] == 30);
}

TEST_CASE("a dump that is cut short is refused as that") {
  const Rig rig = Rig::without_gpu();
  const std::string whole = read_file(sample_dump("load")).value();
  for (const std::size_t size : {std::size_t{64}, whole.size() / 2, whole.size() - 1}) {
    rig.write("cut", whole.substr(0, size));
    rig.check_refused("explain cut", "cut short");
  }
}

TEST_CASE("a dump is found in a directory, an archive or a pipe, compressed, and beside logs") {
  const Rig rig = Rig::without_gpu();
  rig.write("kept/h-1.nvcudmp", read_file(sample_dump("load")).value());
  rig.write("job/out.log", "step 1\n");
  rig.shell("gzip <kept/h-1.nvcudmp >job/d.gz; tar czf job.tgz job");
  for (const std::string what : {"kept", "job", "job.tgz", "job/d.gz job/out.log", "<job/d.gz"}) {
    CAPTURE(what);
    const auto result = rig.shell("cudactl explain --json " + what);
    CHECK(result.status == 1);
    CHECK(result.ids("fail") == Words{"run.kernel-fault"});
    CHECK(result.ids("pass").empty());
    CHECK(result.json()["faults"].items().at(0)["line"] == 8);
  }
  rig.link("kern.log", test::source_directory() + "/tests/logs/samples/kern.log");
  const auto lost = rig.run("explain --json kept kern.log");
  CHECK(lost.status == 5);
  CHECK(lost.json()["verdict"] == "hardware");
  CHECK(rig.shell("truncate -s 3000 kept/*; cudactl explain --json kept").ids("fail") ==
        Words{"log.incomplete"});
}

TEST_CASE("a dump that is cut short still tells of a fault, and another job's does not") {
  const auto cut = Job{}.watch("--dump --keep kept --strict",
                               "(" + dump_as_driver("load") + "); truncate -s 3000 kept/*");
  CHECK(cut.status == 1);
  CHECK_HAS(evidence_of(cut.finding("run.kernel-fault")), "cut short");

  const Job job;
  job.write("other", dump_as_driver("load"));
  const auto beside = job.watch("--dump --keep kept",
                                "env -u CUDA_COREDUMP_FILE -u CUDA_ENABLE_COREDUMP_ON_EXCEPTION "
                                "cudactl run --dump --keep kept -- sh other");
  CHECK(list_directory(job.path("kept")).size() == 1);
  CHECK(beside.json()["faults"].items().empty());
}

TEST_CASE("run --dump reads the dump, says where Python stood, and leaves nothing behind") {
  Job job;
  job.set("TMPDIR", directory_of(job.write("tmp/other", "")));
  job.write("stack", R"(Fatal Python error: Aborted

Thread 0x00007ff547158100 (most recent call first):
  File "/usr/lib/python3.12/threading.py", line 359 in wait

Thread 0x00007ff547158140 (most recent call first):
  File "/opt/venv/lib/python3.12/site-packages/torch/cuda/__init__.py", line 1083 in synchronize
  File "/src/train.py", line 39 in step
  File "/src/train.py", line 41 in <module>
)");
  const auto result =
      job.watch("--dump", "env >variables; cat stack >&2\n" + dump_and_abort("load"));
  CHECK(result.status == 134);
  CHECK(result.json()["verdict"] == "application");
  CHECK(result.json()["faults"].items().at(0)["line"] == 8);
  CHECK_HAS(evidence_of(result.finding("run.kernel-fault")),
            "Python stood at /src/train.py:39, in step");
  CHECK_HAS(job.read("variables"), "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1");
  CHECK_HAS(job.read("variables"), "skip_global_memory");
  CHECK_LACKS(job.read("variables"), "skip_abort");
  CHECK(list_directory(job.path("tmp")) == Words{"other"});

  CHECK_HAS(
      evidence_of(
          job.watch("--dump --keep kept", dump_and_abort("load")).finding("run.kernel-fault")),
      "the dump is " + job.path("kept"));
  CHECK(list_directory(job.path("kept")).size() == 1);
}

TEST_CASE("dumps are off unless asked for, and the user's own settings stand") {
  CHECK_LACKS(Rig{}.run("run -- env").out, "COREDUMP");

  Job job;
  job.set("CUDA_COREDUMP_FILE", "mine.%p").set("CUDA_COREDUMP_GENERATION_FLAGS", "skip_abort");
  const auto result = job.watch("--dump", "env >variables\n" + dump_and_abort("assert"));
  CHECK_HAS(job.read("variables"), "CUDA_COREDUMP_GENERATION_FLAGS=skip_abort\n");
  CHECK(result.json()["faults"].items().at(0)["exception"] == "failed assertion");
  CHECK(job.shell("ls mine.*").status == 0);
  CHECK(result.finding("env.skip-abort")["status"] == "warn");
  CHECK(job.run("doctor --json").finding("env.skip-abort")["status"] == "warn");
}

TEST_CASE("--dump is refused where it would do harm, and is not advised there") {
  const Job under_mps;
  under_mps.write("root/tmp/nvidia-mps/control", "");
  const Job old_driver{"cuda=12000"};
  for (const auto& [job, cause] :
       {std::pair{&under_mps, "MPS"}, {&old_driver, "all of the GPU's memory"}}) {
    const auto refused = job->run("run --dump -- echo started");
    CHECK(refused.status == 125);
    CHECK(refused.out.empty());
    CHECK_HAS(refused.err, cause);
    CHECK_LACKS(job->run("run --hang 1m --kill-on-hang -- env").out, "COREDUMP");
    const auto result = job->watch(
        "", "await_looks 2; echo 'CUDA error: an illegal memory access was encountered'; exit 1");
    CHECK(result.ids("fail") == Words{"run.kernel-fault"});
    CHECK_LACKS(result.out, "run --dump");
  }
}
