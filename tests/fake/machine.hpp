#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// clang-format off
/// The machine that the fake libraries pretend to be. The variable FAKE_GPUS describes it in words of
/// the form KEY=VALUE, or KEY@N=VALUE for the GPU with nvidia-smi index N alone. A later number
/// replaces an earlier one. The defaults, in brackets, are those of a healthy H100.
///
/// The machine
///     machine=NAME            h100, eight, mixed (a T4 and an H100), mig, or a preset of machine.cpp:
///                             t4, l40s, a100, hgx-h100, hgx-b200, gb200, gb300, bridged-pair, laptop,
///                             gb10, old-driver, no-persistence [h100]
///     gpus=N                  the number of GPUs, up to 15
///     driver=VERSION          the driver's version, which decides NVML's fields [580.178.04]
///     cuda=N                  its CUDA version; 12000 lacks the later attributes [13000]
///     cuda=99000              a driver from the future, whose cuStreamQuery has another signature
///     jit-ms=N                how long compiling PTX takes; then it is kept in CUDA_CACHE_PATH [0]
///     kernel-ns=N             how long a kernel of a program other than cudactl runs [2000]
///     cc=N  sms=N  mhz=N      the compute capability, the multiprocessors and the clock [90, 132, 1980]
///     memory=BYTES            the GPU's memory, which is real RAM when it is used
///     attribute.ID=N          any attribute; 18 is "integrated", and 131 the GPU's NUMA node
///     consumer=1              NVML has no ECC, row remaps, MIG or fabric
///     instances=N             MIG is on, with N instances
///     loaded.KEY=VALUE        that setting, from when a load kernel has run in any process
///     changes=FILE            further settings, which are read anew each time
///
/// Faults of a call. With @N, cuInit has them while that GPU is visible, others while they use it.
///     fail=CALL:CODE          it returns that code; the CALL "jit" is compiling PTX
///     hang=CALL  crash=CALL   it never returns; it raises SIGSEGV
///     kill=CALL               the process gets SIGKILL in it, as from the OOM killer
///     fail-nth=N              the Nth CUDA call fails, releases aside
///     note-sites=1            notes "site N" where the Nth CUDA call has a new call stack
///     lost=1                  the GPU has fallen off the bus
///     trace=nvml              each NVML call is noted
///
/// Wrong results and times
///     corrupt=WHAT            a bit flips in a copy, copy3d, peer, kernel, memory, texel, or beside a 3D copy
///     corrupt=WHAT            in the load: arithmetic, tensor, random, flaky, multiprocessor, nan, traffic
///     corrupt.sm=N            the multiprocessor that the load's faults hit [37]
///     corrupt.after=MS        when they begin
///     ignore=WHAT             the driver ignores priority, stream-flags, view-rules or cuStreamWaitEvent
///     reachable=N             kernels reach only N multiprocessors, as under MPS
///     slow=PERCENT            arithmetic is that much slower; likewise slow-memory and slow-peer
///     jit-ms=N                how long compiling takes, unless the result is in CUDA_CACHE_PATH
///     kernel-ns=N             how long a program's own kernel runs [2000]
///     timer-step=NS           the resolution of events [32]
///     timer-percent=N         their time, as a share of the true one [100]
///
/// NVML's readings, each as nvml.NAME=N [0]. With nvml.NAME.per-second=N one also grows.
///     minor  vbios  mig-slots [7]  compute-mode  ecc [1]  performance
///     persistence [1]         without it, loaded.* settings end when the last client has left
///     used  utilization       the memory in use, in bytes, and the load
///     pid  graphics-pid       a process that holds all of `used`; process=PID:BYTES adds more
///     process-utilization     PID:PERCENT, for each process that has run a kernel
///     temperature [34]  memory-temperature [41]  milliwatts [70250]  limit-milliwatts [700000]
///     battery                 1 if the machine runs on battery
///     clock  reasons          the clock in MHz, which the load also runs at, and the bits that limit it
///     power-capped-ns  software-thermal-ns  hardware-thermal-ns  power-brake-ns
///     generation [5]  max-generation [5]  lanes [16]  max-lanes [16]  replays
///     corrected  uncorrected  lifetime-corrected  lifetime-uncorrected  sram-threshold
///     remapped  remap-pending  remap-failed  retirement-pending  recovery-action
///     nvlinks  nvlinks-down   the number of links, and how many of the last are down
///     nvlink-peer             the GPU that they lead to [switches with a fabric, else the pair's other]
///     nvlink-mesh             1 if they lead to the three other GPUs of four, in turn
///     nvlink-replays  nvlink-recoveries  nvlink-crc-errors
///     p2p                     the status of each pair that the GPU is in
///     fabric  fabric-status  fabric-health [0x1aa]  cluster
///     passthrough  vgpu  licensed [1]  confidential  confidential-ready
///     field.ID  field-error.ID    any field's value; the status that it fails with
///     sm-activity  tensor-activity  dram-activity     in tenths of a percent
///     gpm  gpm-frozen         whether there are such counters; 1 if a profiler keeps them
///     xid                     it is raised at each poll for events but the first
///     stall-poll  stall-ms    that poll takes so long
// clang-format on
namespace fake {

struct Gpu {
  int index = 0;  ///< nvidia-smi's. A MIG instance has its parent's.
  std::string name;
  std::string uuid;
  std::string pci_bus_id;
  std::uint64_t memory = 0;
  std::map<int, int> attributes;
  bool mig = false;
  std::vector<Gpu> instances;
};

class Machine {
 public:
  explicit Machine(std::string_view settings);

  std::vector<Gpu> gpus;
  int cuda_version = 13000;
  std::string driver_version = "580.178.04";

  /// Every value of a key that applies: set for all GPUs, or for this one.
  std::vector<std::string> values(std::string_view key, const Gpu* gpu = nullptr) const;
  bool is_set(std::string_view key, std::string_view value, const Gpu* gpu = nullptr) const;
  std::int64_t number(std::string_view key, std::int64_t fallback, const Gpu* gpu = nullptr) const;
  /// Hangs or crashes if the call is set to, and else returns the code it is set to fail with.
  std::optional<int> fault(const std::string& call, const Gpu* gpu) const;

 private:
  std::multimap<std::string, std::string, std::less<>> settings_;
};

/// The one that FAKE_GPUS describes.
const Machine& machine();

/// Shared by all processes of one run through the file FAKE_LEDGER, for the test to read.
struct Ledger {
  std::atomic<std::int64_t> calls;
  std::atomic<std::int64_t> live_handles;
  std::atomic<std::int64_t> nth_failed;
  std::atomic<bool> loaded;
};

Ledger& ledger();
/// Appends a line to FAKE_LEDGER.notes.
void note(const std::string& line);

}  // namespace fake
