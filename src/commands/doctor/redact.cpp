#include "commands/doctor/redact.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "support/files.hpp"
#include "support/strings.hpp"

namespace cudactl::doctor {
namespace {

constexpr std::string_view uuid_characters = "0123456789abcdefABCDEF-";

bool is_word_character(const std::string& text, std::size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

void replace_word(std::string& text, const Secret& secret) {
  const auto& [word, stand_in] = secret;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if (is_word_character(text, at - 1) || is_word_character(text, at + word.size())) continue;
    text.replace(at, word.size(), stand_in);
    at += stand_in.size() - 1;
  }
}

/// Whole or a prefix after GPU- or MIG-; without those, a run that starts as a UUID does.
void replace_uuids(std::string& text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_word_character(text, at - 1) || text[at] == '-') continue;
    const std::size_t length =
        std::min(text.find_first_not_of(uuid_characters, at), text.size()) - at;
    const std::string before = at >= 4 ? lower(text.substr(at - 4, 4)) : "";
    const bool prefixed =
        (before == "gpu-" || before == "mig-") && !is_word_character(text, at + length);
    const bool bare = length >= 13 && text.find('-', at) == at + 8;
    if (length > 0 && (prefixed || bare)) text.replace(at, length, "<uuid>");
  }
}

void replace_homes(std::string& text) {
  constexpr std::string_view home = "/home/";
  for (auto at = text.find(home); at != std::string::npos; at = text.find(home, at + 1)) {
    const std::size_t name = at + home.size();
    text.replace(name, text.find_first_of("/: '", name) - name, "<user>");
  }
}

Value redact(const Value& value, std::span<const Secret> secrets) {
  if (const auto text = value.string()) return doctor::redact(*text, secrets);
  if (!value.is_list() && !value.is_object()) return value;
  Value clean = value.is_list() ? Value(Value::List{}) : object();
  for (const Value& item : value.items()) clean.push(redact(item, secrets));
  for (const auto& [key, member] : value.members()) clean.set(key, redact(member, secrets));
  return clean;
}

}  // namespace

std::vector<Secret> own_names() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  std::vector<Secret> secrets{{host.data(), "<host>"}, {split(host.data(), '.').front(), "<host>"}};
  for (const char* name : {"USER", "LOGNAME", "SUDO_USER"}) {
    secrets.push_back({variable(name).value_or(""), "<user>"});
  }
  secrets.push_back({base_name(variable("HOME").value_or("")), "<user>"});
  // Not getpwuid, which may wait on a directory server.
  for (const std::string& line : split(read_file("/etc/passwd").value_or(""), '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() > 2 && fields[2] == std::to_string(::getuid())) {
      secrets.push_back({fields[0], "<user>"});
    }
  }
  // These name nobody, and are words of the report and of its fixes.
  constexpr std::string_view common[]{"root",   "user",   "host",  "nvidia",    "cuda",   "gpu",
                                      "ubuntu", "docker", "linux", "container", "driver", "node",
                                      "job",    "dev",    "local", "run",       "tmp",    "jetson"};
  std::erase_if(secrets, [&](const Secret& secret) {
    return std::ranges::count(common, lower(secret.word)) > 0;
  });
  return secrets;
}

std::string redact(std::string text, std::span<const Secret> secrets) {
  replace_uuids(text);
  replace_homes(text);
  for (const Secret& secret : secrets) {
    if (!secret.word.empty()) replace_word(text, secret);
  }
  return text;
}

void redact(Report& report, std::span<const Secret> secrets) {
  const auto clean = [&](std::string& text) { text = redact(std::move(text), secrets); };
  for (Finding& finding : report.findings) {
    clean(finding.message);
    clean(finding.fix);
    std::ranges::for_each(finding.evidence, clean);
    std::ranges::for_each(finding.commands, clean);
  }
  for (Section& section : report.sections) {
    for (auto& row : std::get<Table>(section).rows) {
      for (Cell& cell : row) clean(cell.text);
    }
  }
  clean(report.summary);
  report.data = redact(report.data, secrets);
}

}  // namespace cudactl::doctor
