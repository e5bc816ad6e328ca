#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>
#include <vector>

#include "harness/rig.hpp"

namespace cudactl {

using Words = std::vector<std::string>;

inline doctest::String toString(const Value& value) { return value.text().c_str(); }

}  // namespace cudactl

template <>
struct doctest::StringMaker<cudactl::Words> {
  static String convert(const cudactl::Words& words) { return cudactl::join(words, ", ").c_str(); }
};

/// Checks that the text holds the part, and shows the text if it does not.
#define CHECK_HAS(text, part) CHECK_MESSAGE(cudactl::contains(text, part), (text))
#define CHECK_LACKS(text, part) CHECK_FALSE_MESSAGE(cudactl::contains(text, part), (text))
