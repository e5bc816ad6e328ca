#include <algorithm>
#include <cmath>

#include "report/render.hpp"
#include "support/strings.hpp"
#include "support/unicode.hpp"

namespace cudactl {
namespace {

std::string series(const Metric& metric) {
  std::vector<std::string> labels;
  for (const auto& [name, value] : metric.labels) {
    const std::string escaped =
        replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\"");
    labels.push_back(fmt::format("{}=\"{}\"", name, escaped));
  }
  return fmt::format("cudactl_{}{{{}}}", metric.name, join(labels, ","));
}

/// Labelled with the command, so that the files of several commands can be served together.
std::vector<Metric> outcome_metrics(const Report& report) {
  std::vector<Metric> metrics{{"exit_status",
                               "Exit status of the command; 0 is fine.",
                               {{"command", report.command}},
                               static_cast<double>(report.exit_status())}};
  for (const Finding& finding : report.findings) {
    metrics.push_back({"finding",
                       "Always 1; the labels tell what was found.",
                       {{"command", report.command},
                        {"id", finding.id},
                        {"status", std::string{name_of(finding.status)}},
                        {"device", finding.device ? std::to_string(*finding.device) : ""}},
                       1});
  }
  return metrics;
}

}  // namespace

std::string render_prometheus(const Report& report, const Terminal& /*terminal*/) {
  std::vector<Metric> metrics = outcome_metrics(report);
  metrics.insert(metrics.end(), report.metrics.begin(), report.metrics.end());
  // A collector rejects a file whose families are split up, or that repeats a series.
  std::ranges::stable_sort(metrics, {}, &Metric::name);
  std::string text;
  std::string family;
  std::vector<std::string> seen;
  for (const Metric& metric : metrics) {
    if (!std::isfinite(metric.value)) continue;
    if (std::exchange(family, metric.name) != metric.name) {
      text +=
          fmt::format("# HELP cudactl_{0} {1}\n# TYPE cudactl_{0} gauge\n", family, metric.help);
      seen.clear();
    }
    const std::string name = series(metric);
    if (std::ranges::count(seen, name) > 0) continue;
    seen.push_back(name);
    text += fmt::format("{} {}\n", name, metric.value);
  }
  return text;
}

}  // namespace cudactl
