#include "commands/doctor/redact.hpp"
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

TEST_CASE("--redact leaves no name, UUID or serial, and other variables never show") {
  Rig rig;
  rig.set("USER", "jdoe").set("CUDA_API_TOKEN", "hunter2").set("CUDA_HOME", "/data/jdoe/cuda");
  rig.set("CUDA_VISIBLE_DEVICES", "GPU-a0b2c3d4,GPU-ffff");
  CHECK_HAS(rig.run("doctor --json").out, "1650924000000");
  CHECK_LACKS(rig.run("doctor --json").out, "hunter2");
  for (const std::string format : {"text", "json", "csv", "junit"}) {
    const std::string out = rig.run("doctor --redact --format " + format).out;
    CHECK_HAS(out, "uuid");
    for (const char* secret : {"jdoe", "a0b2c3d4", "1650924000000"}) CHECK_LACKS(out, secret);
  }
}

TEST_CASE("--redact leaves a fix whole, whatever the user is called") {
  CHECK_HAS(Rig{"fail=cuInit:999"}.set("USER", "nvidia").run("doctor --redact").out,
            "modprobe -r nvidia_uvm");
}

TEST_CASE("redaction takes whole words and leaves the rest") {
  const doctor::Secret secrets[]{{"gpu7", "<host>"}};
  CHECK(doctor::redact("gpu7 gpu77 /home/ann/lib:/home/bo", secrets) ==
        "<host> gpu77 /home/<user>/lib:/home/<user>");
  CHECK(doctor::redact("MIG-e0ab 0000:3b:00.0 580.178.04", secrets) ==
        "MIG-<uuid> 0000:3b:00.0 580.178.04");
}
