#pragma once

#include <array>
#include <span>
#include <string_view>

#include "support/reflection.hpp"

namespace cudactl {

/// Where several apply, the highest wins.
enum class ExitStatus {
  ok = 0,
  answer_is_no = 1,
  bad_usage = 2,
  cuda_unusable = 3,
  driver_died = 4,
  hardware_fault = 5,
  internal_error = 70,
};

namespace catalog {

/// Whose fault an error usually is. Where several show together, the later is the likelier cause.
enum class Fault {
  unknown,  ///< The error alone does not say.
  application,
  driver,  ///< The driver, its installation, or how the machine or container is set up for it.
  hardware,
};

constexpr auto enum_names(Fault /*of*/) {
  return std::array{"unknown", "application", "driver", "hardware"};
}

/// One thing that cudactl can find. Every finding's id names a row, and so do the rules, Xids,
/// error codes and log patterns that recognize it. docs/findings.md is generated from the rows.
struct Cause {
  std::string_view id;
  /// A clause: "the GPU has fallen off the bus". That of a test begins with "whether", and the
  /// members below then tell of its failure.
  std::string_view meaning;
  Fault fault = Fault::unknown;
  /// The exit status when it fails. It is `ok` for a cause that never does.
  ExitStatus exit = ExitStatus::answer_is_no;
  /// Sentences that hold on any machine. Code with evidence for a narrower fix prints that instead.
  std::string_view fix;
};

/// Null if there is no such row.
const Cause* find_cause(std::string_view id);
/// Throws std::logic_error if there is no such row.
const Cause& cause(std::string_view id);

/// The rows on one subject.
struct Chapter {
  std::string_view title;
  std::span<const Cause> causes;
};

std::span<const Chapter> chapters();

}  // namespace catalog
}  // namespace cudactl
