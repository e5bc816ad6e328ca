#include "diagnosis/scene.hpp"
#include "support/vectors.hpp"

namespace cudactl {
namespace {

using test::Rig;

struct Card {
  std::string name;
  std::string address;
  std::string board = "MT_0000000838";
  std::string link_layer = "InfiniBand";
  std::string rate = "400 Gb/sec (4X NDR)";
};

void set_port(const Rig& rig, const std::string& card, const std::string& file,
              const std::string& value) {
  rig.write(fmt::format("root/sys/class/infiniband/{}/ports/1/{}", card, file), value + '\n');
}

void take_down(const Rig& rig, const std::string& card) {
  set_port(rig, card, "state", "1: DOWN");
  set_port(rig, card, "phys_state", "2: Polling");
  set_port(rig, card, "rate", "10 Gb/sec (4X SDR)");
}

void add_card(const Rig& rig, const Card& card) {
  const std::string directory = "root/sys/class/infiniband/" + card.name;
  rig.write(directory + "/hca_type", "MT4129\n");
  rig.write(directory + "/board_id", card.board + '\n');
  rig.write(fmt::format("root/sys/devices/pci0000:00/{}/class", card.address), "0x020700\n");
  rig.link(directory + "/device", "../../../devices/pci0000:00/" + card.address);
  set_port(rig, card.name, "state", "4: ACTIVE");
  set_port(rig, card.name, "phys_state", "5: LinkUp");
  set_port(rig, card.name, "link_layer", card.link_layer);
  set_port(rig, card.name, "rate", card.rate);
  for (const char* counter :
       {"counters/link_downed", "counters/symbol_error", "hw_counters/rnr_nak_retry_err"}) {
    set_port(rig, card.name, counter, "0");
  }
}

/// Eight compute cards, mlx5_0 to mlx5_7, a slower bond for management, and all that NCCL needs.
void add_network(const Rig& rig) {
  for (int i = 0; i < 8; ++i)
    add_card(rig, {fmt::format("mlx5_{}", i), fmt::format("0000:{}c:00.0", i + 1)});
  add_card(rig,
           {"mlx5_bond_0", "0000:0a:00.0", "MT_0000000884", "Ethernet", "200 Gb/sec (2X NDR)"});
  rig.write("root/dev/infiniband/uverbs0", "");
  for (const char* library : {"lib/libibverbs.so.1", "lib/libmlx5.so.1"})
    rig.link(library, "libnvidia-ml.so.1");
}

std::string warnings_of(const Rig& rig, const std::string& command = "check --passive") {
  const auto result = rig.run(command + " --json");
  CHECK(result.status == 0);
  std::string text;
  const Value& json = result.json();
  for (const Value& finding : json["findings"].items()) {
    if (finding["status"].text() == "warn")
      text += fmt::format("{}: {}\n", finding["id"].text(), finding["message"].text());
  }
  // No pass vouches for the ports beside a warning about one of them.
  if (contains(text, "rdma.port") || contains(text, "rdma.errors")) {
    CHECK_FALSE(contains(result.ids("pass"), "rdma.port"));
  }
  return text;
}

TEST_CASE(
    "other cards, virtual functions, bridges and ports that were never cabled are no faults") {
  const Rig rig;
  CHECK(rig.run("check --json").finding("rdma.port").is_null());
  add_network(rig);
  set_port(rig, "mlx5_1", "counters/link_downed", "255");
  take_down(rig, "mlx5_bond_0");
  set_port(rig, "mlx5_bond_0", "counters/link_downed", "1");
  // A storage card of two ports, a virtual function, and the four functions of a B200's bridge.
  for (int i = 0; i < 2; ++i)
    add_card(rig, {fmt::format("mlx5_1{}", i), fmt::format("0000:0b:00.{}", i)});
  take_down(rig, "mlx5_11");
  add_card(rig, {"mlx5_12", "0000:1c:00.1"});
  rig.link("root/sys/devices/pci0000:00/0000:1c:00.1/physfn", "../0000:1c:00.0");
  take_down(rig, "mlx5_12");
  for (int i = 0; i < 4; ++i) {
    add_card(rig, {.name = fmt::format("mlx5_2{}", i),
                   .address = fmt::format("0000:05:00.{}", i),
                   .rate = "100 Gb/sec (2X HDR)"});
  }
  CHECK(warnings_of(rig, "doctor") == "");
  const auto result = rig.run("check --strict --min-rdma-ports 8 --json");
  CHECK(result.status == 0);
  CHECK(result.finding("rdma.port")["message"].text() == "8 RDMA ports active, at 400 Gb/s");
  CHECK(rig.run("check --min-rdma-ports 9 --json").ids("fail") ==
        Words{"requirement.min-rdma-ports"});

  for (const char* card : {"mlx5_4", "mlx5_5", "mlx5_6", "mlx5_7"}) take_down(rig, card);
  CHECK(warnings_of(rig) == "");
}

TEST_CASE("a port that is down, slow or unmanaged is a warning, unless it is required") {
  const Rig rig;
  add_network(rig);
  take_down(rig, "mlx5_3");
  set_port(rig, "mlx5_4", "rate", "200 Gb/sec (2X NDR)");
  set_port(rig, "mlx5_5", "state", "2: INIT");
  const std::string expected =
      "rdma.port: RDMA port mlx5_4:1 runs at 200 Gb/s, and its siblings at 400\n"
      "rdma.port: RDMA port mlx5_3:1 is down\n"
      "rdma.port: no subnet manager has activated RDMA port mlx5_5:1\n";
  for (const char* command : {"check", "check --passive", "doctor"})
    CHECK(warnings_of(rig, command) == expected);
  rig.run("doctor --redact --json -o saved.json");
  CHECK(warnings_of(rig, "doctor --from saved.json") == expected);
  CHECK(rig.run("check --passive --min-rdma-ports 8").status == 1);
  CHECK_HAS(rig.run("check --passive --format prometheus").out,
            "cudactl_rdma_port_bytes_per_second{port=\"mlx5_3:1\"} 0");

  for (int i = 0; i < 8; ++i) {
    take_down(rig, fmt::format("mlx5_{}", i));
    set_port(rig, fmt::format("mlx5_{}", i), "counters/link_downed", "1");
  }
  CHECK_HAS(warnings_of(rig), "mlx5_6:1, mlx5_7:1 are down");
}

TEST_CASE("only counters that rise during the run are held against a port") {
  const Rig rig{"memory=0x1000000"};
  add_network(rig);
  set_port(rig, "mlx5_0", "counters/symbol_error", "9000");
  // The fake notes the start of CUDA, which comes after the first sample.
  const auto result = rig.shell(
      "cudactl check --duration 1 --json & until grep -q cuInit .ledger.notes; do sleep 0.02; "
      "done; "
      "cd root/sys/class/infiniband; echo 1 >mlx5_2/ports/1/counters/link_downed; "
      "echo 1 >mlx5_3/ports/1/counters/symbol_error; wait");
  CHECK(result.ids("warn") == Words{"rdma.errors"});
  CHECK(result.finding("rdma.port").is_null());
  CHECK_HAS(result.finding("rdma.errors").text(), "mlx5_2:1");
  CHECK_HAS(result.finding("rdma.errors").text(), "link_downed rose by 1");
}

TEST_CASE(
    "NCCL's fallback to TCP is told with its reason, and is a warning only on several nodes") {
  using namespace test::scenes;
  const std::pair<Staging, std::string> causes[]{
      {with("NCCL_IB_DISABLE", "1"), "NCCL_IB_DISABLE"},
      {with("NCCL_NET", "Socket"), "NCCL_NET"},
      {with("NCCL_IB_HCA", "=mlx5"), "NCCL_IB_HCA"},
      {with("NCCL_IB_HCA", "^mlx5"), "NCCL_IB_HCA"},
      {with("NCCL_IB_HCA", "mlx5_0:2"), "NCCL_IB_HCA"},
      {without({"root/dev/infiniband"}), "/dev/infiniband"},
      {[](Rig& rig) { rig.write("lib/libmlx5.so.1", ""); }, "libmlx5.so.1"}};
  for (const auto& [stage, reason] : causes) {
    Rig rig;
    add_network(rig);
    stage(rig);
    const Value alone = rig.run("check --json").finding("rdma.unusable");
    CHECK(alone["status"].text() == "skip");
    CHECK_HAS(alone["message"].text(), reason);
    CHECK_HAS(warnings_of(rig.set("SLURM_JOB_NUM_NODES", "2"), "doctor"), reason);
  }
  Rig rig;
  rig.set("WORLD_SIZE", "16")
      .set("LOCAL_WORLD_SIZE", "8")
      .set("NCCL_IB_HCA", "^=mlx5_bond_0,mlx5_1:1");
  CHECK(warnings_of(rig, "check") == "");
  add_network(rig);
  CHECK(warnings_of(rig, "check") == "");
  CHECK_HAS(warnings_of(rig.set("NCCL_IB_DISABLE", "1"), "check"), "rdma.unusable");
}

TEST_CASE("a card that does not answer hangs nothing") {
  const Rig rig;
  add_network(rig);
  const auto result = rig.shell(
      "f=root/sys/class/infiniband/mlx5_4/ports/1/state; rm $f; mkfifo $f; exec 3<>$f; "
      "cudactl check --passive --timeout 1 --json");
  CHECK(result.ids("warn") == Words{"rdma.port"});
}

TEST_CASE("diff tells a node with fewer or slower ports from the others") {
  const Rig rig;
  add_network(rig);
  rig.shell("for n in a b; do cudactl devices --json -o $n.json; done");
  take_down(rig, "mlx5_3");
  set_port(rig, "mlx5_4", "rate", "200 Gb/sec (2X NDR)");
  const auto result =
      rig.shell("cudactl devices --json -o c.json; cudactl diff a.json b.json c.json");
  CHECK(result.status == 1);
  CHECK_HAS(result.out, "rdma.activePorts");
  CHECK_HAS(result.out, "rdma.gigabitsPerSecond");
}

}  // namespace
}  // namespace cudactl
