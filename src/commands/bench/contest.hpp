#pragma once

#include <chrono>
#include <vector>

#include "commands/bench/trace.hpp"
#include "commands/bench/workbench.hpp"

namespace cudactl::bench {

/// A kernel that keeps the whole GPU busy: waves of blocks, each of which fills it.
struct Background {
  std::chrono::microseconds block;
  unsigned waves;
};

/// Small kernels against a background, staged and timed on the GPU alone.
///
/// A one-warp kernel on the small kernels' stream paces them. Blocks have seven warps, which
/// divides no multiprocessor's capacity: the pacer runs in the room left over without displacing
/// anything, while a small kernel is one whole block and has to wait for a place.
class Contest {
 public:
  struct Times {
    Microseconds background;
    /// From ready to done, for each small kernel that was ready while the GPU was still full.
    Samples latencies;
  };

  static constexpr unsigned most_probes = 32;

  explicit Contest(const Workbench& bench);

  /// The latency of a small kernel with the GPU to itself.
  Microseconds idle() const;
  /// Sends `probes` small kernels on `stream`, the first a tenth of the way into the background.
  Times run(Background background, const StreamRef& stream, unsigned probes);
  /// The same with one small kernel, and every block's own record of when and where it ran.
  Timeline trace(Background background, const StreamRef& stream);

 private:
  struct Span {
    Event start;
    Event end;
  };
  /// Where each kernel writes its BlockTimes; 0 for nowhere.
  struct Logs {
    CUdeviceptr pacer;
    CUdeviceptr probe;
    CUdeviceptr background;
  };

  void stage(Background background, const StreamRef& stream, unsigned probes, Logs logs);
  std::chrono::nanoseconds next_phase(std::chrono::nanoseconds block);

  const Workbench& bench_;
  unsigned blocks_per_wave_;
  Event go_;
  Span background_;
  std::vector<Span> probes_;
  double phase_ = 0;
};

}  // namespace cudactl::bench
