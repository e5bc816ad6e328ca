#include "probes/smoke/check.hpp"

#include <algorithm>
#include <iterator>

#include "catalog/shared_fixes.hpp"
#include "diagnosis/assurance.hpp"
#include "diagnosis/fixes.hpp"
#include "probes/smoke/probes.hpp"
#include "runner/survey.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::smoke {
namespace {

struct Step {
  const char* id;
  Finding (*probe)(const ProbeContext&);
};

constexpr Step steps[]{
    {"check.context", nullptr},
    {"check.copy", probe_copies},
    {"check.kernel", probe_kernel},
    {"check.streams", probe_ordering},
    {"check.jit", [](const ProbeContext& gpu) { return probe_jit(gpu.context); }},
};

void run_steps(const Context& context, const Reporter& reporter) {
  Gpu gpu = read_cuda_gpu(context.device());
  gpu.id.ordinal = reporter.device();
  gpu.cuda->free_memory = available_memory(context);
  reporter.channel().send(gpu);
  reporter.add(pass("check.context", "made on {}", gpu.name));
  const ProbeContext shared{context};
  for (const Step& step : std::span{steps}.subspan(1)) {
    const Finding finding = step.probe(shared);
    reporter.add(finding);
    if (finding.status == Status::fail) return;
  }
}

const Finding* result_of(const Snapshot& snapshot, const Gpu& gpu, const Step& step) {
  const auto found = std::ranges::find_if(snapshot.results, [&](const Finding& each) {
    return each.id == step.id && each.gpu.ordinal == gpu.id.ordinal;
  });
  return found != snapshot.results.end() ? &*found : nullptr;
}

bool cuda_started_for(const Snapshot& snapshot, const Gpu& gpu) {
  const auto alone = std::ranges::find(snapshot.alone, gpu.id.ordinal, &diagnosis::Attempt::device);
  return alone == snapshot.alone.end() || alone->started;
}

/// These make a program slower or harder to aim, not the machine unfit. `doctor` tells of them.
bool is_advice(const Finding& finding) {
  return finding.status == Status::warn &&
         (finding.id == "jit.cache" || finding.id == "driver.stub" ||
          finding.id == "env.device-order");
}

bool any_failed(std::span<const Finding> findings) {
  return contains(findings, Status::fail, &Finding::status);
}

/// The failure for a test that neither passed nor met an error.
Finding incomplete(std::size_t proven, std::size_t selected) {
  return fail("check.incomplete", "only {} of {} finished the test, and no error says why", proven,
              count_of(selected, "GPU"));
}

}  // namespace

GpuWork full_test() { return {run_steps, quick_environment()}; }

GpuWork start_test() {
  return {
      [](const Context& context, const Reporter& reporter) { reporter.add(probe_jit(context)); },
      quick_environment()};
}

std::vector<Finding> evaluate(const Snapshot& snapshot) {
  std::vector<Finding> problems = diagnosis::diagnose(snapshot);
  std::erase_if(problems, is_advice);
  std::vector<Finding> findings;
  for (const Gpu& gpu : snapshot.selected_gpus()) {
    if (!cuda_started_for(snapshot, gpu)) continue;
    for (const Step& step : steps) {
      const Finding* result = result_of(snapshot, gpu, step);
      if (result == nullptr) {
        findings.push_back(diagnosis::not_completed(step.id).on_device(gpu.id.ordinal));
      } else {
        (result->status == Status::fail ? problems : findings)
            .push_back(diagnosis::fitted_to(snapshot.platform, *result));
      }
    }
    if (result_of(snapshot, gpu, steps[0]) == nullptr) continue;
    if (auto health = diagnosis::confirm_health(snapshot, gpu, problems))
      findings.push_back(*health);
  }
  findings.insert(findings.end(), problems.begin(), problems.end());
  if (auto untried = diagnosis::left_out_by_mig(snapshot)) findings.push_back(*untried);
  if (!snapshot.alone.empty() && snapshot.together) {
    findings.push_back(
        warn("check.numbering", "CUDA could not list the GPUs, so their numbers are a guess"));
  }
  const std::size_t proven = proven_gpus(snapshot).size();
  const std::size_t selected = snapshot.selected_gpus().size();
  if (!any_failed(findings) && (proven == 0 || proven < selected)) {
    findings.push_back(incomplete(proven, selected));
  }
  return findings;
}

std::vector<Finding> evaluate_passively(const Snapshot& snapshot) {
  std::vector<Finding> problems = diagnosis::diagnose(snapshot);
  std::erase_if(problems, is_advice);
  std::vector<Finding> findings;
  const auto gpus = snapshot.selected_gpus();
  for (const Gpu& gpu : gpus) {
    if (auto health = diagnosis::confirm_health(snapshot, gpu, problems))
      findings.push_back(*health);
  }
  std::ranges::move(diagnosis::prohibited_gpus(snapshot), std::back_inserter(problems));
  findings.push_back(skip("check.kernel", "no kernel was run, because of --passive"));
  findings.insert(findings.end(), problems.begin(), problems.end());
  if (gpus.empty() && !any_failed(findings)) {
    findings.push_back(
        fail("check.incomplete", "NVML shows this process no GPU, so none was examined")
            .with_fix(Owner::job, fix::find_cause, {"cudactl doctor"}));
  }
  return findings;
}

std::vector<Finding> evaluate_start(const Snapshot& snapshot) {
  std::vector<Finding> findings = diagnosis::diagnose(snapshot);
  for (const Finding& result : snapshot.results) {
    if (result.status != Status::pass)
      findings.push_back(diagnosis::fitted_to(snapshot.platform, result));
  }
  std::ranges::stable_sort(findings, std::greater{}, &Finding::status);
  if (any_failed(findings)) return findings;

  const auto selected = snapshot.selected_gpus();
  const auto proven = static_cast<std::size_t>(std::ranges::count_if(selected, [&](const Gpu& gpu) {
    return result_of(snapshot, gpu, std::span{steps}.back()) != nullptr;
  }));
  findings.push_back(
      proven > 0 && proven == selected.size()
          ? pass("cuda.works", "started CUDA and made a context on {}", count_of(proven, "GPU"))
          : incomplete(proven, selected.size()));
  return findings;
}

std::optional<Finding> untested_deeply(std::span<const Gpu> gpus,
                                       std::span<const Finding> findings) {
  const auto untested = std::ranges::count_if(gpus, [&](const Gpu& gpu) {
    bool tested_memory = false;
    bool ran_load = false;
    for (const Finding& finding : findings) {
      if (finding.gpu.ordinal != gpu.id.ordinal || finding.status == Status::skip) continue;
      if (finding.status == Status::fail) return false;
      tested_memory |= finding.id == "check.memory";
      ran_load |= finding.id == "check.load";
    }
    return !tested_memory || !ran_load;
  });
  if (untested == 0) return std::nullopt;
  return fail("check.deep", "the deep tests did not all run on {}",
              gpus.size() == 1 ? "this GPU" : fmt::format("{} of {} GPUs", untested, gpus.size()))
      .with_catalogue_fix(Owner::job, {"cudactl top --once"});
}

std::vector<Gpu> proven_gpus(const Snapshot& snapshot) {
  auto gpus = snapshot.selected_gpus();
  std::erase_if(gpus, [&](const Gpu& gpu) {
    return std::ranges::any_of(steps, [&](const Step& step) {
      const Finding* result = result_of(snapshot, gpu, step);
      return result == nullptr || result->status == Status::fail;
    });
  });
  return gpus;
}

}  // namespace cudactl::smoke
