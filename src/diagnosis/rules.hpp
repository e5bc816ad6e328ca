#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "diagnosis/evidence.hpp"
#include "report/finding.hpp"

namespace cudactl::diagnosis {

using Findings = std::vector<Finding>;

/// One way in which CUDA goes wrong. Both functions are pure, and either may be null. They leave
/// the id and the exit status of what they return to this row.
struct Rule {
  std::string_view id;
  ExitStatus exit;  ///< `ok` for one that only ever warns.
  std::string_view cause;
  std::string_view sign;
  /// Given a failed attempt: the finding, if this is why.
  std::optional<Finding> (*explain)(const Evidence&);
  /// What is wrong whether or not the attempt failed.
  Findings (*notice)(const Evidence&);
};

/// In the order in which they are tried: a cause stands before its consequences.
std::span<const Rule> rules();

/// Why the attempt failed. Where no rule fits, `cuda.error` says so.
Finding root_cause(const Evidence& evidence);
/// What is wrong besides: failures first, and nothing that `known` already has.
Findings notice_all(const Evidence& evidence, std::span<const Finding> known = {});

/// Of a failed finding with that id.
ExitStatus exit_status_of(std::string_view id);

}  // namespace cudactl::diagnosis
