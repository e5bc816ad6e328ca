#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/strings.hpp"
#include "support/value.hpp"

namespace cudactl::test {

#ifdef CUDACTL_SANITIZED
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// The directory of the test executable, in the build tree; the root of the sources.
std::string test_directory();
std::string source_directory();
/// The built cudactl.
std::string program();

/// Makes a Driver in this process open the fake, which is then one healthy H100.
void use_fake_driver();

/// What a run left behind.
struct Result {
  int status = 0;
  std::string out;
  std::string err;
  std::int64_t calls = 0;         ///< Those to the fake driver that fail-nth counts.
  std::int64_t live_handles = 0;  ///< In the fake driver, when all had exited.
  bool nth_failed = false;        ///< The fake's fail-nth was reached.
  std::vector<std::string> notes;

  mutable std::optional<Value> parsed;  ///< `out`, once `json` has been asked for it.

  const Value& json() const&;
  Value json() const&& { return json(); }
  /// From JSON output: the first finding with that id, or null; the ids of those with a status.
  Value finding(std::string_view id) const;
  std::vector<std::string> ids(std::string_view status) const;
};

/// A scratch directory, and a machine for the shipped binary to run on.
class Rig {
 public:
  /// The fake driver on a healthy staged host. See fake/machine.hpp for the settings.
  explicit Rig(const std::string& settings = "");
  /// No driver, and a host without any sign of a GPU.
  static Rig without_gpu() { return Rig{Kind::empty}; }
  /// This machine as it is.
  static Rig real() { return Rig{Kind::real}; }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  Rig& set(const std::string& variable, const std::string& value);
  Rig& unset(const std::string& variable);
  /// For hundreds of runs that differ only in the worker or in the rules. The search for leaks at
  /// exit is a quarter of a sanitized run; it never covers a worker, and the rules get it
  /// in-process.
  Rig& skip_leak_check();

  /// Paths are relative to the scratch directory, where runs start. "lib" is on the library path,
  /// and the staged host's /dev/nvidia0 is "root/dev/nvidia0". Missing directories are made.
  std::string path(const std::string& name) const { return directory_ + '/' + name; }
  std::string write(const std::string& name, std::string_view content) const;
  void link(const std::string& name, const std::string& target) const;
  void remove(const std::string& name) const;
  std::string read(const std::string& name) const;

  /// Runs `cudactl ARGUMENTS` through sh, so quotes and redirections work.
  Result run(const std::string& arguments) const { return shell("exec cudactl " + arguments); }
  /// Checks that the arguments get exit status 2, no report, and an error that holds `cause`.
  void check_refused(const std::string& arguments, std::string_view cause) const;
  /// Whether a script succeeds that needs another program. If not, it calls mark_missing.
  bool can(const std::string& script) const;
  /// Runs a script with cudactl on its PATH.
  Result shell(const std::string& script) const;

 private:
  enum class Kind { empty, real };
  explicit Rig(Kind kind);

  std::string directory_;
  std::map<std::string, std::string> environment_;
};

}  // namespace cudactl::test
