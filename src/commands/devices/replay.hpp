#pragma once

#include <string>

#include "report/report.hpp"

namespace cudactl::devices {

/// The inventory of a saved report or a recording, with its keys back in their usual order and
/// unknown ones after them. The findings that were saved with it go into the report.
Value replay(const std::string& source, Report& report);

}  // namespace cudactl::devices
