#include "kernels/device.cuh"
#include "kernels/shared.hpp"

using cudactl::kernels::scramble;

extern "C" __global__ void stamp_words(unsigned* words, unsigned long long count, unsigned key) {
  for (auto i = thread_number(); i < count; i += thread_count()) {
    words[i] = scramble(static_cast<unsigned>(i), key);
  }
}

extern "C" __global__ void count_unstamped(const unsigned* words, unsigned long long count,
                                           unsigned key, unsigned* total) {
  unsigned wrong = 0;
  for (auto i = thread_number(); i < count; i += thread_count()) {
    if (words[i] != scramble(static_cast<unsigned>(i), key)) ++wrong;
  }
  if (wrong != 0) atomicAdd(total, wrong);
}
