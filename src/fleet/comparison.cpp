#include "fleet/comparison.hpp"

#include <algorithm>
#include <ctime>
#include <iterator>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::fleet {
namespace {

/// A GPU is slow if it is this far below the median of its model.
constexpr double speed_tolerance = 0.1;
/// A report is stale if it is this much older than the median of the fleet's.
constexpr std::int64_t stale_seconds = 86'400;

/// Of two, the higher.
template <typename T>
T median_of(std::vector<T> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<const Node*> every_node(const Nodes& nodes) {
  std::vector<const Node*> all;
  for (const Node& node : nodes.machines) all.push_back(&node);
  for (const Node& node : nodes.checks) all.push_back(&node);
  return all;
}

// Machines

/// Only a load shows a link's true width, so any other difference is more certain than that.
bool differs_for_certain(const Nodes& nodes, const MachineGroup& group, const MachineGroup& usual) {
  const auto differs = [&](std::size_t member) {
    return std::ranges::any_of(group.differences, [&](const Difference& difference) {
      const auto is_narrow = [&](std::size_t machine) {
        const auto& narrow = nodes.machines[machine].narrow_links;
        return std::ranges::find_first_of(narrow, difference.gpus) != narrow.end();
      };
      if (nodes.facts.field(difference.field) != "state.pcieLanes") return true;
      return nodes.facts.value(difference.value).number() <
                     nodes.facts.value(difference.usual).number()
                 ? is_narrow(member)
                 : std::ranges::any_of(usual.members, is_narrow);
    });
  };
  return std::ranges::any_of(group.members, differs);
}

Finding likeness_of(const Nodes& nodes, std::span<const MachineGroup> groups) {
  const std::size_t count = nodes.machines.size();
  if (count == 1) {
    return warn("diff.left-out", "{} is the only report of its kind, and was compared with nothing",
                nodes.machines.front().name);
  }
  if (groups.size() == 1) return pass("diff.same", "the {} machines are alike", count);
  if (std::ranges::none_of(groups,
                           [&](auto& it) { return differs_for_certain(nodes, it, groups[0]); })) {
    return warn("diff.idle-link", "the machines differ only in the width of idle PCIe links")
        .with_catalogue_fix({});
  }
  if (count == 2) {
    return fail("diff.differs", "the machines differ in {}",
                count_of(groups.back().differences.size(), "field"));
  }
  const std::size_t odd = count - groups.front().members.size();
  return fail("diff.differs", "{} of {} machines {} from the usual", odd, count,
              odd == 1 ? "differs" : "differ");
}

// Failures and warnings

std::vector<SharedFinding> causes_of(std::span<const Node* const> nodes) {
  std::map<std::pair<std::string, Status>, SharedFinding> by_id;
  for (const Node* node : nodes) {
    std::set<std::string> seen;
    for (const Finding& finding : node->findings) {
      const SharedFinding first{finding.id, finding.status, finding.message};
      auto& places = by_id.try_emplace({first.id, first.status}, first).first->second.nodes;
      if (seen.insert(finding.id).second) places.push_back({node->name, {}});
      if (finding.gpu.ordinal) add_once(places.back().second, *finding.gpu.ordinal);
      std::ranges::sort(places.back().second);
    }
  }
  std::vector<SharedFinding> causes;
  for (auto& [id, cause] : by_id) causes.push_back(std::move(cause));
  std::ranges::stable_sort(causes, std::greater{}, [](const SharedFinding& cause) {
    return std::pair{cause.status, cause.nodes.size()};
  });
  return causes;
}

/// The worst that the nodes' own reports say, and how many say that.
std::pair<Status, std::size_t> worst_outcome(std::span<const Node> nodes) {
  std::map<Status, std::size_t> counts;
  for (const Node& node : nodes)
    ++counts[node.findings.empty() ? Status::pass : node.findings.front().status];
  return *counts.rbegin();
}

Finding outcome_of_checks(std::span<const Node> checks) {
  const auto [status, count] = worst_outcome(checks);
  const std::string all = count_of(checks.size(), "node");
  if (status == Status::pass) return pass("diff.checks", "the check passed on {}", all);
  return FindingMaker{status}("diff.checks", "the check {}ed on {} of {}", name_of(status), count,
                              all);
}

// The number of GPUs that were checked

std::vector<OddCount> odd_counts_of(std::span<const Node> checks) {
  std::map<std::string, std::size_t> nodes_with;
  for (const Node& node : checks) {
    for (const auto& model : std::set<std::string>{node.models.begin(), node.models.end()}) {
      ++nodes_with[model];
    }
  }
  // A node with several models is held against those that share its most widespread one.
  const auto kind_of = [&](const Node& node) {
    return std::ranges::max(node.models, {}, [&](const std::string& model) {
      return std::pair{nodes_with[model], model};
    });
  };
  std::map<std::string, std::map<std::size_t, std::size_t>> nodes_by_count;
  for (const Node& node : checks) {
    if (!node.models.empty()) ++nodes_by_count[kind_of(node)][node.models.size()];
  }
  std::vector<OddCount> odd;
  for (const Node& node : checks) {
    if (node.models.empty()) continue;  // Its failure has said why.
    // Of two counts that are as common, the higher is the usual one.
    std::size_t usual = 0;
    for (std::size_t most = 0; const auto& [count, times] : nodes_by_count[kind_of(node)]) {
      if (times >= most) std::tie(usual, most) = std::pair{count, times};
    }
    if (node.models.size() != usual) odd.push_back({node.name, node.models.size(), usual});
  }
  return odd;
}

Finding finding_of(std::span<const OddCount> odd) {
  Finding finding = fail("diff.gpu-count", "{} checked another number of GPUs than is usual",
                         count_of(odd.size(), "node"));
  for (const auto& [node, gpus, usual] : odd) {
    finding.evidence.push_back(fmt::format("{}: {}, not {}", node, count_of(gpus, "GPU"), usual));
  }
  return std::move(finding).with_catalogue_fix({});
}

// Speed

/// Rates are alike if these agree. P2P pairs differ by their place in a machine.
auto likeness(const Rate& rate) {
  const Measurement& it = rate.measurement;
  return std::tuple{rate.model, it.name, it.unit, it.peer ? it.device : std::nullopt, it.peer};
}

Finding compare_speeds(std::span<const Node> checks, std::vector<SlowGpu>& slow) {
  std::map<decltype(likeness({})), std::vector<double>> values;
  for (const Node& node : checks) {
    for (const Rate& rate : node.rates) values[likeness(rate)].push_back(rate.measurement.value);
  }
  std::map<decltype(likeness({})), double> medians;
  for (auto& [like, each] : values) {
    if (each.size() > 1) medians[like] = median_of(std::move(each));
  }

  std::size_t compared_gpus = 0;
  std::size_t slow_gpus = 0;
  std::vector<std::string> not_compared;
  for (const Node& node : checks) {
    std::set<std::optional<int>> measured, compared, below;
    for (const Rate& rate : node.rates) {
      measured.insert(rate.measurement.device);
      const auto median = medians.find(likeness(rate));
      if (median == medians.end()) continue;
      compared.insert(rate.measurement.device);
      if (median->second > 0 && rate.measurement.value < (1 - speed_tolerance) * median->second) {
        below.insert(rate.measurement.device);
        slow.push_back({node.name, rate.measurement, median->second});
      }
    }
    compared_gpus += compared.size();
    slow_gpus += below.size();
    if (compared.empty() || compared != measured) not_compared.push_back(node.name);
  }
  std::ranges::stable_sort(slow, {}, [](auto& gpu) { return gpu.measurement.value / gpu.median; });

  if (compared_gpus == 0) return skip("diff.speed", "needs 'check --deep' on two GPUs of a model");
  const double percent = 100 * speed_tolerance;
  Finding finding =
      slow.empty() ? pass("diff.speed", "all {} GPUs are within {:.0f}% of their model's median",
                          compared_gpus, percent)
                   : fail("diff.speed", "{} of {} GPUs {} over {:.0f}% below the model's median",
                          slow_gpus, compared_gpus, slow_gpus == 1 ? "is" : "are", percent);
  if (not_compared.empty()) return finding;
  finding.status = std::max(finding.status, Status::warn);
  return std::move(finding).with_evidence(
      "not compared, for lack of measurements or of a like GPU: " +
      join(abridged(not_compared, 5), ", "));
}

// Age

std::vector<StaleReport> ages_of(std::span<const Node* const> nodes) {
  std::vector<StaleReport> reports;
  const std::time_t now = std::time(nullptr);
  for (const Node* node : nodes) {
    const auto made = node->origin.unix_time();
    reports.push_back({node->name, node->origin.time});
    if (made) reports.back().age = now - *made;
  }
  return reports;
}

/// A time that is far ahead would pass for fresh until then.
bool is_from_the_future(const StaleReport& report) { return report.age && report.age < -3600; }

std::vector<StaleReport> older_than_the_rest(std::span<const Node> of_one_kind) {
  std::vector<const Node*> nodes;
  for (const Node& node : of_one_kind) nodes.push_back(&node);
  // Two reports of one host are its before and after.
  if (nodes.size() == 2 && nodes[0]->origin.host == nodes[1]->origin.host) return {};
  auto reports = ages_of(nodes);
  std::vector<std::int64_t> freshness;
  for (const StaleReport& report : reports) {
    if (report.age && !is_from_the_future(report)) freshness.push_back(-*report.age);
  }
  if (freshness.empty()) return {};
  const std::int64_t oldest = stale_seconds - median_of(freshness);
  std::erase_if(reports, [&](auto& it) { return it.age <= oldest && !is_from_the_future(it); });
  return reports;
}

std::vector<StaleReport> stale_reports(const Nodes& nodes,
                                       std::optional<std::chrono::duration<double>> max_age) {
  if (!max_age) {
    auto stale = older_than_the_rest(nodes.machines);
    std::ranges::move(older_than_the_rest(nodes.checks), std::back_inserter(stale));
    return stale;
  }
  auto reports = ages_of(every_node(nodes));
  std::erase_if(reports, [&](const StaleReport& it) {
    return it.age && static_cast<double>(*it.age) <= max_age->count() && !is_from_the_future(it);
  });
  return reports;
}

Finding finding_of(std::span<const StaleReport> stale, bool has_limit) {
  Finding finding = (has_limit ? fail : warn)(
      "diff.stale", "{} {} {}", count_of(stale.size(), "report"), stale.size() == 1 ? "is" : "are",
      has_limit ? "not within --max-age" : "over a day older than the rest");
  for (const auto& [node, time, age] : stale) {
    std::string when = "has no time";
    if (age)
      when = age >= 0 ? short_duration(*age) + " old" : "dated " + time + ", by a wrong clock";
    finding.evidence.push_back(fmt::format("{}: {}", node, when));
  }
  finding.evidence = abridged(std::move(finding.evidence), 20);
  return std::move(finding).with_catalogue_fix({});
}

}  // namespace

Comparison compare(const Nodes& nodes, std::optional<std::chrono::duration<double>> max_age) {
  Comparison result{.causes = causes_of(every_node(nodes)),
                    .odd_counts = odd_counts_of(nodes.checks),
                    .stale = stale_reports(nodes, max_age)};
  if (nodes.machines.size() > 1) result.groups = group_machines(nodes.profiles);
  std::vector<Finding>& findings = result.findings;
  if (!nodes.machines.empty()) {
    if (const auto [status, count] = worst_outcome(nodes.machines); status != Status::pass) {
      findings.push_back(FindingMaker{status}(
          "diff.failing", "{} of {} {} a {}", count, count_of(nodes.machines.size(), "machine"),
          count == 1 ? "has" : "have", status == Status::fail ? "failure" : "warning"));
    }
    findings.push_back(likeness_of(nodes, result.groups));
  }
  if (!nodes.checks.empty()) {
    findings.push_back(outcome_of_checks(nodes.checks));
    if (!result.odd_counts.empty()) findings.push_back(finding_of(result.odd_counts));
    findings.push_back(compare_speeds(nodes.checks, result.slow));
  }
  if (!result.stale.empty()) findings.push_back(finding_of(result.stale, max_age.has_value()));
  findings.insert(findings.end(), nodes.left_out.begin(), nodes.left_out.end());
  return result;
}

}  // namespace cudactl::fleet
