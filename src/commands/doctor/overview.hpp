#pragma once

#include "diagnosis/evidence.hpp"
#include "report/section.hpp"

namespace cudactl::doctor {

/// The evidence for people: a line or a few on each subject.
Table overview(const diagnosis::Evidence& evidence);
/// The evidence for programs and bug reports.
Value to_value(const diagnosis::Evidence& evidence);

}  // namespace cudactl::doctor
