#include <fmt/format.h>

#include "python/survey.hpp"
#include "support/parse.hpp"
#include "support/serial.hpp"
#include "support/strings.hpp"

namespace cudactl {
namespace {

using gpucode::CodeKind;

/// "cubin:90a", "ptx:90:8.7:zstd".
std::string image_word(const gpucode::KernelImage& image) {
  return fmt::format("{}:{}{}{}", name_of(image.kind), to_string(image.arch).substr(3),
                     image.kind == CodeKind::ptx ? ':' + to_string(image.isa) : "",
                     image.zstd ? ":zstd" : "");
}

std::optional<gpucode::KernelImage> image_of_word(const std::string& word) {
  const auto parts = split(word, ':');
  // Version 0.2 saved an unknown kind as "other".
  const auto kind =
      parts.front() == "other" ? CodeKind::unknown : from_name<CodeKind>(parts.front());
  if (!kind || parts.size() < 2) return std::nullopt;
  const auto arch = gpucode::Arch::from_text(parts[1]);
  if (!arch && kind != CodeKind::unknown) return std::nullopt;
  return gpucode::KernelImage{
      *kind, arch.value_or(gpucode::Arch{}),
      Version::from_text(parts.size() > 2 ? parts[2] : "").value_or(Version{}),
      parts.back() == "zstd"};
}

}  // namespace

template <>
struct serial::Form<gpucode::ModuleGroup> {
  static constexpr std::string_view example = "text such as \"46 module cubin:90 ptx:90:8.7\"";

  static Value save(const gpucode::ModuleGroup& group) {
    std::string text = fmt::format("{} {}", group.count, name_of(group.role));
    for (const gpucode::KernelImage& image : group.images) text += ' ' + image_word(image);
    return text;
  }

  static std::optional<gpucode::ModuleGroup> load(const Value& saved) {
    const auto parts = words(saved.string().value_or(""));
    if (parts.size() < 3) return std::nullopt;
    const auto count = to_number<std::uint32_t>(parts[0]);
    const auto role = from_name<gpucode::Role>(parts[1]);
    if (!count || !role) return std::nullopt;
    gpucode::ModuleGroup group{.count = *count, .role = *role};
    for (const std::string& word : std::span{parts}.subspan(2)) {
      const auto image = image_of_word(word);
      if (!image) return std::nullopt;
      group.images.push_back(*image);
    }
    return group;
  }
};

namespace {

/// Version 0.2 saved findings as "problems", each with its "effect" on the package's verdict.
Finding load_problem(const Value& saved) {
  Finding finding;
  serial::load(saved, finding, "python.problems");
  finding.status = saved["effect"].text() == "broken" ? Status::fail : Status::warn;
  if (!finding.fix.empty())
    finding.owner = saved["ofVariables"].flag() == true ? Owner::job : Owner::image;
  return finding;
}

void load_problems(const Value& saved, python::Package& package) {
  for (const Value& problem : saved["problems"].items()) {
    auto effect = python::PackageVerdict::native;
    if (problem["effect"].text() != "none")
      serial::load(problem["effect"], effect, "python.problems.effect");
    std::optional<Finding> finding = load_problem(problem);
    if (effect < package.verdict) {
      package.verdict = effect;
      std::swap(finding, package.obstacle);
    }
    if (finding) package.warnings.push_back(std::move(*finding));
  }
}

}  // namespace

Value python::save_survey(const Survey& survey) { return serial::save(survey); }

python::Survey python::load_survey(const Value& saved) {
  Survey survey;
  serial::load(saved, survey, "python");
  for (const Value& problem : saved["problems"].items())
    survey.findings.push_back(load_problem(problem));
  for (const Value& name : saved["opaque"].items())
    survey.unevaluated.push_back({.name = name.text(), .reason = "may open CUDA at run time"});
  for (std::size_t i = 0; i < survey.packages.size(); ++i)
    load_problems(saved["packages"].items()[i], survey.packages[i]);
  return survey;
}

}  // namespace cudactl
