#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpucode/target.hpp"
#include "python/survey.hpp"
#include "report/finding.hpp"

/// Pure rules from a survey and some GPUs to the answer.
namespace cudactl::python {

struct TargetVerdict {
  PackageVerdict verdict = PackageVerdict::unknown;
  std::string reason;
};

struct PackageResult {
  const Package* package;
  std::vector<TargetVerdict> verdicts;  ///< One for each target.
  std::vector<Finding> obstacles;       ///< What keeps it off a GPU, or may.
  std::vector<Finding> findings;        ///< All else that is to be said of it.
  /// After a run, the real paths of the CUDA libraries that it had mapped.
  std::optional<std::vector<std::string>> mapped;

  PackageVerdict worst() const;
  /// Whether it only extends a framework, and that framework also works without it.
  bool is_helper() const;
};

struct Evaluation {
  std::vector<PackageResult> packages;
  std::vector<Unevaluated> unevaluated;
  std::vector<Finding> findings;  ///< Findings about the environment as a whole.
  /// The packages that were not evaluated, and that failed when they were imported.
  std::vector<std::string> failed_imports;
};

/// The survey must outlive the result.
Evaluation evaluate(const Survey& survey, Targets targets);

struct Conclusion {
  std::vector<Finding> findings;  ///< The root cause first.
  std::string summary;
};

/// `required` are packages that must use the GPU, by any of their names.
Conclusion conclude(const Survey& survey, const Evaluation& evaluation, Targets targets,
                    std::span<const std::string> required = {});

/// "a", "a and b", "a, b and c", or "a, b, c, d and 3 others".
std::string listed(std::vector<std::string> items);

}  // namespace cudactl::python
