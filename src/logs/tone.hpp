#pragma once

#include <string_view>

#include "logs/prefix.hpp"

/// What can be told of a line in words that nothing here knows: by its level and by its grammar.
namespace cudactl::logs {

enum class Trouble {
  none,
  hinted,   ///< It denies something, or tells of a failure that the program may get over.
  implied,  ///< It names a defect, or has a word of failure in no telling place.
  stated,   ///< It says that something failed, as programs do when they give up.
  logged,   ///< Its logger calls it an error.
};

/// Progress is counted in halves, because a progress bar is drawn once more as its program dies.
inline constexpr int progress_line = 2;

struct Tone {
  Trouble trouble = Trouble::none;
  /// It says that something failed and not what was wrong, as "cannot load 'a.bin'" does.
  bool only_outcome = false;
  /// It does not even say which thing, as "initialization failed" does.
  bool is_vague = false;
  bool is_heading = false;   ///< Its text follows on the next line.
  bool gives_up = false;     ///< The program says that it stops.
  bool recovers = false;     ///< The program says that it goes on in another way.
  bool starts_work = false;  ///< It starts like "Loading the model".
  bool winds_down =
      false;  ///< It tells of closing or cleaning up, as a program that failed does too.
  bool is_advice = false;
  bool is_warning = false;
  bool is_done = false;
  /// It is `progress_line` for a step, a loss or an answered request, and half of that for a bar.
  int progress = 0;
};

Tone tone_of(std::string_view message, Level level = Level::none);

/// Whether the text starts like "error=0.25" or "failed: 0", as every line of a healthy job may.
bool is_metric(std::string_view text);

}  // namespace cudactl::logs
