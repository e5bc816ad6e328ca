#include "cli/generate/generate.hpp"
#include "support/strings.hpp"

namespace cudactl::cli::generate {
namespace {

std::string fish_quote(std::string_view text) {
  return '\'' + replace_all(replace_all(std::string{text}, "\\", "\\\\"), "'", "\\'") + '\'';
}

std::string fish_values(const Completion& completion) {
  const std::string words = join(completion.words, " ");
  const char* const files = completion.files ? " -F" : " -f";
  if (words.empty()) return files;
  return files + std::string{" -a "} +
         fish_quote(completion.list ? "(__cudactl_list " + words + ')' : words);
}

std::string fish_options(const std::string& start, const Command* command) {
  std::string text;
  for (const Option& option : options_of(command)) {
    text +=
        fmt::format("{} -l {}{}{} -d {}\n", start, option.name.substr(2),
                    option.letter != 0 ? fmt::format(" -s {}", option.letter) : "",
                    option.value.empty() ? "" : " -r" + fish_values(completion_of(command, option)),
                    fish_quote(option.help));
  }
  return text;
}

}  // namespace

std::string fish_completion() {
  std::vector<std::string> names;
  for (const Command& command : commands()) names.emplace_back(command.name);
  std::string text = fmt::format(R"sh(# {}

function __cudactl_first
    not __fish_seen_subcommand_from {}
end

# Offers each word after the items that are already typed.
function __cudactl_list
    set -l typed (commandline -ct | string replace -r '^--[^=]*=' '' | string replace -r '[^,]*$' '')
    printf '%s\n' "$typed"$argv
end

complete -c cudactl -f
)sh",
                                 notice, join(names, " "));
  const std::string first = "complete -c cudactl -n __cudactl_first";
  text += fish_options(first, nullptr);
  for (const Command& command : commands()) {
    const std::string within =
        fmt::format("complete -c cudactl -n '__fish_seen_subcommand_from {}'", command.name);
    text += fmt::format("\n{} -a {} -d {}\n", first, command.name, fish_quote(command.summary));
    if (!command.operands.placeholder.empty()) {
      text += within + fish_values(completion_of(command.operands)) + '\n';
    }
    text += fish_options(within, &command);
  }
  return text;
}

}  // namespace cudactl::cli::generate
