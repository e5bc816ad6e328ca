#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace cudactl::doctor {

/// A word to take out, and what stands in for it.
struct Secret {
  std::string word;
  std::string stand_in;
};

/// This machine's names and this user's.
std::vector<Secret> own_names();

/// Replaces the secrets where they stand as whole words, and any UUID or name under /home.
std::string redact(std::string text, std::span<const Secret> secrets);
void redact(Report& report, std::span<const Secret> secrets);

}  // namespace cudactl::doctor
