#pragma once

#include <span>
#include <string>
#include <vector>

#include "commands/command.hpp"
#include "commands/jit/case.hpp"

namespace cudactl::jit {

/// Source has no signature, so it is the one format known by name: *.cu that is nothing else.
bool is_source_file(const std::string& path);

/// An input whose images compile_sources() fills in.
binary::Input source_input(const std::string& path);

/// Compiles each source file for each GPU, judges the result, and reports the compiler's log.
void compile_sources(const Invocation& invocation, std::span<binary::Input> inputs,
                     std::span<Case> cases, Report& report);

}  // namespace cudactl::jit
