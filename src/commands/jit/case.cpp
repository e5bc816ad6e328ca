#include "commands/jit/case.hpp"

namespace cudactl::jit {

std::string Case::short_name() const {
  const std::string name = file->name();
  const auto start = name.find_first_not_of("/!", input->path.size());
  return start == std::string::npos ? name : name.substr(start);
}

std::vector<Case> judge_all(std::span<const binary::Input> inputs, std::span<const Gpu> gpus) {
  std::vector<Case> cases;
  for (const auto& input : inputs) {
    for (const auto& gpu : gpus) {
      for (const auto& file : input.files) {
        cases.push_back({&input, &file, &gpu,
                         file.problem.empty()
                             ? binary::judge(file.contents, gpu.target)
                             : binary::Judgement{binary::Verdict::unknown, file.problem}});
      }
    }
  }
  return cases;
}

}  // namespace cudactl::jit
