#include "commands/bench/contest.hpp"

#include <cmath>
#include <numbers>

namespace cudactl::bench {
namespace {

using namespace std::chrono_literals;
using kernels::BlockTime;

constexpr unsigned block_threads = 7 * 32;
constexpr LaunchShape one_block{1, block_threads};
/// Lets the first pacer start before the background, which at equal priority would shut it out.
constexpr auto head_start = 30us;

unsigned blocks_to_fill(const Workbench& bench) {
  return bench.context.device().attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
         bench.kernels.spin_kernel().blocks_per_multiprocessor(block_threads);
}

}  // namespace

Contest::Contest(const Workbench& bench)
    : bench_{bench},
      blocks_per_wave_{blocks_to_fill(bench)},
      go_{bench.context, EventFlags::disable_timing},
      background_{Event{bench.context}, Event{bench.context}} {
  while (probes_.size() < most_probes) {
    probes_.push_back({Event{bench.context}, Event{bench.context}});
  }
}

Microseconds Contest::idle() const {
  return bench_.time_on_gpu([&] { bench_.kernels.spin(bench_.stream, 0ns, one_block); });
}

// The wait depends on where in a wave a kernel arrives. Steps of the golden ratio cover the wave
// evenly after any number of them, which steadies the median far sooner than chance would.
std::chrono::nanoseconds Contest::next_phase(std::chrono::nanoseconds block) {
  phase_ = std::fmod(phase_ + std::numbers::phi, 1.0);
  return std::chrono::duration_cast<std::chrono::nanoseconds>(phase_ * block);
}

void Contest::stage(Background background, const StreamRef& stream, unsigned probes, Logs logs) {
  const auto block = background.block;
  const unsigned waves = background.waves;
  const kernels::Basic& kernels = bench_.kernels;
  const auto queue = [&] {
    go_.record(bench_.stream);
    stream.wait(go_);
    if (probes > 0) {
      kernels.spin(stream, head_start + block * waves / 10 + next_phase(block), {}, logs.pacer);
    }

    kernels.spin(bench_.stream, head_start);
    background_.start.record(bench_.stream);
    kernels.spin(bench_.stream, block, {waves * blocks_per_wave_, block_threads}, logs.background);
    background_.end.record(bench_.stream);

    for (unsigned i = 0; i < probes; ++i) {
      if (i > 0) kernels.spin(stream, block + next_phase(block));
      probes_[i].start.record(stream);
      kernels.spin(stream, 0ns, one_block, logs.probe);
      probes_[i].end.record(stream);
    }
  };
  bench_.gated(queue, [&] {
    bench_.stream.synchronize();
    stream.synchronize();
  });
}

Contest::Times Contest::run(Background background, const StreamRef& stream, unsigned probes) {
  stage(background, stream, probes, {});
  Times times{background_.end.elapsed_since(background_.start)};
  // The GPU starts to empty once the last wave has begun.
  const Microseconds full_until = times.background - 2 * background.block;
  for (const auto& [start, end] : std::span{probes_}.first(probes)) {
    const Microseconds ready = start.elapsed_since(background_.start);
    if (ready < 0us || ready > full_until) continue;
    times.latencies.push_back(Microseconds{end.elapsed_since(start)}.count());
  }
  return times;
}

Timeline Contest::trace(Background background, const StreamRef& stream) {
  std::vector<BlockTime> blocks(std::size_t{background.waves} * blocks_per_wave_ + 2);
  const DeviceBuffer log{bench_.context, std::span{blocks}.size_bytes()};
  const auto entry = [&](std::size_t index) { return log.address() + index * sizeof(BlockTime); };
  stage(background, stream, 1, {.pacer = entry(0), .probe = entry(1), .background = entry(2)});
  copy(bench_.stream, std::as_writable_bytes(std::span{blocks}), log);
  bench_.stream.synchronize();
  return {.device = bench_.context.device().ordinal(),
          .priority = stream.priority(),
          .ready = blocks[0].end,
          .probe = blocks[1],
          .background = {blocks.begin() + 2, blocks.end()}};
}

}  // namespace cudactl::bench
