#pragma once

#include <cmath>
#include <cstring>

#include "kernels/shared.hpp"

// What the kernels of check.cu and stamp.cu compute. The host knows the answers by the same code.
namespace cudactl::kernels {

/// Threads in a block, and so the number of different inputs to chaos().
constexpr unsigned lanes = 256;
constexpr unsigned chains = 8;
constexpr unsigned survey_steps = 8;
constexpr unsigned load_steps = 1024;

struct Tally {
  unsigned long long wrong;
  unsigned long long blocks;  ///< That finished, which proves that the kernel ran.
};

struct alignas(16) Quad {
  unsigned a, b, c, d;
};

/// Chains of fused multiply-adds, which IEEE 754 defines to the bit. The map x * x - 1.9 is
/// chaotic, so an error in any step grows instead of fading.
CUDACTL_BOTH inline unsigned chaos(unsigned lane, unsigned steps) {
  float x[chains];
  for (unsigned i = 0; i < chains; ++i) x[i] = static_cast<float>(lane * chains + i) / 2048;
  for (unsigned step = 0; step < steps; ++step) {
    for (float& each : x) each = fmaf(each, each, -1.9F);
  }
  unsigned digest = 0;
  for (const float each : x) {
    unsigned bits = 0;
    memcpy(&bits, &each, sizeof bits);
    digest = scramble(digest, bits);
  }
  return digest;
}

/// Depends on the position, so that a fault in addressing shows as well as one in a cell.
CUDACTL_BOTH inline Quad pattern(unsigned long long position, unsigned key, unsigned flip) {
  const unsigned word = scramble(static_cast<unsigned>(position), key);
  return {word ^ flip, word * 3 ^ flip, word * 5 ^ flip, word * 7 ^ flip};
}

CUDACTL_BOTH inline unsigned differing_words(Quad x, Quad y) {
  return (x.a != y.a ? 1 : 0) + (x.b != y.b ? 1 : 0) + (x.c != y.c ? 1 : 0) + (x.d != y.d ? 1 : 0);
}

}  // namespace cudactl::kernels
