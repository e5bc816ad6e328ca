#include "logs/prose.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "support/strings.hpp"

namespace cudactl::logs {
namespace {

Sense sense_of(std::string_view word) {
  static constexpr std::pair<Sense, std::string_view> lexicon[]{
      {Sense::error,
       "error err exception failure fault fatal panic abort crash segfault violation erreur fehler "
       "erro errore"},
      {Sense::errors, "errors failures exceptions"},
      {Sense::failure,
       "fail fails failed failing aborted aborting aborts crashed crashes died dies panicked "
       "errored unsuccessful unsuccessfully abnormal abnormally"},
      {Sense::refusal, "cannot can't cant couldn't unable refuse refusing"},
      {Sense::defect,
       "invalid illegal unsupported unrecognized unrecognised unexpected unexpectedly unhandled "
       "uncaught undefined unavailable unreachable unresolved unrecoverable unimplemented "
       "unauthorized unhealthy unresponsive unstable unsatisfiable incompatible inconsistent "
       "incorrect insufficient impossible mismatch mismatched misaligned malformed corrupt "
       "corrupted corruption denied refused rejected forbidden exceeded exceeds exhausted overflow "
       "deadlock diverged faulty killed evicted wrong oom"},
      {Sense::doubt,
       "unknown missing lost bad broken dead stuck hang hung timeout nan must should requires "
       "required expected empty busy expired terminated cancelled canceled interrupted problem "
       "sorry"},
      {Sense::negation,
       "no not never without neither none don't doesn't didn't isn't aren't wasn't won't hasn't"},
      {Sense::needed,
       "found find supported support available exist exists enough allowed permitted valid "
       "implemented installed initialized initialised compatible match responding defined "
       "recognized recognised open load loaded converge converged fit compiled built detected "
       "satisfied positive finite"},
      {Sense::resource,
       "device devices gpu gpus cuda opencl platform platforms driver kernel memory space such "
       "suitable usable capable matching resources bounds range"},
      {Sense::harmless,
       "issue issues problems warning warnings leak leaks change changes work need longer "
       "vulnerabilities running"},
      {Sense::measured,
       "mean absolute relative squared square max maximum min average rms standard train training "
       "validation val percent rate estimate estimated tolerance tolerant bar bars norm threshold "
       "handling handler checking reporting logging log correcting correction analysis page "
       "messages"},
      {Sense::leaving, "exiting quitting quit terminating stopping stop giving bailing halting"},
      {Sense::winding_down,
       "closing closed cleaning cleanup shutting shutdown stopped destroy killing releasing "
       "freeing destroying saving writing waiting removing deleting dumping printing finalizing "
       "sending leaving unloading warning during nothing "
       "something"},
      {Sense::success,
       "done finished completed complete success successful successfully succeeded passed normally "
       "gracefully"},
      {Sense::recovery,
       "retrying retry recover recovered skipping skipped falling fallback continuing ignoring "
       "ignored reducing defaulting"},
  };
  static const auto senses = [] {
    std::unordered_map<std::string_view, Sense> all;
    for (auto [sense, rest] : lexicon) {
      for (; !rest.empty(); take_spaces(rest)) all.emplace(take_until(rest, " "), sense);
    }
    return all;
  }();
  const auto found = senses.find(word);
  return found == senses.end() ? Sense::none : found->second;
}

/// Whether a word is a part of a path, an option, a tag, a compound or a dotted name.
bool is_joined(std::string_view before, std::string_view rest) {
  const auto joins = [](char mark, char beyond) {
    return mark == '/' || mark == '\\' ||
           ((mark == '-' || mark == '.') && is_letter(beyond) && !is_capital(beyond));
  };
  return ends_with_any(before, {"--", "/", "\\", " #"}) ||
         (rest.size() > 1 && joins(rest[0], rest[1])) ||
         (before.size() > 1 && before.back() == '-' && is_letter(before[before.size() - 2]));
}

}  // namespace

std::vector<Word> prose_of(std::string_view message, std::string_view lowered) {
  std::vector<Word> prose;
  for (std::string_view rest = lowered; !rest.empty();) {
    const std::string_view gap = take_while(rest, [](char c) { return !is_word_character(c); });
    const std::size_t at = lowered.size() - rest.size();
    take_while(rest, is_word_character);
    if (rest.starts_with("'t") && lowered[lowered.size() - rest.size() - 1] == 'n')
      take(rest, "'t");
    std::string_view text = lowered.substr(at, lowered.size() - rest.size() - at);
    const std::string_view spelt = message.substr(at, text.size());
    if (text.empty() || is_joined(message.substr(0, at), message.substr(at + text.size())))
      continue;
    const bool starts_clause = prose.empty() || gap.find_first_of(":]>*!|") != gap.npos ||
                               contains_any(gap, {". ", " - ", "  "});
    const bool is_variable = starts_with_any(rest, {"=", " =", " set ", " is ", "\"", "("});
    if (!contains(text, "_")) {
      Sense sense = sense_of(text);
      // These are names such as hipErrorNoDevice and ErrImagePull.
      if (sense == Sense::none && !is_variable && text.size() > 8 &&
          (contains_any(spelt.substr(1), {"Error", "Failed", "Exception"}) ||
           (spelt.starts_with("Err") && is_capital(spelt[3])))) {
        sense = Sense::defect;
      }
      const bool is_name = gap == "." || (std::ranges::any_of(spelt.substr(1), is_capital) &&
                                          !std::ranges::all_of(spelt, is_capital));
      prose.push_back({text, rest, sense, starts_clause, false, is_name});
    } else if (!is_variable && std::ranges::none_of(spelt, [](char c) { return c >= 'a'; })) {
      for (; !text.empty(); take_all(text, "_")) {
        const std::string_view part = take_until(text, "_");
        prose.push_back({part, rest, sense_of(part), false, true});
      }
    }
  }
  return prose;
}

}  // namespace cudactl::logs
