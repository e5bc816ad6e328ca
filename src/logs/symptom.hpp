#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/cause.hpp"
#include "catalog/errors.hpp"
#include "host/kernel_log.hpp"

namespace cudactl::logs {

using catalog::Fault;

/// What else can bring an error about. The earlier it stands here, the more it tells.
enum class Follows {
  never,
  gpu_fault,   ///< A GPU that fails under a correct program can look like this.
  own_error,   ///< It says that a process failed, and an earlier error of that process says why.
  any_error,   ///< It is a cause only where nothing else is, as a timeout.
  peer_exit,   ///< It says only that another process has gone.
  everything,  ///< It says only that the job has ended, as an exit status does.
};

/// What one record of a log says.
struct Symptom {
  std::string name;  ///< Such as "Xid 79", "CUDA error 700", "NCCL timeout" or "KeyError".
  /// A constant text of the catalogue. Names come from the log and are endless; kinds are few.
  std::string_view kind;
  const catalog::Cause* cause = nullptr;
  std::string meaning;  ///< The cause's, or a narrower clause.
  std::string next_step;
  Fault fault = Fault::unknown;
  ExitStatus exit = ExitStatus::answer_is_no;  ///< It is `ok` if work can go on.
  Follows follows = Follows::never;
  const catalog::CudaError* cuda_error = nullptr;
  std::optional<int> xid;  ///< The number of an Xid or an SXid.
  int signal = 0;          ///< The signal that ended the process, if one did.

  bool from_kernel = false;
  bool nvswitch = false;  ///< The device is a switch, and no GPU.
  bool nvlink = false;    ///< The fault may be at the other end of a link.
  bool network = false;   ///< It is an adapter's event, which matters if a job then waits in vain.
  bool sticky = false;    ///< It breaks a process, so that its later calls fail too.
  bool lasting = false;   ///< It counts even as a warning, and though the program goes on.
  bool generic = false;   ///< Any program may end so, whether or not it uses a GPU.
  bool waits = false;     ///< The process was waiting for another.
  bool gpu_memory = false;  ///< The GPU's memory ran out.
  bool any_module = false;  ///< It may be about another kernel module.
  bool partial = false;     ///< It stops nothing if the module goes on to load.
  double waited_seconds = 0;

  std::string pci_bus_id;
  std::string process;  ///< Such as "python (pid 4321)".

  bool is(std::string_view cause_id) const { return cause != nullptr && cause->id == cause_id; }
  bool fails() const { return exit != ExitStatus::ok; }
};

/// Where a message stands. "No such file or directory" tells something only in a fatal error.
enum class Context { kernel, output, fatal_error };

/// Takes a line's message, or a kernel record of several lines.
std::optional<Symptom> find_symptom(std::string_view message, Context context = Context::output);
/// Outside a fatal error, every message in which that finds something holds one of these.
std::vector<std::string_view> symptom_phrases();

struct JobError;

/// A symptom with all that the catalogue says of the cause.
Symptom symptom_of(std::string_view cause_id, std::string_view name, Follows follows);
Symptom symptom_of(const JobError& error);
Symptom symptom_of(const host::XidMessage& xid);
Symptom symptom_of(const catalog::CudaError& error);

/// The message on one line, and cut to a length that suits a report.
std::string quote_of(std::string_view message, std::size_t most_characters = 300);

/// Advice and warnings name errors that have not happened.
std::string_view without_advice(std::string_view message);

}  // namespace cudactl::logs
