#include <memory>

#include "commands/check/deep.hpp"
#include "support/strings.hpp"

namespace cudactl::check {
namespace {

constexpr std::size_t words_per_copy = 1 << 20;

/// Contexts have to go in the reverse of their order.
struct Contexts {
  std::vector<std::unique_ptr<Context>> all;

  Contexts() = default;
  Contexts(const Contexts&) = delete;
  Contexts& operator=(const Contexts&) = delete;
  ~Contexts() {
    while (!all.empty()) all.pop_back();
  }
};

bool arrives_intact(const Context& from, const Context& to, unsigned seed) {
  from.enable_peer_access(to);
  const Stream sending{from};
  const Stream receiving{to};
  const auto words = test_words(words_per_copy, seed);
  const DeviceBuffer source = upload(sending, words);
  const DeviceBuffer target{to, source.size()};
  copy(sending, target, source);
  sending.synchronize();
  return download(receiving, target) == words;
}

}  // namespace

Finding probe_peers(const Driver& driver, std::span<const int> ordinals, worker::Channel& channel) {
  Contexts contexts;
  for (int i = 0; i < std::min<int>(driver.device_count(), static_cast<int>(ordinals.size()));
       ++i) {
    contexts.all.push_back(std::make_unique<Context>(Device{driver, i}));
  }
  unsigned tried = 0;
  std::vector<std::string> damaged;
  for (const auto& from : contexts.all) {
    for (const auto& to : contexts.all) {
      if (from == to || !from->device().can_access_peer(to->device())) continue;
      const std::string route = fmt::format("GPU {} to GPU {}", ordinals[from->device().ordinal()],
                                            ordinals[to->device().ordinal()]);
      channel.progress("Copying from " + route);
      if (!arrives_intact(*from, *to, ++tried)) damaged.push_back(route);
    }
  }
  if (tried == 0) return skip("check.peers", "no GPU can reach another's memory");
  if (damaged.empty()) {
    return pass("check.peers", "copies arrived intact on {}", count_of(tried, "route"));
  }
  return fail("check.peers", "copies were damaged on {} of {}", damaged.size(),
              count_of(tried, "route"))
      .with_evidence(join(damaged, ", "))
      .with_exit(ExitStatus::hardware_fault)
      .with_fix(Owner::host,
                "Check the links. Over PCIe, an IOMMU or ACS setting is the usual cause.");
}

}  // namespace cudactl::check
