#include <CLI/CLI.hpp>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "cli/command_line.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::cli {
namespace {

constexpr const char* operands_name = "operands";

void declare(CLI::App& app, const Option& option) {
  std::string names{option.name};
  if (option.letter != 0) names += fmt::format(",-{}", option.letter);
  CLI::Option* added = option.value.empty() ? app.add_flag(names) : app.add_option(names);
  added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void declare(CLI::App& program, const Command& command) {
  CLI::App& app = *program.add_subcommand(std::string{command.name});
  app.allow_extras(false)->fallthrough();
  for (const Option& option : command.options) declare(app, option);
  app.add_option(operands_name)->expected(0, -1)->allow_extra_args();
}

/// Whether the word is one of these options: "--device", "--device=0" or "-d".
bool is_among(std::span<const Option> options, std::string_view word) {
  return std::ranges::any_of(
      options, [name = word.substr(0, word.find('='))](const Option& option) {
        return name == option.name || name == std::string{'-', option.letter};
      });
}

void validate_value(const Option& option, const std::string& value, const Command* command) {
  if (option.value.empty()) {
    // CLI11 records a bare flag as "true", and would count `--json=false` as given.
    if (value != "true") throw UsageError{"{} takes no value, but got '{}'", option.name, value};
  } else if (is_among(global_options(), value) ||
             (command != nullptr && is_among(command->options, value))) {
    // Or `-o $UNSET --strict` would write a file of that name, and not be strict.
    throw UsageError{"{} needs a value, but the option {} follows it", option.name, value};
  }
}

void read(const CLI::App& app, std::span<const Option> options, CommandLine& line) {
  for (const Option& option : options) {
    const auto& values = app.get_option(std::string{option.name})->results();
    for (const std::string& value : values) validate_value(option, value, line.command);
    line.arguments.declare(option.name, values);
  }
}

void refuse_conflicts(std::span<const Option> options, const Arguments& arguments) {
  for (const Option& option : options) {
    for (const std::string_view other : option.excludes) {
      if (arguments.has(option.name) && arguments.has(other)) {
        throw UsageError{"{} and {} cannot be used together", option.name, other};
      }
    }
  }
}

/// What people type who know other tools, and what they mean. These are not aliases.
constexpr std::pair<std::string_view, std::string_view> guessed_commands[]{
    {"health", "check"},
    {"status", "top --once"},
    {"ps", "top --once"},
    {"list", "devices --list"},
    {"burn", "check --deep"},
    {"topo", "devices --topology"},
    {"trace", "run --trace -- PROGRAM"},
    {"occupancy", "jit --kernels FILE"},
    {"version", "--version"},
};

[[noreturn]] void reject_command(const std::string& word, const Command* command) {
  for (const auto& [guessed, meant] : guessed_commands) {
    if (lower(word) != guessed) continue;
    throw UsageError{"unknown command '{}'; did you mean 'cudactl {}'?", word, meant};
  }
  if (command != nullptr) throw UsageError{"unexpected '{}' before '{}'", word, command->name};
  std::vector<std::string> known;
  for (const Command& each : commands()) known.emplace_back(each.name);
  const std::string guess = did_you_mean(word, known);
  throw UsageError{"unknown command '{}'{}", word,
                   guess.empty() ? "; 'cudactl --help' lists them" : guess};
}

[[noreturn]] void reject_option(const std::string& name, const Command* command) {
  if (command != nullptr && is_among(command->options, name)) {
    throw UsageError{"{} goes after '{}'", name, command->name};
  }
  std::vector<std::string> owners;
  for (const Command& other : commands()) {
    if (is_among(other.options, name)) owners.emplace_back(other.name);
  }
  if (!owners.empty()) throw UsageError{"{} is an option only of {}", name, join(owners, ", ")};

  std::vector<std::string> known;
  for (const Option& option : global_options()) known.emplace_back(option.name);
  for (const Option& option : command != nullptr ? command->options : std::vector<Option>{}) {
    if (!option.help.empty()) known.emplace_back(option.name);
  }
  throw UsageError{"unknown option '{}'{}", name, did_you_mean(name, known)};
}

/// Steps over options and their values, up to the first other word or "--".
int skip_options(int at, std::span<const char* const> words, const Command* command) {
  for (; std::cmp_less(at, words.size()); ++at) {
    const std::string_view word = words[at];
    if (!word.starts_with('-') || word == "--") return at;
    const auto takes_next = [&](const Option& option) {
      return !option.value.empty() && !contains(word, "=") && is_among({&option, 1}, word);
    };
    if (std::ranges::any_of(global_options(), takes_next) ||
        (command != nullptr && std::ranges::any_of(command->options, takes_next))) {
      ++at;
    }
  }
  return static_cast<int>(words.size());
}

/// Where the user's own command line begins, or its "--". Its options are not ours.
std::optional<int> start_of_program(std::span<const char* const> words) {
  const int at = skip_options(1, words, nullptr);
  if (std::cmp_equal(at, words.size())) return std::nullopt;
  const auto command = std::ranges::find(commands(), words[at], &Command::name);
  if (command == commands().end() || !command->runs_program) return std::nullopt;
  return skip_options(at + 1, words, &*command);
}

}  // namespace

bool runs_program(int argc, const char* const* argv) {
  return start_of_program({argv, argv + argc}).has_value();
}

CommandLine parse(int argc, const char* const* argv) {
  const int ours = start_of_program({argv, argv + argc}).value_or(argc);
  const bool has_dashes = ours < argc && std::string_view{argv[ours]} == "--";
  const std::span theirs{argv + ours + (has_dashes ? 1 : 0), argv + argc};

  CLI::App program;
  program.set_help_flag();
  program.allow_extras()->require_subcommand(0, 1);
  for (const Option& option : global_options()) declare(program, option);
  // Declaring the options of every command would take longer than parsing those of one.
  std::vector<const Command*> named;
  for (const Command& command : commands()) {
    if (!contains(std::span{argv, argv + ours}, command.name)) continue;
    declare(program, command);
    named.push_back(&command);
  }

  // `cudactl help jit` is `cudactl --help jit`.
  std::vector<const char*> words(argv, argv + ours);
  if (argc > 1 && std::string_view{argv[1]} == "help") words[1] = "--help";
  try {
    program.parse(ours, words.data());
  } catch (const CLI::ArgumentMismatch&) {
    // An option takes the next word whatever it is, so only the last can lack its value.
    throw UsageError{"{} needs a value", words.back()};
  } catch (const CLI::ParseError& error) {
    throw UsageError{"{}", error.what()};
  }

  CommandLine line;
  for (const Command* command : named) {
    const CLI::App& app = *program.get_subcommand(std::string{command->name});
    if (!app.parsed()) continue;
    line.command = command;
    read(app, command->options, line);
    line.arguments.operands = app.get_option(operands_name)->results();
    if (command->runs_program) line.arguments.operands.assign(theirs.begin(), theirs.end());
  }
  read(program, global_options(), line);
  if (line.command != nullptr) refuse_conflicts(line.command->options, line.arguments);
  for (const std::string& word : program.remaining()) {
    if (!word.starts_with('-')) reject_command(word, line.command);
    if (word != "--") reject_option(word.substr(0, word.find('=')), line.command);
  }
  if (!line.arguments.operands.empty() && line.command->operands.placeholder.empty()) {
    throw UsageError{"'{}' takes only options, but got '{}'", line.command->name,
                     line.arguments.operands.front()};
  }
  return line;
}

}  // namespace cudactl::cli
