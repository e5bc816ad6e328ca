#include "logs/symptom.hpp"

#include <cuda.h>
#include <fmt/format.h>

#include <algorithm>

#include "diagnosis/driver_messages.hpp"
#include "diagnosis/xids.hpp"
#include "host/identifiers.hpp"
#include "logs/codes.hpp"
#include "logs/endings.hpp"
#include "logs/job_errors.hpp"
#include "logs/scanner.hpp"
#include "support/cursor.hpp"
#include "support/display.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::logs {
namespace {

std::string process_of(const host::XidMessage& xid) {
  if (!xid.pid) return xid.process.substr(0, 64);
  if (xid.process.empty()) return fmt::format("pid {}", *xid.pid);
  return fmt::format("{} (pid {})", xid.process.substr(0, 64), *xid.pid);
}

Symptom driver_symptom(diagnosis::DriverMessage record) {
  const std::string_view id = record.cause->id;
  Symptom symptom = symptom_of(id, id, record.consequence ? Follows::any_error : Follows::never);
  symptom.meaning = std::move(record.message);
  if (record.any_module) symptom.exit = ExitStatus::ok;
  symptom.from_kernel = true;
  symptom.any_module = record.any_module;
  symptom.partial = record.partial;
  symptom.pci_bus_id = std::move(record.pci_bus_id);
  return symptom;
}

/// Returns the last PCI address in a message. A port that reports an error names the device last.
std::string last_address(std::string_view message) {
  std::string address;
  for (std::string& word : words(message)) {
    if (word.ends_with(':')) word.pop_back();
    if (word.size() >= 12) address = host::pci_address(word).value_or(address);
  }
  return address;
}

constexpr std::string_view plugin_xid = "XidCriticalError: Xid=";
constexpr std::string_view fabric_sxid = "detected NVSwitch ";

/// Kubernetes' device plugin passes Xids on in words of its own, and Fabric Manager SXids.
std::optional<host::XidMessage> relayed_xid(std::string_view message) {
  if (const auto number = number_after(message, plugin_xid)) {
    return host::XidMessage{.number = static_cast<int>(*number)};
  }
  const auto rest = after(message, fabric_sxid);
  const auto number = rest ? number_after(*rest, "fatal error") : std::nullopt;
  if (!number) return std::nullopt;
  return host::XidMessage{.nvswitch = true,
                          .number = static_cast<int>(*number),
                          .pci_bus_id = last_address(message),
                          .text = rest->starts_with("fatal") ? "Fatal" : "Non-fatal"};
}

}  // namespace

std::string_view without_advice(std::string_view message) {
  static const PhraseFinder advice{{"if you ", "if this ", "to avoid ", "to prevent ",
                                    "in case of ", "may cause ", "may lead ", "may result ",
                                    "can cause ", "can lead ", "can result ", "might cause ",
                                    "might lead ", "could cause ", "could lead ", "risk of ",
                                    "potential root cause", "possible cause", "possible reason"}};
  const auto match = advice.find(message);
  return match ? message.substr(0, match->at) : message;
}

Symptom symptom_of(std::string_view cause_id, std::string_view name, Follows follows) {
  const catalog::Cause& cause = catalog::cause(cause_id);
  return {.name = std::string{name},
          .kind = cause.id,
          .cause = &cause,
          .meaning = std::string{cause.meaning},
          .next_step = std::string{cause.fix},
          .fault = cause.fault,
          .exit = cause.exit,
          .follows = follows};
}

Symptom symptom_of(const JobError& error) {
  Symptom symptom = symptom_of(error.cause_id, error.name, error.follows);
  symptom.kind = error.name;
  symptom.exit = error.exit.value_or(symptom.exit);
  symptom.from_kernel = error.from_kernel;
  symptom.network = error.network;
  symptom.lasting = error.lasting || symptom.exit > ExitStatus::answer_is_no;
  symptom.generic = error.generic;
  symptom.waits = error.waits;
  symptom.gpu_memory = symptom.is("job.gpu-memory") || symptom.is("job.kv-cache");
  return symptom;
}

Symptom symptom_of(const host::XidMessage& xid) {
  const diagnosis::XidClass what = diagnosis::classify(xid);
  const bool nvlink = xid.nvswitch || what.leaves == catalog::XidTrace::link_down ||
                      what.cause->id == "nvlink.recovered";
  return {.name = xid.name(),
          .kind = what.meaning,
          .cause = what.cause,
          .meaning = what.clause(),
          .next_step = std::string{what.next_step},
          .fault = what.fault,
          .exit = what.cause->exit,
          .follows = what.consequence ? Follows::any_error : Follows::gpu_fault,
          .xid = xid.number,
          .from_kernel = true,
          .nvswitch = xid.nvswitch,
          .nvlink = nvlink && !what.caused_by,
          .pci_bus_id = xid.pci_bus_id,
          .process = process_of(xid)};
}

Symptom symptom_of(const catalog::CudaError& error) {
  const catalog::Cause& cause = error.cause();
  Symptom symptom{.name = fmt::format("CUDA error {}", error.number),
                  .kind = error.name(),
                  .cause = &cause,
                  .meaning = std::string{error.meaning},
                  .next_step = std::string{error.fix()},
                  .fault = cause.fault,
                  .exit = cause.exit,
                  .cuda_error = &error,
                  .nvlink = error.number == CUDA_ERROR_NVLINK_UNCORRECTABLE ||
                            error.number == catalog::contained_error,
                  .sticky = error.sticky,
                  .gpu_memory = error.number == CUDA_ERROR_OUT_OF_MEMORY};
  symptom.lasting = error.sticky || symptom.exit > ExitStatus::answer_is_no ||
                    error.number == CUDA_ERROR_NO_BINARY_FOR_GPU;
  if ((error.sticky && error.number != CUDA_ERROR_ASSERT) || cause.fault != Fault::application ||
      error.number == CUDA_ERROR_INVALID_DEVICE) {
    symptom.follows = Follows::gpu_fault;
  }
  if (error.number == catalog::contained_error ||
      is_one_of(error.number, {CUDA_ERROR_DEINITIALIZED, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED})) {
    symptom.follows = Follows::any_error;
  }
  return symptom;
}

std::optional<Symptom> find_symptom(std::string_view message, Context context) {
  if (const auto xid = host::parse_xid(message)) return symptom_of(*xid);
  if (const auto xid = relayed_xid(message)) return symptom_of(*xid);
  static const PhraseFinder driver_phrases{diagnosis::driver_phrases()};
  const bool several_lines =
      message.find('\n') != message.npos || message.find("NVRM:", 1) != message.npos;
  if (several_lines || driver_phrases.find(message)) {
    if (auto record = diagnosis::recognize(message)) return driver_symptom(std::move(*record));
  }
  if (auto crash = kernel_crash_report(message)) return crash;

  // A wording that names one cause comes first. Then come the parts of the message, the CUDA error
  // first, because a library's error may quote the one behind it.
  message = without_advice(message);
  const JobError* const known = find_job_error(message, context == Context::fatal_error);
  std::optional<Symptom> symptom;
  if (known != nullptr) symptom = symptom_of(*known);
  if (symptom && symptom->from_kernel) symptom->pci_bus_id = last_address(message);
  if (symptom && symptom->waits) {
    const auto milliseconds = number_after(message, "Timeout(ms)");
    symptom->waited_seconds = static_cast<double>(milliseconds.value_or(1'800'000)) / 1000;
  }
  if (context == Context::kernel || message.starts_with("NVRM:")) return symptom;
  if (symptom && symptom->follows <= Follows::gpu_fault && !symptom->generic) return symptom;
  if (const auto* error = reported_cuda_error(message)) return symptom_of(*error);
  if (auto failure = reported_library_error(message)) return failure;
  if (symptom && symptom->follows < Follows::everything) return symptom;
  if (auto ending = reported_ending(message)) return ending;
  return symptom;
}

std::vector<std::string_view> symptom_phrases() {
  std::vector<std::string_view> phrases{"Xid (", "NVRM:", plugin_xid, fabric_sxid};
  for (const auto& more :
       {diagnosis::driver_phrases(), code_phrases(), ending_phrases(), job_error_phrases()}) {
    phrases.insert(phrases.end(), more.begin(), more.end());
  }
  return phrases;
}

std::string quote_of(std::string_view message, std::size_t most_characters) {
  std::string quote{first_characters(message, most_characters)};
  std::ranges::replace(quote, '\n', ' ');
  return quote.size() < message.size() ? quote + "..." : quote;
}

}  // namespace cudactl::logs
