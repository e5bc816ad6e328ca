#include <cuda_runtime_api.h>

#include "cudactl/event.hpp"
#include "harness/testing.hpp"

namespace cudactl {
namespace {

TEST_CASE("streams and events pass to and from the CUDA runtime") {
  const Driver driver;
  driver.init();
  const Context context{Device{driver, 0}};
  const int greatest = context.priority_range().greatest;

  const Stream ours{context, StreamFlags::non_blocking, greatest};
  int priority = 1;
  CHECK(cudaStreamGetPriority(ours.get(), &priority) == cudaSuccess);
  CHECK(priority == greatest);

  cudaStream_t theirs = nullptr;
  REQUIRE(cudaStreamCreateWithPriority(&theirs, cudaStreamNonBlocking, greatest) == cudaSuccess);
  const StreamRef view{context, theirs};
  CHECK(view.flags() == StreamFlags::non_blocking);
  CHECK(view.priority() == greatest);
  const Event event{context};
  event.record(view);
  CHECK(cudaEventSynchronize(event.get()) == cudaSuccess);
  CHECK(cudaStreamDestroy(theirs) == cudaSuccess);
}

TEST_CASE("a healthy GPU fails nothing") {
  for (const std::string command :
       {"check", "doctor", "streams", "events", "jit", "resview", "memcpy3d",
        "memcpy3d --peer 0 --dst-array 9x9x9", "bench --samples 6"}) {
    const auto result = test::Rig::real().run(command + " --json");
    CHECK_MESSAGE(result.status == 0, command, ": ", result.out);
    CHECK((command.starts_with("bench") || !result.ids("pass").empty()));
  }
}

TEST_CASE("faults that a process can stage for itself get their cause") {
  test::Rig rig = test::Rig::real();
  rig.write("empty/libcuda.so.1", "");
  rig.write("no-jit/libnvidia-ptxjitcompiler.so.1", "");
  for (const auto& [staging, cause] : {
           std::pair{"CUDA_VISIBLE_DEVICES=", "env.visible-devices"},
           {"CUDA_VISIBLE_DEVICES=all", "env.visible-devices"},
           {"CUDA_VISIBLE_DEVICES=0,0", "env.visible-devices"},
           {"CUDA_DEVICE_ORDER=PCI", "env.device-order"},
           {"LD_LIBRARY_PATH=empty:$LD_LIBRARY_PATH", "driver.unloadable"},
           {"LD_LIBRARY_PATH=no-jit:$LD_LIBRARY_PATH", "jit.library-missing"},
           {"ulimit -v 2000000;", "limit.address-space"},
           {"ulimit -n 8;", "limit.open-files"},
       }) {
    for (const char* command : {"check", "doctor"}) {
      const auto result = rig.shell(fmt::format("{} cudactl {} --json", staging, command));
      INFO(std::string{staging}, " ", result.out, result.err);
      CHECK(result.status == 3);
      CHECK(result.ids("fail") == Words{cause});
    }
  }
}

}  // namespace
}  // namespace cudactl
