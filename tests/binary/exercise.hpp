#pragma once

#include <stdexcept>
#include <string_view>

#include "binary/bad_file.hpp"
#include "binary/extract.hpp"
#include "binary/read.hpp"
#include "binary/verdict.hpp"
#include "binary/zip.hpp"

// Puts any bytes through every reader and rule, for the property tests and the fuzzer.
namespace cudactl::binary::testing {

inline void exercise_file(Source& source, const Contents& contents) {
  std::uint64_t grouped = 0;
  for (const auto& group : contents.groups) grouped += group.count;
  if (grouped != contents.places.size()) throw std::logic_error{"a module is in no group"};
  for (const Target& target : {Target{{9, 0}}, Target{{8, 7}, Version{12, 2}, true, true}}) {
    if (judge(contents, target).reason.empty()) throw std::logic_error{"a verdict has no reason"};
  }
  if (!contents.outside_members.empty()) return;
  for (const auto& place : contents.places) {
    const std::string module = extract_module(source, contents.format, place);
    kernel_names(module, contents.format, contents.groups.at(place.group).images.front());
  }
}

/// False if the bytes are refused. Any other exception is a fault.
inline bool exercise(std::string_view bytes) {
  try {
    MemorySource source{bytes};
    // The members of a thin archive are files, and input such as this must not name any.
    const Contents contents = read_contents(source, bytes.starts_with("!<thin>") ? "" : "input");
    if (contents.format != Format::wheel) {
      exercise_file(source, contents);
      return contents.format != Format::other;
    }
    for (const auto& entry : list_zip(source)) {
      const auto member = open_zip_member(source, entry);
      exercise_file(*member, read_contents(*member, ""));
    }
    return true;
  } catch (const BadFile&) {
    return false;
  }
}

}  // namespace cudactl::binary::testing
