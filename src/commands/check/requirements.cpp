#include "commands/check/requirements.hpp"

#include "support/parse.hpp"
#include "support/strings.hpp"

namespace cudactl::check {
namespace {

std::uint64_t parse_count(std::string_view text) { return parse_integer(text, 1, 4096); }

/// "8.6", "8", "86" or "sm_86".
Version parse_capability(std::string_view text) {
  const std::string digits = replace_all(replace_all(lower(trim(text)), "sm_", ""), "compute_", "");
  const auto version = Version::from_text(digits);
  if (!version || version->patch != 0 || version->minor > 9) {
    throw UsageError{"'{}' is not a compute capability such as 8.6 or sm_86", text};
  }
  if (contains(digits, ".") || version->major < 20) return *version;
  return {version->major / 10, version->major % 10};
}

Finding verdict(std::string_view name, bool met, const std::string& wanted,
                const std::string& found) {
  return (met ? pass : fail)(fmt::format("requirement.{}", name), "wanted {}, found {}", wanted,
                             found);
}

Finding at_least(std::string_view name, std::uint64_t wanted, std::uint64_t found) {
  // Both units, because 80 GB is less than 80 GiB and the label on a card is neither.
  const auto both = [](std::uint64_t bytes) {
    return fmt::format("{} ({:.1f} GB)", human_bytes(bytes), static_cast<double>(bytes) / 1e9);
  };
  return verdict(name, found >= wanted, both(wanted) + " or more", both(found));
}

Finding at_least(std::string_view name, std::string_view noun, Version wanted,
                 std::optional<Version> found) {
  return verdict(name, found >= wanted, fmt::format("{} {} or newer", noun, to_string(wanted)),
                 found ? to_string(*found) : "no way to tell the version");
}

}  // namespace

Requirements parse_requirements(const Arguments& arguments) {
  return {arguments.parsed("--gpus", parse_count),
          arguments.parsed("--min-gpus", parse_count),
          arguments.parsed("--min-cc", parse_capability),
          arguments.parsed("--min-memory", parse_size),
          arguments.parsed("--min-free-memory", parse_size),
          arguments.parsed("--min-driver", parse_driver_version),
          arguments.parsed("--min-cuda", parse_cuda_version)};
}

std::vector<Finding> judge(const Requirements& wanted, const MachineFacts& found) {
  std::vector<Finding> findings;
  const std::size_t count = found.selected_gpus;
  if (wanted.gpus) {
    findings.push_back(verdict("gpus", count == *wanted.gpus,
                               "exactly " + count_of(*wanted.gpus, "GPU"), std::to_string(count)));
  }
  if (wanted.min_gpus) {
    findings.push_back(verdict("min-gpus", count >= *wanted.min_gpus,
                               count_of(*wanted.min_gpus, "GPU") + " or more",
                               std::to_string(count)));
  }
  if (wanted.min_driver) {
    findings.push_back(at_least("min-driver", "driver", *wanted.min_driver,
                                Version::from_text(found.driver.value_or(""))));
  }
  if (wanted.min_cuda) {
    findings.push_back(at_least("min-cuda", "CUDA", *wanted.min_cuda, found.cuda));
  }
  for (const GpuFacts& gpu : found.gpus) {
    const auto add = [&](Finding finding) {
      findings.push_back(std::move(finding).on_device(gpu.ordinal));
    };
    if (wanted.min_capability) {
      add(at_least("min-cc", "capability", *wanted.min_capability,
                   Version{gpu.capability.major, gpu.capability.minor}));
    }
    if (wanted.min_memory) add(at_least("min-memory", *wanted.min_memory, gpu.memory));
    if (wanted.min_free_memory) {
      add(at_least("min-free-memory", *wanted.min_free_memory, gpu.free_memory));
    }
  }
  return findings;
}

}  // namespace cudactl::check
