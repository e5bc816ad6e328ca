#include <algorithm>

#include "commands/bench/contest.hpp"
#include "commands/bench/workloads.hpp"

namespace cudactl::bench {
namespace {

using namespace std::chrono_literals;

constexpr auto budget = 1200ms;
constexpr std::chrono::microseconds background_length = 10ms;
constexpr unsigned fewest_waves = 8;
/// A whole background is half a million blocks on a large GPU, more than a viewer takes kindly.
constexpr unsigned traced_waves = 20;

Background background_of(int block_us) {
  const std::chrono::microseconds block{block_us};
  return {block, std::max(fewest_waves, static_cast<unsigned>(background_length / block))};
}

/// A stream of each priority, from the least to the greatest.
std::vector<Stream> stream_per_level(const Context& context) {
  const PriorityRange range = context.priority_range();
  std::vector<Stream> streams;
  for (int priority = range.least; priority >= range.greatest; --priority) {
    streams.emplace_back(context, StreamFlags::non_blocking, priority);
  }
  return streams;
}

/// The cases for one block length.
struct Cases {
  Sampler& sampler;
  Contest& contest;
  Background background;
  std::string_view suffix;

  Samples& figure(std::string_view name) const {
    return sampler.figure({fmt::format("priority.{}{}", name, suffix)});
  }

  void add(const Stream& stream, unsigned probes, Samples* latencies, Samples* lengths) const {
    sampler.add_case([=, &stream, cases = *this] {
      const Contest::Times times = cases.contest.run(cases.background, stream, probes);
      if (lengths != nullptr) lengths->push_back(times.background.count());
      if (latencies == nullptr) return;
      latencies->insert(latencies->end(), times.latencies.begin(), times.latencies.end());
    });
  }

  void add_levels(const std::vector<Stream>& levels, bool every_level) const {
    // At equal priority the first small kernel outlasts the background, so there is only one.
    add(levels.front(), 1, &figure("same"), nullptr);
    if (levels.size() == 1) return;
    const unsigned probes = std::min(background.waves / 4, Contest::most_probes);
    for (std::size_t i = 1; every_level && i + 1 < levels.size(); ++i) {
      add(levels[i], probes, &figure(fmt::format("level{}", levels[i].priority())), nullptr);
    }
    Samples& high = figure("high");
    add(levels.front(), 0, nullptr, &figure("background"));
    add(levels.back(), probes, &high, &figure("overtaken"));
  }
};

Finding no_overlap() {
  return warn("priority.no-overlap", "the two streams never ran side by side")
      .with_evidence("the small kernel was not even ready before the background had finished")
      .with_fix(Owner::job, "Unset CUDA_DEVICE_MAX_CONNECTIONS, and run without a profiler.");
}

}  // namespace

void measure_priority(const Workbench& bench) {
  const std::vector<Stream> levels = stream_per_level(bench.context);
  const Background usual = background_of(bench.settings.block_us);
  const Background slow = background_of(bench.settings.long_block_us());
  Contest contest{bench};

  Sampler sampler;
  sampler.add_case([&, &idle = sampler.figure({"priority.idle"})] {
    for (unsigned i = 0; i < Contest::most_probes; ++i) idle.push_back(contest.idle().count());
  });
  Cases{sampler, contest, usual, ""}.add_levels(levels, true);
  Cases{sampler, contest, slow, ".long"}.add_levels(levels, false);
  const std::vector<Result> results = bench.measure("stream priorities", sampler, budget);

  if (levels.size() == 1) {
    bench.reporter.add(skip("priority.unsupported", "this GPU has only one stream priority"));
  } else if (!find_result(results, "priority.same") || !find_result(results, "priority.high")) {
    bench.reporter.add(no_overlap());
  }
  if (!bench.settings.trace) return;
  for (const Stream* stream : {&levels.front(), &levels.back()}) {
    bench.reporter.channel().send(contest.trace({usual.block, traced_waves}, *stream));
  }
}

}  // namespace cudactl::bench
