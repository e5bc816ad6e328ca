#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "files/bad_file.hpp"
#include "files/image/tree.hpp"
#include "gpucode/extract.hpp"
#include "gpucode/occupancy.hpp"
#include "gpucode/scan.hpp"
#include "gpucode/verdict.hpp"

// Puts any bytes through every reader and rule, for the property tests and the fuzzer.
namespace cudactl::gpucode::testing {

inline void exercise_file(const gpucode::File& file) {
  const gpucode::Contents& contents = file.contents;
  std::uint64_t grouped = 0;
  for (const auto& group : contents.groups) grouped += group.count;
  if (grouped != contents.places.size()) throw std::logic_error{"a module is in no group"};
  for (const TargetMachine& target :
       {TargetMachine{{9, 0}}, TargetMachine{.capability = {8, 7},
                                             .cuda = Version{12, 2},
                                             .prefer_ptx = true,
                                             .jit{.force{"CUDA_FORCE_PTX_JIT"}}}}) {
    if (gpucode::evaluate(contents, target).reason.empty())
      throw std::logic_error{"a verdict has no reason"};
  }
  for (const auto& place : contents.places) {
    const std::string module = gpucode::Extractor{file}.extract(place);
    gpucode::kernel_names(module, contents.format, contents.groups.at(place.group).images.front());
  }
  for (const gpucode::KernelResources& kernel : file.kernels.listed) {
    gpucode::demangle(kernel.name);
    gpucode::occupancy_of(kernel);
  }
}

/// False if the bytes are refused. Any other exception is a fault.
inline bool exercise(std::string_view bytes) {
  const gpucode::InspectOptions options{.keep_places = true,
                                        .kernels_for = std::vector<TargetMachine>{}};
  gpucode::Scan scan{"input", options};
  // As a file that is not on disk, so that a thin archive can name no other.
  image::Tree tree;
  tree.apply({.entries = {{.path = "/file",
                           .info = {.size = bytes.size()},
                           .bytes = std::make_shared<files::MemorySource>(bytes)}}});
  scan.add_files(tree, tree.all_files());
  const gpucode::Input input = std::move(scan).finish(gpucode::FileKind::image);
  try {
    for (const gpucode::File& file : input.files) exercise_file(file);
  } catch (const files::BadFile&) {
    return false;
  }
  return std::ranges::all_of(input.files,
                             [](const gpucode::File& file) { return file.problem.empty(); });
}

}  // namespace cudactl::gpucode::testing
