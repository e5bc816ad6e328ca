#include "report/saved.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>

#include "report/report.hpp"
#include "support/file_descriptor.hpp"
#include "support/json.hpp"
#include "support/strings.hpp"
#include "support/unicode.hpp"
#include "support/usage_error.hpp"

namespace cudactl {
namespace {

constexpr std::size_t max_bytes = 64 << 20;
constexpr int pipe_patience_seconds = 60;

std::string read_bytes(const std::string& path) {
  // Without O_NONBLOCK, opening a FIFO that nobody writes to would never return.
  const FileDescriptor file{path == "-" ? ::dup(STDIN_FILENO)
                                        : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) throw UsageError{"{}", error_text()};
  const auto check_size = [](std::size_t size) {
    if (size > max_bytes) throw UsageError{"larger than the limit of {} MiB", max_bytes >> 20};
  };
  check_size(status.st_size);

  std::string bytes;
  bytes.reserve(status.st_size);
  std::array<char, 1 << 16> buffer;
  for (pollfd input{file.get(), POLLIN};;) {
    if (::poll(&input, 1, pipe_patience_seconds * 1000) == 0) {
      throw UsageError{"nothing arrived for {} s", pipe_patience_seconds};
    }
    const ssize_t length = ::read(file.get(), buffer.data(), buffer.size());
    if (length == 0) return bytes;
    if (length < 0 && errno != EINTR && errno != EAGAIN) throw UsageError{"{}", error_text()};
    if (length > 0) bytes.append(buffer.data(), length);
    check_size(bytes.size());
  }
}

Value parse_report(const std::string& text, std::string_view command) {
  if (trim(text).empty()) throw UsageError{"the file is empty"};
  const std::string advice = fmt::format("save one with 'cudactl {} --json'", command);
  if (trim(text).find_first_of("{[") != 0) throw UsageError{"not JSON; {}", advice};
  Value report = parse_json(text);
  const auto version = report["schemaVersion"].integer();
  const auto saved_by = report["command"].string();
  if (saved_by && !version && report.has("schemaVersion")) {
    throw UsageError{"schemaVersion should be a whole number, not {:.40}",
                     to_json(report["schemaVersion"], -1)};
  }
  if (!version || *version < 1 || !saved_by) {
    throw UsageError{"not a cudactl report, which has schemaVersion and command; {}", advice};
  }
  if (*version > schema_version) {
    throw UsageError{"has schemaVersion {}, and this cudactl reads up to {}; use a newer cudactl",
                     *version, schema_version};
  }
  if (*saved_by != command) {
    throw UsageError{"a report of 'cudactl {:.40}'; {}", *saved_by, advice};
  }
  return report;
}

}  // namespace

Value read_saved_report(const std::string& path, std::string_view command) {
  try {
    return parse_report(decode_text(read_bytes(path)), command);
  } catch (const UsageError& error) {
    throw UsageError{"{}: {}", path == "-" ? "standard input" : path, error.what()};
  }
}

}  // namespace cudactl
