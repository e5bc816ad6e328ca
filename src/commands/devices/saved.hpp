#pragma once

#include <string>
#include <vector>

#include "support/value.hpp"

namespace cudactl {

/// The names of the built-in recordings.
std::vector<std::string> recording_names();

/// A saved `devices --json`, or a built-in recording, with the type of every known key checked.
/// Throws UsageError, naming the file and the cause.
Value read_saved_devices(const std::string& source);

}  // namespace cudactl
