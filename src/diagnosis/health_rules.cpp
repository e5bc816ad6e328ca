// The hardware's faults. A false alarm here costs someone a node, so each rule wants proof.
// NVML's present state decides, and the kernel log explains.

#include <cuda.h>

#include <algorithm>

#include "catalog/errors.hpp"
#include "catalog/shared_fixes.hpp"
#include "diagnosis/fixes.hpp"
#include "diagnosis/rules.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::diagnosis {
namespace {

using catalog::XidTrace;
using nvml::RecoveryAction;

/// A bank has eight spare rows, so this many can be the last of one.
constexpr unsigned many_remaps = 8;

/// The driver asks for the IMEX domain's recovery only if the GPU itself needs none.
bool asks_for_no_recovery(const Gpu& gpu) {
  return is_one_of(gpu.readings().recovery_action.value,
                   {RecoveryAction::none, RecoveryAction::recover_imex});
}

std::optional<Finding> evaluate_memory(const Evidence& evidence, const Gpu& gpu) {
  const nvml::GpuState& state = gpu.readings();
  const auto errors = state.ecc_uncorrected.value.value_or(0);
  const auto rows = state.remapped_rows.value.value_or(nvml::RemappedRows{});
  const bool retiring = state.page_retirement_pending.value == true;
  const bool sram = state.sram_threshold_exceeded.value == true;
  if (errors == 0 && !rows.failed && !rows.pending && !retiring && !sram) return {};
  const std::string counted =
      errors > 0 ? count_of(errors, "uncorrectable error") + " since the driver loaded" : "";
  const bool beyond_repair = rows.failed || sram;
  const bool met_now = evidence.error() == CUDA_ERROR_ECC_UNCORRECTABLE &&
                       (!evidence.cuda.device || evidence.cuda.device == gpu.id.ordinal);
  if (!beyond_repair && !rows.pending && !retiring && !met_now && asks_for_no_recovery(gpu)) {
    return evidence.with_xids(
        problem(Status::warn, "{} has had {}, which the driver contained", gpu.id.label(), counted)
            .with_fix(Owner::host,
                      "It asks for no recovery. If such errors keep coming, replace the GPU."),
        &gpu);
  }
  Finding finding = evidence.with_xids(
      problem(Status::fail, "{} has {}", gpu.id.label(),
              sram ? "exceeded its threshold of uncorrectable SRAM errors" : "faulty memory")
          .with_evidence(counted)
          .with_evidence(rows.pending ? "a row remap is pending" : "")
          .with_evidence(retiring ? "a page retirement is pending" : "")
          .with_evidence(rows.failed ? "a row remap has failed" : "")
          .with_evidence(rows.uncorrectable > 0 ? count_of(rows.uncorrectable, "row") +
                                                      " remapped for uncorrectable errors so far"
                                                : ""),
      &gpu);
  if (beyond_repair) {
    return with_fix_for(std::move(finding), evidence, catalog::cause("memory.beyond-repair"), gpu);
  }
  return with_reset(std::move(finding), gpu,
                    rows.uncorrectable >= many_remaps
                        ? "Its memory keeps needing new remaps, so plan to replace it."
                        : fix::replace_if_it_recurs);
}

bool fails(const std::optional<Finding>& cause) { return cause && cause->status == Status::fail; }

std::optional<Finding> evaluate_recovery(const Evidence& evidence, const Gpu& gpu) {
  const nvml::GpuState& state = gpu.readings();
  auto action = state.recovery_action.value.value_or(RecoveryAction::none);
  // Before driver 565 there is no action to read, but calls fail with this.
  for (const auto& refusal : {state.ecc_uncorrected.refusal, state.remapped_rows.refusal,
                              state.temperature.refusal, state.sm_clock.refusal}) {
    if (refusal == nvml::reset_required && action == RecoveryAction::none)
      action = RecoveryAction::reset;
  }
  // A stopped IMEX service is no fault of the GPU, and has a rule of its own.
  if (action == RecoveryAction::none || action == RecoveryAction::recover_imex ||
      fails(evaluate_memory(evidence, gpu))) {
    return {};
  }
  const auto asks = [&](Status status, const char* what) {
    return evidence.with_xids(problem(status, "the driver asks for {} {}", what, gpu.id.label()),
                              &gpu);
  };
  if (action == RecoveryAction::drain_p2p) {
    return asks(Status::warn, "an end to P2P traffic with")
        .with_fix(Owner::host, "Stop the jobs that use several GPUs, then check again.");
  }
  if (is_one_of(action, {RecoveryAction::reboot, RecoveryAction::system_reboot,
                         RecoveryAction::bus_reset})) {
    return asks(Status::fail, action == RecoveryAction::bus_reset ? "a reset of the PCI bus of"
                                                                  : "a reboot, because of")
        .with_fix(Owner::host, fix::drain_and_reboot);
  }
  if (action == RecoveryAction::other) {
    return asks(Status::fail, "a recovery that cudactl does not know, of")
        .with_fix(Owner::host, "Do what nvidia-smi gives as the GPU Recovery Action.",
                  {smi_command(gpu, "-q")});
  }
  return with_reset(asks(Status::fail, "a reset of"), gpu, fix::replace_if_it_recurs);
}

bool ran_a_kernel(const Evidence& evidence, const Gpu& gpu) {
  const Gpu* device = evidence.inventory.selected_on(gpu);
  return device != nullptr && std::ranges::any_of(evidence.results, [&](const Finding& result) {
           return result.status == Status::pass && result.gpu.ordinal == device->id.ordinal &&
                  (result.id == "check.kernel" || result.id == "check.jit");
         });
}

/// A serious Xid stands until something shows its cure: a reload, or a reading or test that covers
/// that very fault. Returns what does, or null.
const char* cure_of(const Logged<ClassifiedXid>& xid, const Evidence& evidence, const Gpu& gpu) {
  const nvml::GpuState& state = gpu.readings();
  if (xid.stale) return "the module has been loaded anew since";
  if (asks_for_no_recovery(gpu) && xid.sets_recovery) {
    return "the driver now asks for no recovery";
  }
  const bool nothing_pending =
      state.remapped_rows.map(&nvml::RemappedRows::pending).value == false ||
      state.page_retirement_pending.value == false;
  if (xid.leaves == XidTrace::memory_errors && state.ecc_uncorrected.value == 0U &&
      nothing_pending) {
    return "its counters are clean and no remap is pending, so it has been reset since";
  }
  const auto& links = state.nvlinks.value;
  const auto recoveries = state.nvlink_errors.map(&nvml::NvLinkErrors::recovery).value;
  if (xid.leaves == XidTrace::link_down && links && links->down.empty() && recoveries == 0U) {
    return "all its NVLinks are up, and have counted no errors";
  }
  if (xid.leaves == XidTrace::halt && ran_a_kernel(evidence, gpu)) {
    return "it has just run a kernel, with right results";
  }
  // These readings come from the firmware.
  if (is_gsp_timeout(xid) && state.temperature.value && state.sm_clock.value) {
    return "its firmware answers again";
  }
  return nullptr;
}

/// Whether a later check could see that a reset has cured it.
bool reset_shows(const ClassifiedXid& xid, const Gpu& gpu) {
  const nvml::GpuState& state = gpu.readings();
  return xid.leaves == XidTrace::halt ||
         (xid.leaves == XidTrace::memory_errors && !state.ecc_uncorrected.unsupported()) ||
         (xid.leaves == XidTrace::link_down && !state.nvlink_errors.unsupported());
}

std::optional<Finding> evaluate_xids(const Evidence& evidence, const Gpu& gpu) {
  const auto& failure = evidence.cuda.failure ? evidence.cuda.failure : evidence.nvml.failure;
  const bool hung = failure && failure->kind == Failure::Kind::hung;
  const auto is_cause = [](const XidClass& xid) { return xid.serious() && !xid.consequence; };
  const bool cause_is_logged = std::ranges::any_of(evidence.xids, is_cause);
  auto xids = evidence.xids_of(gpu);
  // A timeout of the firmware is told as the cause of the hang.
  std::erase_if(xids, [&](const auto& xid) {
    return (xid.known && !xid.serious()) || (xid.consequence && cause_is_logged) ||
           (hung && is_gsp_timeout(xid));
  });
  if (xids.empty() || fails(evaluate_memory(evidence, gpu)) ||
      fails(evaluate_recovery(evidence, gpu))) {
    return {};
  }
  std::ranges::stable_partition(xids, &XidClass::known);
  const auto live = std::ranges::find_if(
      xids, [&](const auto& each) { return cure_of(each, evidence, gpu) == nullptr; });
  const auto& xid = live != xids.end() ? *live : xids.front();
  if (!xid.known) {
    Finding unknown = problem(Status::warn, "{} logged Xid {}, which cudactl does not know",
                              gpu.id.label(), xid.number);
    unknown.xid = xid.number;
    return evidence.with_xids(std::move(unknown), &gpu)
        .with_fix(Owner::host, std::string{xid.next_step});
  }
  const char* cure = cure_of(xid, evidence, gpu);
  const bool cured = cure != nullptr;
  Finding finding =
      evidence.with_xids(problem(cured ? Status::warn : Status::fail, "{} logged Xid {}: {}",
                                 gpu.id.label(), xid.number, xid.clause()),
                         &gpu);
  finding.xid = xid.number;
  if (cured) {
    return std::move(finding).with_evidence(cure).with_fix(
        Owner::host, fix::of<fix::nothing_due, "If it recurs, see what it takes.">,
        {fmt::format("cudactl explain xid {}", xid.number)});
  }
  finding.evidence.emplace_back("nothing shows that the GPU has recovered");
  if (xid.action == XidAction::reset_gpu && !reset_shows(xid, gpu)) {
    return std::move(finding).with_fix(Owner::host,
                                       fix::of<fix::drain_and_reboot, fix::tell_vendor>);
  }

  return with_fix_for(std::move(finding), evidence, xid, gpu);
}

Findings evaluate_each(const Evidence& evidence,
                       std::optional<Finding> (*evaluate)(const Evidence&, const Gpu&)) {
  return evidence.for_each_gpu([&](const Gpu& gpu) { return evaluate(evidence, gpu); });
}

Finding met_by_a_call(const Evidence& evidence, const char* what) {
  const Gpu* known = evidence.failed_gpu();
  const Gpu gpu = known != nullptr ? *known : Gpu{};
  return with_reset(
      evidence.with_xids(problem(Status::fail, "{} met {}", gpu.id.label(), what), known), gpu,
      fix::replace_if_it_recurs);
}

Findings ecc_errors(const Evidence& evidence) { return evaluate_each(evidence, evaluate_memory); }

std::optional<Finding> ecc_error_met(const Evidence& evidence) {
  if (auto counted = evidence.blamed(ecc_errors(evidence))) return counted;
  if (evidence.error() != CUDA_ERROR_ECC_UNCORRECTABLE) return {};
  return met_by_a_call(evidence, "an uncorrectable memory error");
}

Findings pending_recoveries(const Evidence& evidence) {
  Findings found = evaluate_each(evidence, evaluate_recovery);
  for (const Gpu& gpu : evidence.inventory.nvml_gpus()) {
    if (gpu.is_reachable() || gpu.state->unreachable->status != nvml::reset_required) continue;
    found.push_back(
        with_reset(evidence.with_xids(
                       problem(Status::fail, "the driver asks for a reset of {}", gpu.id.label())
                           .with_evidence(gpu.state->unreachable->message),
                       &gpu),
                   gpu, fix::replace_if_it_recurs));
  }
  return found;
}

std::optional<Finding> recovery_needed(const Evidence& evidence) {
  if (auto asked = evidence.blamed(pending_recoveries(evidence))) return asked;
  if (evidence.error() != catalog::contained_error) return {};
  return met_by_a_call(evidence, "a hardware error, which it contained");
}

Findings serious_xids(const Evidence& evidence) {
  Findings found = evaluate_each(evidence, evaluate_xids);
  // Without NVML the log is all there is.
  for (const Gpu& gpu : evidence.inventory.gpus) {
    if (gpu.state || !evidence.nvml.failure || !evidence.concerns(gpu)) continue;
    const auto xids = evidence.xids_of(gpu);
    const bool told_as_lost = contains(xids, 79, &host::XidMessage::number) ||
                              (gpu.module && gpu.module->open_error == EIO);
    if (!gpu.cuda && told_as_lost) continue;
    if (auto finding = evaluate_xids(evidence, gpu)) {
      found.push_back(std::move(*finding).on_device(gpu.id.ordinal));
    }
  }
  return found;
}

std::optional<Finding> xid_met(const Evidence& evidence) {
  if (auto certain = evidence.blamed(serious_xids(evidence))) return certain;
  // A GPU that has just failed is not cured, even if the driver asks for no recovery.
  Findings doubtful =
      evidence.error() != CUDA_ERROR_NO_DEVICE ? serious_xids(evidence) : Findings{};
  std::erase_if(doubtful, [&](const Finding& each) {
    return !evidence.cuda.device || each.gpu.ordinal != evidence.cuda.device;
  });
  const Gpu* gpu = evidence.failed_gpu();
  if (doubtful.empty() || gpu == nullptr) return {};
  doubtful.front().status = Status::fail;
  return evidence.blamed({with_reset(doubtful.front(), *gpu, fix::replace_if_it_recurs)});
}

}  // namespace

std::span<const Rule> health_rules() {
  static constexpr Rule rows[]{
      {.id = "memory.ecc", .explain = ecc_error_met, .notice = ecc_errors},
      {.id = "gpu.recovery", .explain = recovery_needed, .notice = pending_recoveries},
      {.id = "gpu.xid", .explain = xid_met, .notice = serious_xids},
  };
  return rows;
}

}  // namespace cudactl::diagnosis
