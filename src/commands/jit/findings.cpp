#include "commands/jit/findings.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "support/strings.hpp"

namespace cudactl::jit {
namespace {

using binary::Judgement;
using binary::Verdict;

constexpr std::size_t most_evidence = 6;

/// Worst first.
enum class Topic { incompatible, unreadable, unknown, marked, partial, no_gpu_code, jit, native };

struct TopicRow {
  std::string_view id;
  Status status;
  std::string_view of_several;  // Follows "3 of 16 files".
};

constexpr auto topics = std::to_array<TopicRow>({
    {"binary.incompatible", Status::fail, "will not run"},
    {"binary.unreadable", Status::warn, "could not be read"},
    {"binary.unknown", Status::warn, "cannot be judged"},
    {"binary.byte-order-mark", Status::warn, "will load only without the byte-order mark"},
    {"binary.partial", Status::warn, "will run, but hold some modules that will not"},
    {"binary.no-gpu-code", Status::warn, ""},
    {"binary.jit", Status::pass, "will run after a JIT compilation at first use"},
    {"binary.native", Status::pass, "will run natively"},
});

const TopicRow& row_of(Topic topic) { return topics.at(static_cast<std::size_t>(topic)); }

Topic topic_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::incompatible: return Topic::incompatible;
    case Verdict::unknown: return Topic::unknown;
    case Verdict::partial: return Topic::partial;
    case Verdict::no_gpu_code: return Topic::no_gpu_code;
    case Verdict::jit: return Topic::jit;
    case Verdict::native: break;
  }
  return Topic::native;
}

Topic topic_of(const Case& one) {
  if (!one.file->problem.empty()) return Topic::unreadable;
  const Topic topic = topic_of(one.judgement.verdict);
  return topic == Topic::jit && one.contents().byte_order_mark ? Topic::marked : topic;
}

Owner owner_of(binary::Culprit culprit) {
  if (culprit == binary::Culprit::driver) return Owner::host;
  return culprit == binary::Culprit::environment ? Owner::job : Owner::image;
}

std::string expected_error(const Judgement& judgement) {
  return fmt::format("a program would get {} ({}): {}", error_name(judgement.error),
                     static_cast<int>(judgement.error), error_message(judgement.error));
}

std::vector<std::string> gap_lines(const Judgement& judgement) {
  std::vector<std::string> lines;
  lines.reserve(judgement.gaps.size());
  for (const auto& [built_for, modules] : judgement.gaps) {
    lines.push_back(fmt::format("{} built for {}", count_of(modules, "module"), built_for));
  }
  return lines;
}

std::string file_line(const Case& one) {
  const Judgement& judgement = one.judgement;
  const bool usual = judgement.verdict == Verdict::partial && judgement.routine;
  return fmt::format("{}: {}", one.short_name(),
                     usual ? join(abridged(gap_lines(judgement), 2), "; ") : judgement.reason);
}

Finding finding_of(Topic topic, const std::vector<const Case*>& cases) {
  const Case& first = *cases.front();
  const binary::Input& input = *first.input;
  const Judgement& judgement = first.judgement;
  const TopicRow& row = row_of(topic);
  Finding finding{std::string{row.id}, row.status};

  const std::string subject = fmt::format("{} on {}", input.path, first.gpu->arch());
  if (topic == Topic::no_gpu_code) {
    finding.message = fmt::format("{}: {}", input.path, judgement.reason);
  } else if (input.is_collection()) {
    finding.message = fmt::format(
        "{}: {} of {} {}", topic == Topic::unreadable ? input.path : subject, cases.size(),
        count_of(input.files.size(), "file"),
        judgement.routine ? "will run and also hold modules for other GPUs, as tuned libraries do"
                          : row.of_several);
    if (row.status == Status::pass) return finding;
    for (const Case* one : cases) finding.evidence.push_back(file_line(*one));
  } else {
    finding.message = fmt::format("{}: {}", subject, judgement.reason);
    if (topic == Topic::partial) finding.evidence = gap_lines(judgement);
  }
  finding.evidence = abridged(std::move(finding.evidence), most_evidence);
  if (judgement.error != binary::LoadError::none && !judgement.routine) {
    finding.evidence.push_back(expected_error(judgement));
  }
  if (judgement.fix.empty()) return finding;
  return std::move(finding).with_fix(owner_of(judgement.culprit), as_sentence(judgement.fix));
}

}  // namespace

std::vector<Finding> findings_of(std::span<const Case> cases) {
  // Inputs and GPUs lie in arrays, so their addresses keep the order in which they were named.
  std::map<std::tuple<const binary::Input*, Topic, const Gpu*>, std::vector<const Case*>> groups;
  for (const Case& one : cases) {
    const Topic topic = topic_of(one);
    const bool same_for_all = topic == Topic::unreadable || topic == Topic::no_gpu_code;
    if (one.failed_in_practice || (same_for_all && one.gpu != cases.front().gpu)) continue;
    groups[{one.input, topic, one.gpu}].push_back(&one);
  }
  std::vector<Finding> findings;
  findings.reserve(groups.size());
  for (auto& [key, members] : groups) {
    std::ranges::stable_sort(members, {}, [](const Case* one) { return one->judgement.routine; });
    findings.push_back(finding_of(std::get<Topic>(key), members));
  }
  return findings;
}

Status status_of(Verdict verdict) { return row_of(topic_of(verdict)).status; }

void add_log(std::string title, std::string_view log, std::size_t most_lines, Report& report) {
  if (log.empty()) return;
  report.add(Paragraph{std::move(title), Paragraph::Style::heading});
  report.add(
      Paragraph{join(abridged(split(log, '\n'), most_lines), "\n"), Paragraph::Style::verbatim});
}

}  // namespace cudactl::jit
