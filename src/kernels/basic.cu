#include "kernels/device.cuh"
#include "kernels/shared.hpp"

using cudactl::kernels::BlockTime;
using cudactl::kernels::GateState;

extern "C" __global__ void nothing() {}

extern "C" __global__ void spin(unsigned long long nanoseconds, BlockTime* times) {
  const unsigned long long start = global_time();
  unsigned long long now = start;
  while (now - start < nanoseconds) now = global_time();
  if (times != nullptr && threadIdx.x == 0) times[blockIdx.x] = {start, now, multiprocessor_id()};
}

extern "C" __global__ void gate(volatile GateState* state, unsigned long long limit) {
  const unsigned long long start = global_time();
  while (state->open == 0) {
    if (global_time() - start > limit) {
      state->timed_out = 1;
      return;
    }
  }
}

extern "C" __global__ void scramble_words(unsigned* words, unsigned long long count, unsigned key) {
  for (auto i = thread_number(); i < count; i += thread_count()) {
    words[i] = cudactl::kernels::scramble(words[i], key);
  }
}
