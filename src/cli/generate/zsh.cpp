#include "cli/generate/generate.hpp"
#include "support/strings.hpp"

namespace cudactl::cli::generate {
namespace {

std::string zsh_action(const Completion& completion) {
  const std::string words = join(completion.words, " ");
  if (completion.files) return words.empty() ? "_files" : "{compadd " + words + "; _files}";
  if (words.empty()) return " ";
  return completion.list ? "_sequence compadd - " + words : '(' + words + ')';
}

std::string zsh_line(const std::string& specification) {
  return " \\\n        " + shell_quote(specification);
}

std::string zsh_options(const Command* command) {
  std::string text;
  for (const Option& option : options_of(command)) {
    const bool flag = option.value.empty();
    const std::string help =
        replace_all(replace_all(std::string{option.help}, "[", "\\["), "]", "\\]");
    const std::string rest = fmt::format(
        "[{}]{}", help,
        flag ? ""
             : fmt::format(":{}:{}", option.value, zsh_action(completion_of(command, option))));
    text += zsh_line(fmt::format("*{}{}{}", option.name, flag ? "" : "=", rest));
    if (option.letter != 0) {
      text += zsh_line(fmt::format("*-{}{}{}", option.letter, flag ? "" : "+", rest));
    }
  }
  return text;
}

}  // namespace

std::string zsh_completion() {
  std::string names;
  std::string cases;
  for (const Command& command : commands()) {
    names += "    " + shell_quote(fmt::format("{}:{}", command.name, command.summary)) + '\n';
    const bool has_operands = !command.operands.placeholder.empty();
    cases += fmt::format(
        "    {})\n      _arguments -S{}{}\n      ;;\n", command.name, zsh_options(&command),
        has_operands ? zsh_line("*:argument:" + zsh_action(completion_of(command.operands))) : "");
  }
  return fmt::format(R"sh(#compdef cudactl
# {}

_cudactl() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a names=(
{}  )
  _arguments -C -S{} \
        '1:command:->name' '*::argument:->rest' && return

  [[ $state == name ]] && {{ _describe command names; return }}
  [[ $state == rest ]] && case $words[1] in
{}  esac
}}

_cudactl "$@"
)sh",
                     notice, names, zsh_options(nullptr), cases);
}

}  // namespace cudactl::cli::generate
