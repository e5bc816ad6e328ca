#define DOCTEST_CONFIG_IMPLEMENT
#include <cuda_runtime_api.h>
#include <doctest/doctest.h>

#include <cstdio>

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    std::printf("skipped: no usable GPU (%s)\n", cudaGetErrorName(error));
    return skipped;
  }
  return doctest::Context{argc, argv}.run();
}
