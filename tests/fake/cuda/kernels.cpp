// The table of simulated kernels, and those of src/kernels/basic.cu.

#include <algorithm>
#include <map>
#include <span>

#include "fake.hpp"
#include "kernels/shared.hpp"

namespace fake {
namespace {

using namespace std::chrono_literals;
using cudactl::kernels::BlockTime;
using cudactl::kernels::GateState;

std::map<std::string, KernelBody>& kernels() {
  static std::map<std::string, KernelBody> table;
  return table;
}

Duration nothing(const Launch& /*launch*/) { return 2us; }

/// The latest kernel that had more blocks than its GPU holds.
struct Crowd {
  Time start;
  Time end;
  Duration block;
  int priority;
};

Crowd& crowd_on(const Gpu* gpu) {
  static std::map<const Gpu*, Crowd> crowds;
  return crowds[gpu];
}

/// A kernel waits for a crowd to end. With a greater priority, unless ignore=priority, it waits
/// only for the next wave, and a single warp fits in at once.
Time admission(const Launch& launch) {
  const Crowd& crowd = crowd_on(launch.gpu);
  if (launch.start < crowd.start || launch.start >= crowd.end) return launch.start;
  if (launch.priority >= crowd.priority || machine().is_set("ignore", "priority", launch.gpu)) {
    return crowd.end;
  }
  if (launch.threads <= 32) return launch.start;
  return launch.start + crowd.block - (launch.start - crowd.start) % crowd.block;
}

/// Blocks run in waves that fill the GPU.
Duration spin(const Launch& launch, unsigned long long nanoseconds, BlockTime* times) {
  const auto& attributes = launch.gpu->attributes;
  const unsigned multiprocessors = attributes.at(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  const unsigned room = attributes.at(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  const unsigned wave = multiprocessors * std::min(32U, room / launch.threads);
  const Time admitted = admission(launch);
  for (unsigned block = 0; times != nullptr && block < launch.blocks; ++block) {
    const auto start = admitted.time_since_epoch().count() + block / wave * nanoseconds;
    times[block] = {start, start + nanoseconds, block % multiprocessors};
  }
  const Time end = admitted + Duration{nanoseconds * ((launch.blocks + wave - 1) / wave)};
  if (launch.blocks > wave) {
    crowd_on(launch.gpu) = {admitted, end, Duration{nanoseconds}, launch.priority};
  }
  return end - launch.start + 1us;
}

std::optional<Duration> gate(const Launch& launch, GateState* state, unsigned long long limit) {
  const Duration waited = std::chrono::steady_clock::now() - launch.start;
  if (state->open != 0) return waited;
  if (waited < Duration{limit}) return std::nullopt;
  state->timed_out = 1;
  return waited;
}

Duration scramble_words(const Launch& launch, unsigned* words, unsigned long long count,
                        unsigned key) {
  for (unsigned& word : std::span{words, count}) word = cudactl::kernels::scramble(word, key);
  maybe_corrupt(*launch.gpu, "kernel", words, count * sizeof *words);
  return 2us + Duration{count / 400};
}

[[maybe_unused]] const bool added[]{add_kernel("nothing", nothing), add_kernel("spin", spin),
                                    add_kernel("gate", gate),
                                    add_kernel("scramble_words", scramble_words)};

}  // namespace

bool add_kernel_body(const std::string& name, KernelBody body) {
  return kernels().emplace(name, std::move(body)).second;
}

const KernelBody* find_kernel(const std::string& name) {
  const auto found = kernels().find(name);
  return found != kernels().end() ? &found->second : nullptr;
}

}  // namespace fake
