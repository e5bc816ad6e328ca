#pragma once

#include <string_view>
#include <vector>

#include "support/cursor.hpp"

/// The words of a message, each with the part that it can play in a sentence about trouble.
namespace cudactl::logs {

/// The part that a word plays in a sentence about trouble.
enum class Sense {
  none,
  error,    ///< A noun for it.
  errors,   ///< The same in the plural, which tests and summaries count.
  failure,  ///< A verb for it.
  refusal,  ///< It starts what could not be done.
  defect,   ///< It says what was wrong.
  doubt,    ///< The same, but healthy programs use it too.
  negation,
  needed,    ///< What a program needs a thing to be. Negated, it is a defect.
  resource,  ///< What a program cannot do without.
  harmless,  ///< What is no loss when there is none.
  measured,  ///< Beside "error" it makes a quantity or a feature of that.
  leaving,
  winding_down,  ///< A program that has failed does this too.
  success,
  recovery,
};

/// A word of a message, in lower case.
struct Word {
  std::string_view text;
  std::string_view rest;  ///< All that follows it.
  Sense sense = Sense::none;
  bool starts_clause = false;
  bool in_status = false;  ///< It is a part of a name such as CL_OUT_OF_RESOURCES.
  bool is_name = false;    ///< It is spelt like an identifier, or is the end of a file's name.

  bool is_number() const { return !text.empty() && is_digit(text.front()); }
};

/// Splits a message into words, which point into `lowered`, its copy in lower case. Paths and the
/// names of variables are left out.
std::vector<Word> prose_of(std::string_view message, std::string_view lowered);

}  // namespace cudactl::logs
