#include "report/finding.hpp"

#include <array>

namespace cudactl {

std::string_view name_of(Status status) {
  return std::array{"pass", "skip", "warn", "fail"}.at(static_cast<std::size_t>(status));
}

std::string_view name_of(Owner owner) {
  return std::array{"job", "image", "host"}.at(static_cast<std::size_t>(owner));
}

Finding Finding::on_device(std::optional<int> ordinal) && {
  device = ordinal;
  return std::move(*this);
}

Finding Finding::with_evidence(std::string line) && {
  if (!line.empty()) evidence.push_back(std::move(line));
  return std::move(*this);
}

Finding Finding::with_fix(std::optional<Owner> whose, std::string sentence,
                          std::vector<std::string> shell_lines) && {
  owner = whose;
  fix = std::move(sentence);
  commands = std::move(shell_lines);
  return std::move(*this);
}

Finding Finding::with_exit(ExitStatus status_on_failure) && {
  exit = status_on_failure;
  return std::move(*this);
}

}  // namespace cudactl
