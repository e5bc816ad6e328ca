#pragma once

#include <string>
#include <string_view>

namespace cudactl {

/// A file that is replaced whole or not at all. A link is followed and kept; a device or a pipe
/// is simply written to. Both functions throw UsageError.
class OutputFile {
 public:
  /// Checks that it can be written, so that a long run does not end in that discovery.
  explicit OutputFile(std::string path);

  void replace(std::string_view content) const;

 private:
  [[noreturn]] void refuse(int error) const;

  std::string path_;
  std::string target_;
  bool special_ = false;
};

}  // namespace cudactl
