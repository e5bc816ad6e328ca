#include "logs/listings.hpp"

#include <algorithm>
#include <string>

#include "support/cursor.hpp"
#include "support/strings.hpp"

namespace cudactl::logs {
namespace {

/// Whether it holds an address such as 0x7f85d6f5bea5.
bool has_address(std::string_view message) {
  for (auto rest = after(message, "0x"); rest; rest = after(*rest, "0x")) {
    if (take_all(*rest, "0123456789abcdefABCDEF").size() >= 6) return true;
  }
  return false;
}

}  // namespace

bool heads_stack(std::string_view message) {
  if (message.size() > 80 || !ends_with_any(message, {":", "*", "=", "-"})) return false;
  std::string heading = lower(message);
  std::erase_if(heading, [](char c) { return !is_letter(c); });
  return heading.size() < 32 &&
         contains_any(heading, {"backtrace", "stacktrace", "stackdump", "callstack", "memorymap"});
}

bool is_stack_frame(std::string_view message) {
  message = message.substr(0, 1000);
  // NCCL logs each function that passes an error on.
  if (const auto source = after(message, "NCCL INFO ")) {
    std::string_view rest = *source;
    return contains(take_until(rest, " "), ":") && take(rest, " -> ") && take_number(rest);
  }
  std::string_view rest = message;
  take(rest, "[bt] ");
  take(rest, "frame ");
  const std::string_view mark = take_any(rest, {"#", "[", "(", "@"});
  take_spaces(rest);
  const bool is_numbered =
      take_number(rest, 1, 3) && starts_with_any(rest, {" ", "]", ")", ":", "#"});
  if (has_address(message)) {
    return (is_numbered && !rest.starts_with(']')) || mark == "@" ||
           contains_any(message, {"+0x", "+ 0x", ")[0x", ") [0x", "  at 0x", "  by 0x", " in ?? "});
  }
  // Java and JavaScript indent theirs behind "at", Julia numbers them, and Lua says "in function".
  return (message.starts_with("at ") && (message.ends_with(')') || is_digit(message.back()))) ||
         (is_numbered && mark == "[" && contains(rest, ".jl:")) ||
         contains_any(message, {": in function ", ": in main chunk", " r-xp ", " rw-p ", " r--p "});
}

bool is_source_code(std::string_view message) {
  // A shell's prompt is "user@host:~$ " or "[user@host dir]# ".
  const std::string_view start = message.substr(0, 120);
  const std::size_t prompt = std::min(start.find("$ "), start.find("# "));
  const std::string_view before = start.substr(0, prompt);
  if (prompt != start.npos && contains(before, "@") && std::ranges::count(before, ' ') <= 2) {
    return true;
  }
  return starts_with_any(
             message,
             {"raise ",  "if ",      "elif ", "except ", "print(",   "assert ",        "// ",
              "return ", "+ ",       "$ ",    "logger.", "logging.", "warnings.warn(", "throw ",
              "printf(", "fprintf(", "│",     "--> ",    "---> ",    "----> ",         "-> ",
              "File \"", ">>> "}) ||
         message.ends_with(") {");
}

}  // namespace cudactl::logs
