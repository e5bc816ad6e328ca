#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <span>
#include <vector>

#include "compat/container.hpp"
#include "compat/script.hpp"
#include "files/bad_file.hpp"
#include "loader/loader.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::compat {
namespace {

using Words = std::vector<std::string>;
using image::is_known;
using image::Statement;

constexpr std::string_view command_id = "image.command";
constexpr int most_steps = 16;
constexpr std::size_t most_arguments = 64;  // Later ones are the job's own.

/// A program that runs the rest of its arguments as a command.
struct Wrapper {
  std::string_view names;
  std::string_view options_with_value;
  std::size_t operands = 0;  ///< How many come before the command.
};

constexpr auto wrappers = std::to_array<Wrapper>({
    {.names = "tini tini-static docker-init catatonit", .options_with_value = "-p -e"},
    {.names = "dumb-init", .options_with_value = "-r --rewrite"},
    {.names = "env", .options_with_value = "-u --unset"},
    {.names = "nohup setsid"},
    {.names = "nice", .options_with_value = "-n"},
    {.names = "stdbuf", .options_with_value = "-i -o -e"},
    {.names = "timeout", .options_with_value = "-s -k --signal --kill-after", .operands = 1},
    {.names = "gosu su-exec", .operands = 1},
});

constexpr std::string_view shells = "sh bash dash ash ksh zsh";
/// The container toolkit mounts these with the driver.
constexpr std::string_view driver_programs =
    "nvidia-smi nvidia-debugdump nvidia-persistenced nvidia-cuda-mps-control "
    "nvidia-cuda-mps-server nvidia-imex nvidia-imex-ctl";

/// Goes from one program to the next, until it reaches the job or cannot go on.
class Follower {
 public:
  Follower(const image::Image& image, files::System& container)
      : image_{image}, system_{container} {}

  ImageCommand follow() && {
    Words words = image_.config.command;
    for (int step = 0; step < most_steps && !words.empty() && is_known(words.front()); ++step) {
      words = run(std::move(words));
    }
    if (!result_.finding && !steps_.empty()) {
      result_.finding =
          skip(command_id, "the image's command was followed as far as {}", steps_.back());
    }
    // A value that only running a script would show is as good as none.
    std::erase_if(system_.variables, [](const auto& each) {
      return !is_known(each.second) && !each.first.ends_with("PATH");
    });
    return std::move(result_);
  }

 private:
  // Each of these returns the command that runs next, or no words where the way ends.

  Words run(Words words) {
    if (is_among(base_name(words.front()), driver_programs)) {
      result_.finding =
          pass(command_id, "the image's command runs {}, which comes with the node's driver",
               words.front());
      return {};
    }
    const auto path = locate(words.front());
    if (!path) return {};
    steps_.push_back(*path);
    const std::string head = system_.files.read(*path, 256).value_or("");
    const std::string name = base_name(*path);
    has_launcher_ |= is_launcher(name);
    words.front() = *path;
    if (head.starts_with("#!")) return run_interpreter(head, std::move(words));
    if (!head.starts_with(ELFMAG)) {
      // A shell takes such a file for a script of its own.
      if (result_.passes_a_shell && is_known(head)) return run_script_file(words);
      return refuse(*path, "is neither a program nor a script that begins with #!",
                    "Make its very first bytes a line such as #!/bin/sh.");
    }
    if (!loads_its_interpreter(*path)) return {};
    if (is_among(name, shells)) return run_shell(words);
    for (const Wrapper& wrapper : wrappers) {
      if (is_among(name, wrapper.names)) return unwrap(wrapper, words);
    }
    return arrive(words);
  }

  Words run_interpreter(std::string_view head, Words words) {
    const std::string_view line = head.substr(2, head.find('\n') - 2);
    if (line.ends_with('\r')) {
      return refuse(words.front(), "has Windows line ends, so its first line names no interpreter",
                    "Save it with LF line ends.");
    }
    Words interpreter = cudactl::words(line);
    if (interpreter.empty()) return run_script_file(words);
    interpreter.front() = system_.absolute(interpreter.front());
    words.insert(words.begin(), interpreter.begin(), interpreter.end());
    return words;
  }

  Words unwrap(const Wrapper& wrapper, const Words& words) {
    const bool is_env = wrapper.names == "env";
    std::size_t at = 1;
    for (; at < words.size() && words[at].starts_with('-'); ++at) {
      const bool has_value = is_among(words[at], wrapper.options_with_value);
      if (is_env && has_value && at + 1 < words.size()) system_.variables.erase(words[at + 1]);
      if (is_env && !has_value && words[at] != "-S" && words[at] != "--") return {};
      if (has_value) ++at;
    }
    for (; is_env && at < words.size() && contains(words[at], "="); ++at) {
      const auto equals = words[at].find('=');
      system_.variables[words[at].substr(0, equals)] = words[at].substr(equals + 1);
    }
    return tail(words, at + wrapper.operands);
  }

  Words run_shell(const Words& words) {
    result_.passes_a_shell = true;
    shell_.may_change_paths |= !system_.variable("BASH_ENV").empty();
    bool has_text = false;
    shell_.stops_at_errors = false;
    std::size_t at = 1;
    for (; at < words.size() && words[at].find_first_of("-+") == 0; ++at) {
      const std::string_view letters =
          words[at].starts_with("--") ? "" : std::string_view{words[at]};
      has_text |= contains(letters, "c");
      shell_.stops_at_errors |= letters.starts_with('-') && contains(letters, "e");
      shell_.may_change_paths |=
          words[at] == "--login" || contains(letters, "l") || contains(letters, "i");
      if (letters.ends_with('o') || letters.ends_with('O') || words[at] == "--rcfile") ++at;
    }
    if (at >= words.size()) return arrive(words);
    return has_text ? run_script(words[at], tail(words, at + 2)) : run_script_file(tail(words, at));
  }

  Words run_script_file(const Words& words) {
    if (!is_known(system_.absolute(words.front()))) return {};
    auto text = system_.files.read(system_.absolute(words.front()), longest_script);
    if (!text)
      text = system_.files.read(system_.find_program(words.front()).value_or(""), longest_script);
    if (!text) return missing(system_.absolute(words.front()));
    return text->size() < longest_script ? run_script(*text, tail(words, 1)) : Words{};
  }

  Words run_script(std::string_view text, const Words& arguments) {
    const std::vector<Statement> script = image::parse_script(text);
    const Statement* const main = main_statement(script);
    if (main == nullptr) return {};
    shell_.edits_arguments = false;
    for (const Statement& statement : std::span{script.data(), main}) {
      if (ends_script(statement, text)) return {};
      shell_.carry_out(statement);
    }
    shell_.assign({main->words.begin(), main->words.end() - std::ssize(without_assignments(*main))},
                  false);

    Words next;
    for (const std::string& word : without_assignments(*main)) {
      if (next.size() > most_arguments) break;
      if (next.empty() && word == "exec") continue;
      if (is_all_arguments(word)) {
        if (shell_.edits_arguments) break;
        next.insert(next.end(), arguments.begin(), arguments.end());
      } else if (word.starts_with('$')) {
        std::ranges::move(words(shell_.expand(word)), std::back_inserter(next));
      } else {
        next.push_back(shell_.expand(word));
      }
    }
    // The shell's own commands, and the options of `exec`, are no files.
    const bool is_file = !next.empty() && !next.front().starts_with('-');
    return is_file && !defines_function(text, next.front()) ? next : Words{};
  }

  /// The end of the way: a program that does the job itself.
  Words arrive(const Words& words) {
    const std::string& program = words.front();
    if (base_name(program).starts_with("python")) {
      const auto script = std::ranges::find_if(
          words.begin() + 1, words.end(), [](const std::string& word) { return word != "-u"; });
      const std::string path = script != words.end() ? system_.absolute(*script) : "";
      if (path.ends_with(".py") && is_known(path) && !system_.files.exists(path))
        return missing(path);
    }
    if (shell_.may_change_paths) {
      const auto failure = loader::Loader{system_}.start(program);
      if (failure && failure->kind == loader::LoadFailure::Kind::not_found) {
        if (const auto copy = elsewhere(failure->library)) {
          return doubt(fmt::format(
              "{} needs {}, which is found only if a start-up script puts {} on LD_LIBRARY_PATH",
              program, failure->library, directory_of(*copy)));
        }
      }
    }
    if (!has_launcher_ && !is_ambiguous_) result_.program = program;
    result_.finding = pass(command_id, "the image's command runs {}", program);
    return {};
  }

  Words missing(const std::string& name) {
    const bool is_path = contains(name, "/");
    if (contains(shell_.written, base_name(name)))
      return doubt(name + " must be written by the script itself");
    const auto volume = std::ranges::find_if(image_.config.volumes, [&](const std::string& each) {
      return files::normal_path(name).starts_with(each + '/');
    });
    if (volume != image_.config.volumes.end()) {
      return doubt(fmt::format("{} must come from the volume {}", name, *volume));
    }
    if (const auto target = system_.files.read_link(name); is_path && target) {
      return refuse(name, "is a link to the missing " + *target, "Install what it leads to.");
    }
    auto copy = elsewhere(base_name(name));
    if (!is_path && copy && shell_.may_change_paths) {
      return doubt(fmt::format("{} is found only if a start-up script puts {} on PATH", name,
                               directory_of(*copy)));
    }
    if (!copy && name == "python") copy = system_.find_program("python3");
    return refuse(
        is_path ? files::normal_path(name) : name,
        is_path ? "is not in the image" : "is not on the image's PATH",
        copy ? fmt::format("The image has {}; name that, or correct PATH and WORKDIR.", *copy)
             : "Add it to the image, or correct ENTRYPOINT and CMD, unless it is mounted at the "
               "start.");
  }

  Words refuse(const std::string& file, std::string_view defect, std::string fix,
               Words commands = {}) {
    const std::string why = fmt::format("{} {}", file, defect);
    if (!shell_.installer.empty())
      return doubt(fmt::format("{}, unless {} changes that", why, shell_.installer));
    const bool is_first_step = steps_.empty() || steps_ == Words{file};
    result_.finding =
        fail(command_id, "the image's command cannot run: {}", why)
            .with_evidence(is_first_step ? "" : "it is reached through " + join(steps_, ", "))
            .with_fix(Owner::image, std::move(fix), std::move(commands));
    return {};
  }

  Words doubt(const std::string& why) {
    result_.finding = warn(command_id, "the image's command may not run: {}", why);
    return {};
  }

  /// The executable that a command's first word names. If there is none, the finding says why.
  std::optional<std::string> locate(const std::string& name) {
    const bool is_path = contains(name, "/");
    std::string path = system_.absolute(name);
    if (is_path && !is_known(path)) return std::nullopt;
    if (auto found = system_.find_program(name)) {
      is_ambiguous_ = !is_path && shell_.may_change_paths && elsewhere(name, *found);
      return contains(*found, "/../") ? found : files::normal_path(*found);
    }
    if (!is_path) {
      if (result_.passes_a_shell && is_bystander(name)) return std::nullopt;
      path.clear();
      for (const std::string& directory : split(system_.variable("PATH"), ':')) {
        const std::string each = fmt::format("{}/{}", system_.absolute(directory), name);
        if (path.empty() && system_.files.is_file(each)) path = each;
      }
    }
    if (system_.files.is_file(path)) {
      path = files::normal_path(path);
      refuse(path, "is not executable", "Make it executable in the image's build.",
             {"RUN chmod +x " + shell_quote(path)});
    } else if (is_path && system_.files.exists(path)) {
      refuse(path, "is not a regular file", "Correct ENTRYPOINT and CMD.");
    } else {
      missing(is_path ? path : name);
    }
    return std::nullopt;
  }

  bool loads_its_interpreter(const std::string& path) try {
    auto file = system_.files.open(path);
    const std::string processor = loader::elf_processor(*file).value_or("");
    if (processor != system_.processor) {
      // A 32-bit program may well run, but the model of the loader does not read it.
      if (processor == "x86_64" || processor == "aarch64") {
        refuse(path,
               fmt::format("is built for {}, and the image for {}", processor, system_.processor),
               "Build it for the image's platform.");
      }
      return false;
    }
    const std::string interpreter = loader::SharedObject{std::move(file)}.linkage().interpreter;
    if (interpreter.empty() || system_.find_program(system_.absolute(interpreter))) return true;
    refuse(
        path, fmt::format("needs the ELF interpreter {}, which is not in the image", interpreter),
        "Use a base image with the C library that it was linked against, or link it statically.");
    return false;
  } catch (const files::BadFile& problem) {
    refuse(path, problem.what(), "Copy it into the image again.");
    return false;
  }

  /// Whether a statement before the job's own must succeed, and names a file that cannot be run.
  bool ends_script(const Statement& statement, std::string_view script) {
    const auto words = without_assignments(statement);
    if (words.empty() || statement.conditional || statement.aside || statement.may_fail ||
        !(statement.precedes_and || shell_.stops_at_errors) || !shell_.installer.empty() ||
        shell_.lookups > Shell::most_lookups) {
      return false;
    }
    const std::string name = shell_.expand(words.front());
    if (is_among(name, ". source") && words.size() > 1 && contains(words[1], "/")) {
      const std::string path = system_.absolute(shell_.expand(words[1]));
      if (is_known(path) && !system_.files.exists(path)) missing(path);
    } else if (is_known(name) && !contains(name, " ") && !name.empty() && name != "exec" &&
               !is_among(base_name(name), driver_programs) && !defines_function(script, name) &&
               (contains(name, "/") || (shell_.sourced == 0 && !shell_.may_change_paths))) {
      locate(name);
    }
    return result_.finding.has_value();
  }

  /// An executable or a library of that name in any of the image's directories, other than `known`.
  std::optional<std::string> elsewhere(const std::string& name,
                                       const std::string& known = "") const {
    const auto real = system_.files.real_path(known);
    for (const std::string& path : image_.files->paths_named(name)) {
      const bool usable = contains(name, ".") ? system_.files.is_file(path)
                                              : system_.find_program(path).has_value();
      if (usable && system_.files.real_path(path) != real) return path;
    }
    return std::nullopt;
  }

  static bool defines_function(std::string_view script, const std::string& name) {
    return contains(script, name + "()") || contains(script, name + " ()") ||
           contains(script, "function " + name);
  }

  static Words tail(const Words& words, std::size_t from) {
    return {words.begin() + static_cast<std::ptrdiff_t>(std::min(from, words.size())), words.end()};
  }

  const image::Image& image_;
  files::System& system_;
  ImageCommand result_;
  Words steps_;
  Shell shell_{system_};
  bool is_ambiguous_ = false;  // A script may have changed PATH, so a namesake may run instead.
  bool has_launcher_ = false;
};

}  // namespace

ImageCommand follow_command(const image::Image& image, files::System& container) {
  return Follower{image, container}.follow();
}

}  // namespace cudactl::compat
