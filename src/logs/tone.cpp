#include "logs/tone.hpp"

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>
#include <vector>

#include "logs/prose.hpp"
#include "support/cursor.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::logs {
namespace {

/// Whether what follows a word makes a field of it, with a value that tells of no trouble.
bool has_harmless_value(std::string_view rest) {
  const bool is_field = take_all(rest, " :=\"'").find_first_of(":=") != rest.npos;
  if (is_field && (starts_with_any(rest, {"[]", "{}", "<nil>", ",", "}"}) || rest == "-")) {
    return true;
  }
  if (const auto whole = take_number(rest)) {
    const bool is_fraction = rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]);
    return !rest.starts_with('x') &&
           (*whole == 0 || is_fraction || starts_with_any(rest, {"%", "e-"}));
  }
  const std::string_view value = take_while(rest, is_letter);
  return is_field && !rest.starts_with(' ') &&
         is_one_of(value, {"none", "null", "nil", "false", "true", "no", "off", "on", "ok"});
}

/// Whether the message holds what strerror says of some error, behind a colon or in brackets.
bool quotes_system_error(std::string_view lowered) {
  static const std::vector<std::string> messages = [] {
    std::vector<std::string> all;
    for (int number = EPERM; number <= EHWPOISON; ++number) {
      all.push_back(lower(std::generic_category().message(number)));
    }
    return all;
  }();
  for (take_until(lowered, ":("); !take_all(lowered, ":( ").empty(); take_until(lowered, ":(")) {
    for (const std::string& each : messages) {
      if (lowered.starts_with(each)) return true;
    }
  }
  return false;
}

/// Reads the words of one message.
class Sentence {
 public:
  Sentence(std::string_view message, std::string_view lowered)
      : prose_{prose_of(message, lowered)} {}

  Tone tone() {
    for (at_ = 0; at_ < std::ssize(prose_) && !foretells(); ++at_) read(word());
    tone_.only_outcome = (has_outcome_ || plain_words_ < 2) && !has_defect_;
    tone_.is_vague = tone_.only_outcome && !has_particulars_ && plain_words_ < 7;
    at_ = 0;
    tone_.starts_work =
        word().sense == Sense::none && word().text.ends_with("ing") && !word(1).starts_clause;
    tone_.is_heading = plain_words_ < 3 && !has_defect_;
    return tone_;
  }

  /// Whether it starts like "If this fails" or "Please report the error".
  bool is_advice() const {
    const auto first = std::ranges::find_if(
        prose_, [](const Word& each) { return std::ranges::none_of(each.text, is_digit); });
    return first != prose_.end() && !first->rest.starts_with(':') && !tone_.gives_up &&
           is_one_of(first->text, {"if", "please", "see", "refer", "to", "for", "try", "use",
                                   "consider", "you"}) &&
           !starts_with_any(first->rest, {" must", " need", " have", " are", " can"});
  }

  bool winds_down() const {
    return std::ranges::any_of(prose_, [](const Word& each) {
      return each.sense == Sense::winding_down || each.sense == Sense::leaving;
    });
  }

 private:
  const Word& word(std::ptrdiff_t offset = 0) const {
    static const Word none{.starts_clause = true};
    const std::ptrdiff_t at = at_ + offset;
    return at >= 0 && at < std::ssize(prose_) ? prose_[at] : none;
  }

  /// Whether the rest tells only of what may happen, as behind "may cause".
  bool foretells() const {
    return is_one_of(word().text, {"may", "might", "can", "could"}) &&
           is_one_of(word(1).text, {"cause", "lead", "result"});
  }

  /// Whether one of the next words of the clause has that sense.
  bool precedes(Sense sense, int reach) const {
    for (int i = 1; i <= reach && !word(i).starts_clause; ++i) {
      if (word(i).sense == sense) return true;
    }
    return false;
  }

  /// Whether it stands as in "no error", "0 failed", "without any errors" or "may fail".
  bool is_denied() const {
    for (int i = 0; i > -2 && !word(i).starts_clause; --i) {
      const Word& before = word(i - 1);
      if (before.sense == Sense::negation && (i == 0 || word().sense != Sense::failure))
        return true;
    }
    if (word(-2).text == "0" && word(-1).text.ends_with('s') && !word().starts_clause) return true;
    return !word().starts_clause &&
           ((word(-1).text == "0" && word(-1).rest.starts_with(' ') &&
             (word().sense == Sense::errors || !word(1).is_number()) &&
             !is_one_of(word(-2).text, {"rank", "gpu", "device", "worker", "process", "task"})) ||
            is_one_of(word(-1).text, {"zero", "may", "might", "will", "would", "if", "on", "any"}));
  }

  void raise(Trouble trouble) {
    tone_.trouble = std::max(tone_.trouble, word().in_status ? Trouble::stated : trouble);
  }

  void defect(Trouble trouble) {
    raise(trouble);
    // "An unexpected error" says no more than "an error".
    has_defect_ = has_defect_ || word(1).sense != Sense::error;
  }

  void outcome(Trouble trouble) {
    raise(trouble);
    has_outcome_ = true;
    std::string_view rest = word().rest;
    take_all(rest, ":.! ");
    has_particulars_ = has_particulars_ || contains(word().rest, ": ") ||
                       rest.find_first_of("0123456789'\"`/") != rest.npos;
  }

  void read_error(const Word& noun) {
    const Word& next = word(1);
    const bool is_label = starts_with_any(noun.rest, {":", " :", "]", "!", "=\"", " -"});
    if (word(-1).sense == Sense::measured && !noun.starts_clause && !is_label) return;
    if (!is_label && (next.sense == Sense::measured || noun.rest.starts_with('='))) return;
    for (int i = 1; i <= 3 && !is_label; ++i) {
      const bool is_copula =
          starts_with_any(word(i).rest, {":", " =", "="}) || word(i).text == "is";
      if (is_copula && has_harmless_value(word(i).rest)) return;
    }
    if (is_label || noun.in_status) return raise(Trouble::stated);
    const bool is_told =
        noun.starts_clause || next.is_number() || next.text.ends_with("ing") ||
        is_one_of(next.text, {"occurred", "occured", "encountered", "detected", "while", "during",
                              "when", "in", "at", "from", "code"}) ||
        is_one_of(word(-1).sense, {Sense::error, Sense::defect, Sense::doubt}) ||
        is_one_of(word(-1).text, {"with", "an", "internal"});
    outcome(is_told ? Trouble::stated : Trouble::implied);
  }

  void read_negation(const Word& negation) {
    for (const Sense good : {Sense::error, Sense::errors, Sense::defect, Sense::harmless}) {
      if (precedes(good, 2) && word(1).sense != Sense::resource && word(1).sense != Sense::needed) {
        return;
      }
    }
    const bool is_count = word(-1).is_number() && word(-1).rest.starts_with(" not up");
    if (is_count || word(1).starts_clause || word(1).sense == Sense::doubt ||
        word(1).text == "yet") {
      return;
    }
    if (negation.text == "not" && is_one_of(word(-1).text, {"could", "can"})) {
      return outcome(word(-1).starts_clause ? Trouble::stated : Trouble::implied);
    }
    const bool lacks = negation.text == "no"
                           ? precedes(Sense::resource, 3) || word(1).sense == Sense::needed
                           : precedes(Sense::needed, 3) || precedes(Sense::success, 2);
    if (lacks) {
      defect(negation.starts_clause && negation.text == "not" ? Trouble::stated : Trouble::implied);
    } else if (negation.text != "without" && negation.text != "none" && !negation.in_status) {
      defect(Trouble::hinted);
    }
  }

  void read(const Word& each) {
    const bool may_be_trouble = each.sense >= Sense::error && each.sense <= Sense::doubt;
    if (may_be_trouble && (is_denied() || has_harmless_value(each.rest))) return;
    const bool is_counted =
        word(1).is_number() && starts_with_any(each.rest, {":", "=", " =", "':", "\":"});
    switch (each.sense) {
      case Sense::error: return read_error(each);
      case Sense::errors:
        if (word(-1).sense == Sense::measured || word(-1).sense == Sense::recovery) return;
        return outcome(is_counted || word(-1).is_number() ||
                               is_one_of(word(-1).text, {"with", "many"})
                           ? Trouble::stated
                           : Trouble::hinted);
      case Sense::failure:
        tone_.gives_up = tone_.gives_up || each.text.starts_with("abort");
        return outcome(Trouble::stated);
      case Sense::refusal: return outcome(each.starts_clause ? Trouble::stated : Trouble::implied);
      case Sense::defect:
        if (!is_counted) defect(at_ == 0 ? Trouble::stated : Trouble::implied);
        return;
      case Sense::doubt:
        if (is_counted || each.in_status) return;
        // Doubt is graver where it opens a clause, is about a resource, or is put to the user.
        return defect((each.starts_clause && !word(1).starts_clause) ||
                              precedes(Sense::resource, 2) || prose_.front().text == "you"
                          ? Trouble::implied
                          : Trouble::hinted);
      case Sense::negation: return read_negation(each);
      case Sense::leaving:
        tone_.gives_up = tone_.gives_up || (word(-1).text != "early" && word(2).starts_clause);
        return;
      case Sense::success:
        tone_.is_done = tone_.is_done || (!is_denied() && !each.in_status);
        return;
      case Sense::recovery:
        // "After 3 retries" and "cannot recover" tell of the end of that.
        tone_.recovers = tone_.recovers ||
                         ((!is_denied() || word(-1).rest.starts_with(',')) && !each.in_status &&
                          !has_just_failed() && (each.text != "retry" || word(-1).text == "will") &&
                          (each.text != "falling" || word(1).text == "back"));
        return;
      default: break;
    }
    if (each.text == "but") tone_.is_done = false;
    const std::string_view next = word(1).starts_clause ? "" : word(1).text;
    if ((each.text == "out" && next == "of" && word(2).sense == Sense::resource) ||
        (each.text == "timed" && next == "out") || (each.text == "double" && next == "free")) {
      defect(Trouble::stated);
    } else if (each.text == "too" && !next.empty()) {
      defect(Trouble::implied);
    } else if ((each.text == "trying" && next == "again") ||
               (each.text == "using" && next == "default")) {
      tone_.recovers = true;
    }
    if (each.text.size() > 2 && !each.is_number() && !each.is_name) ++plain_words_;
    has_particulars_ = has_particulars_ || (each.is_name && each.text.size() > 4);
  }

  /// Whether it stands as in "cannot recover" or "failed to recover".
  bool has_just_failed() const {
    const Sense before = word(word(-1).text == "to" ? -2 : -1).sense;
    return !word().starts_clause && word().text == "recover" &&
           (before == Sense::refusal || before == Sense::failure);
  }

  std::vector<Word> prose_;
  std::ptrdiff_t at_ = 0;
  Tone tone_;
  int plain_words_ = 0;
  bool has_outcome_ = false;
  bool has_defect_ = false;
  bool has_particulars_ = false;
};

int progress_in(std::string_view lowered) {
  if (contains_any(lowered, {"it/s", "s/it", "%|"})) return progress_line / 2;
  for (const auto* word : {"step", "epoch", "iter", "iteration", "loss", "batch", "throughput"}) {
    if (number_after(lowered, word)) return progress_line;
  }
  return contains(lowered, "\" 200") ? progress_line : 0;
}

}  // namespace

Tone tone_of(std::string_view message, Level level) {
  message = message.substr(0, 600);
  const std::string lowered = lower(message);
  Sentence sentence{message, lowered};
  Tone tone = sentence.tone();
  const bool has_reason = quotes_system_error(lowered) || contains(message, "NCCL WARN") ||
                          (message.starts_with("*** ") && contains(message, " detected ***"));
  if (has_reason) tone.only_outcome = tone.is_vague = tone.is_heading = false;
  // These are "error" and "failed" in Chinese, Japanese, Korean and Russian.
  if (has_reason || lowered.starts_with("usage: ") ||
      contains_any(message, {"错误", "失败", "エラー", "失敗", "오류", "шибка"})) {
    tone.trouble = Trouble::stated;
  }
  tone.is_heading = tone.is_heading || message.ends_with(':');
  tone.is_done = tone.is_done && number_after(lowered, "code").value_or(0) == 0;
  tone.progress = level >= Level::warning ? 0 : progress_in(lowered);

  tone.winds_down = sentence.winds_down();
  tone.is_advice = sentence.is_advice();
  tone.is_warning = level == Level::warning;
  const bool goes_on = tone.recovers || tone.is_warning || level == Level::info;
  const bool is_table_row = message.starts_with('|') && message.ends_with('|');
  if (level >= Level::error && !tone.recovers) {
    tone.trouble = Trouble::logged;
  } else if (goes_on || tone.is_advice || tone.is_done || is_table_row) {
    const bool is_stated = tone.trouble == Trouble::stated;
    if (goes_on || tone.is_advice || !is_stated) {
      const bool complains = tone.is_warning && tone.trouble == Trouble::implied;
      tone.trouble = is_stated || complains ? Trouble::hinted : Trouble::none;
    }
  } else if (tone.progress > 0 && tone.trouble == Trouble::hinted && !after(lowered, "nan")) {
    tone.trouble = Trouble::none;
  }
  // The driver and TensorFlow complain like this on every healthy machine.
  if (starts_with_any(message, {"nvidia: ", "nvidia_", "nvidia-gpu", "E0000 ", "W0000 "}) ||
      contains_any(message, {" 0 errors", "when one has already been registered"})) {
    tone.trouble = Trouble::none;
  }
  return tone;
}

[[gnu::flatten]] bool is_metric(std::string_view text) {
  if (!take(text, "error") && !take(text, "Error") && !take(text, "failed")) return false;
  take_while(text, is_word_character);
  take_while(text,
             [](char c) { return c == ' ' || c == ':' || c == '=' || c == '"' || c == '\''; });
  const auto whole = take_number(text);
  return whole && !text.starts_with('x') && (*whole == 0 || take_fraction(text) != 0);
}

}  // namespace cudactl::logs
