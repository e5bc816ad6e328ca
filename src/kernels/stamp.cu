#include "kernels/check_shared.hpp"
#include "kernels/device.cuh"

using namespace cudactl::kernels;

extern "C" __global__ void write_pattern(Quad* quads, unsigned long long count, unsigned key,
                                         unsigned flip) {
  for (auto i = thread_number(); i < count; i += thread_count()) quads[i] = pattern(i, key, flip);
}

extern "C" __global__ void read_pattern(const Quad* quads, unsigned long long count, unsigned key,
                                        unsigned flip, Tally* tally) {
  unsigned long long wrong = 0;
  for (auto i = thread_number(); i < count; i += thread_count()) {
    wrong += differing_words(quads[i], pattern(i, key, flip));
  }
  if (wrong != 0) atomicAdd(&tally->wrong, wrong);
  if (threadIdx.x == 0) atomicAdd(&tally->blocks, 1ULL);
}
