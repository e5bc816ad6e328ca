#include "diagnosis/private_text.hpp"

#include <algorithm>
#include <cctype>
#include <functional>

#include "support/cursor.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::redaction {

bool is_token_character(unsigned char c) { return std::isalnum(c) != 0 || c >= 0x80; }

bool is_name_character(unsigned char c) {
  return is_token_character(c) || c == '.' || c == '-' || c == '_';
}

bool is_hex(unsigned char c) { return std::isxdigit(c) != 0; }

bool is_variable_name(std::string_view text) {
  return text.size() > 2 && consists_of(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

std::vector<std::string> tokens_of(std::string name) {
  std::ranges::replace_if(name, std::not_fn(is_token_character), ' ');
  return words(lower(name));
}

bool could_be_a_model(std::string_view token) {
  const auto digits = token.find_first_of(decimal_digits);
  return digits != std::string_view::npos &&
         is_one_of(token.substr(0, digits),
                   {"a", "b", "gb", "gh", "gtx", "h", "k", "l", "m", "p", "rtx", "t", "v"});
}

bool is_joined_to(std::string_view token, std::string_view user) {
  return user.size() > 4 ? contains(token, user)
                         : user.size() == 4 && (token.starts_with(user) || token.ends_with(user));
}

std::string serial_in(const std::string& text) {
  const auto word = lower(text).find("serial");
  const auto start = text.find_first_of(decimal_digits, word);
  if (start == std::string::npos || start - word > 24) return "";
  const auto number = text.substr(start, text.find_first_not_of(decimal_digits, start) - start);
  return number.size() >= 8 ? number : "";
}

bool looks_like_uuid(std::string_view run, bool after_prefix) {
  const auto digits = static_cast<std::size_t>(std::ranges::count_if(run, is_hex));
  const auto dashes = static_cast<std::size_t>(std::ranges::count(run, '-'));
  const std::size_t others = run.size() - digits - dashes;
  if (after_prefix) return digits > 0 && others <= digits / 6;
  return others <= digits / 12 && (digits >= 24 || (digits >= 12 && run.find('-') == 8));
}

bool is_ip_address(std::string_view run, std::string_view ahead, std::string_view behind) {
  if (!consists_of(run, "0123456789.") || std::ranges::count(run, '.') != 3) return false;
  const bool has_port = behind.size() > 1 && (behind[0] == ':' || behind[0] == '<') &&
                        consists_of(behind.substr(1, 1), decimal_digits);
  return has_port || ahead.ends_with('@') || ahead.ends_with("//") ||
         starts_with_any(run, {"192.168.", "172.", "10.0.0."});
}

bool has_file_ending(std::string_view word) {
  const auto dot = word.rfind('.');
  const std::string_view rest = dot == std::string_view::npos ? "" : word.substr(dot + 1);
  return is_one_of(rest.substr(0, rest.find(':')),
                   {"cpp", "cu", "err", "gz", "ipynb", "json", "log", "out", "py", "scope",
                    "service", "sh", "sif", "slice", "tar", "txt", "yaml", "yml", "zip"});
}

bool is_path(std::string_view word) {
  word = word.substr(0, word.find_last_not_of(".,:;") + 1);
  if (word.starts_with('~') || has_file_ending(word)) return true;
  const auto slash = word.find_first_of("/\\");
  if (slash == std::string_view::npos) return false;
  const auto is_plain = [](std::string_view part) {
    return !part.empty() && !is_one_of(part, {"bin", "env", "lib", "logs", "venv"}) &&
           std::ranges::all_of(part, [](unsigned char c) { return std::isalpha(c) != 0; });
  };
  return !is_plain(word.substr(0, slash)) || !is_plain(word.substr(slash + 1));
}

bool announces_name(std::string_view ahead) {
  if (ahead.ends_with('\'') || ahead.ends_with('"')) ahead.remove_suffix(1);
  if (ahead.ends_with(" (")) {  // The kernel's "Killed process 4242 (train)".
    ahead.remove_suffix(2);
    return ahead.substr(0, ahead.find_last_not_of(decimal_digits) + 1).ends_with("process ");
  }
  if (!ahead.ends_with('=')) return false;
  ahead.remove_suffix(1);
  const auto key = ahead.substr(ahead.find_last_of(" \t\n,([\"'") + 1);
  return is_variable_name(key) || is_one_of(key, {"comm", "host", "name", "task", "user"});
}

bool begins_with_pid(std::string_view behind) {
  const auto end = behind.find_first_not_of(decimal_digits, 1);
  return behind.starts_with('[') && end > 2 && end < behind.size() &&
         behind.substr(end).starts_with("]: ");
}

bool is_public_manual(std::string_view word) {
  return starts_with_any(word, {"https://docs.nvidia.com/", "https://pytorch.org/docs/"});
}

bool is_system_path(std::string_view path) {
  return starts_with_any(path, {"/boot/", "/dev/", "/etc/", "/lib/", "/usr/bin/", "/usr/lib",
                                "/usr/share/", "/usr/src/", "/var/lib/", "/var/log/"}) ||
         (path.starts_with("https://") && !contains(path, "@"));
}

bool is_in_public_tree(std::string_view ahead) {
  if (const auto item = ahead.rfind(":/"); item != std::string_view::npos) {
    ahead.remove_prefix(item + 1);
  }
  return contains(ahead, "-packages/") ||
         (starts_with_any(ahead, {"/proc/", "/sys/"}) && !ahead.starts_with("/sys/fs/"));
}

bool is_home(std::string_view ahead, std::string_view behind) {
  const std::string parent = replace_all(lower(ahead), "\\", "/");
  return parent.ends_with("/home/") || parent.ends_with("/users/") || parent.ends_with('~') ||
         starts_with_any(behind, {"/.cache", "/.conda", "/.local", "/.nv", "/.pyenv"});
}

}  // namespace cudactl::redaction
