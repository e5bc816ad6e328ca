#pragma once

#include <span>
#include <string>
#include <vector>

#include "commands/command.hpp"
#include "commands/jit/case.hpp"
#include "commands/jit/trial.hpp"

namespace cudactl::jit {

/// One module: what the rules expected, and what the driver did.
struct Load {
  std::size_t case_index = 0;
  std::uint64_t offset = 0;
  binary::Choice predicted;
  Trial trial;
  std::string problem;  ///< Why the driver gave no answer: damage, a crash or a timeout.

  bool as_predicted() const;

  static auto members_of(auto& self) {
    return std::tie(self.case_index, self.offset, self.predicted, self.trial, self.problem);
  }
};

struct LoadOptions {
  CUjit_fallback fallback;
  bool everything;  ///< Also the modules inside libraries, wheels and folders.
};

/// Hands modules to the driver on the first GPU of each kind. If the machine is at fault, that
/// goes into the report.
std::vector<Load> load_modules(const Invocation& invocation, std::span<const Case> cases,
                               const LoadOptions& options, Report& report);

/// Lets the driver's answers overrule the predictions.
void settle_verdicts(std::span<const Load> loads, std::span<Case> cases);

/// The tables, logs and findings, and `loads` in JSON.
void add_loads(std::span<const Load> loads, std::span<const Case> cases, Report& report);

}  // namespace cudactl::jit
