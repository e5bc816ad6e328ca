#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "catalog/cause.hpp"
#include "catalog/shared_fixes.hpp"
#include "diagnosis/rules.hpp"
#include "harness/testing.hpp"
#include "support/cursor.hpp"
#include "support/files.hpp"

using namespace cudactl;

namespace {

/// The files under a directory of the project, but for those under `left_out`, as one text.
std::string text_under(const std::string& directory, std::string_view left_out) {
  std::string text;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator{test::source_directory() + directory}) {
    if (!contains(entry.path().native(), left_out)) text += read_file(entry.path()).value_or("");
  }
  return text;
}

/// The string literals of a source, with adjacent ones joined.
Words literals_in(std::string_view source) {
  Words literals;
  bool continues = false;
  while (!source.empty()) {
    if (take(source, "//")) {
      take_until(source, "\n");
    } else if (take(source, "\"")) {
      if (!std::exchange(continues, true)) literals.emplace_back();
      do {
        literals.back() += take_until(source, "\"\\\n");
      } while (take_first(source, 1) == "\\" && !take_first(source, 1).empty());
    } else if (take_all(source, " \n").empty()) {
      continues = false;
      if (!take(source, "'\"'")) source.remove_prefix(1);
    }
  }
  return literals;
}

/// What begins with a capital, has several words and ends in a full stop.
Words sentences_in(const std::string& literal) {
  Words sentences;
  for (const std::string& piece : split(replace_all(literal, ". ", ".\n"), '\n')) {
    const std::string_view text = trim(piece);
    if (contains(text, " ") && is_capital(text.front()) && text.ends_with('.')) {
      sentences.emplace_back(text);
    }
  }
  return sentences;
}

}  // namespace

TEST_CASE("every cause has an id of its own and a meaning") {
  std::set<std::string_view> seen;
  for (const catalog::Chapter& chapter : catalog::chapters()) {
    for (const catalog::Cause& cause : chapter.causes) {
      CHECK_MESSAGE(seen.insert(cause.id).second, cause.id);
      CHECK_MESSAGE(!cause.meaning.empty(), cause.id);
    }
  }
}

TEST_CASE("every rule has a general fix in its cause's row") {
  for (const diagnosis::Rule& rule : diagnosis::rules()) {
    CHECK_MESSAGE(!catalog::cause(rule.id).fix.empty(), rule.id);
  }
}

TEST_CASE("a cause that several commands name in their own way has one fault and one fix") {
  for (const auto& [one, other] : {std::pair{"env.old-driver", "driver.older-than-program"},
                                   {"env.no-code", "program.no-code"},
                                   {"binary.incompatible", "program.no-code"},
                                   {"env.cpu-build", "job.cpu-build"}}) {
    CHECK(catalog::cause(one).fault == catalog::cause(other).fault);
    CHECK(catalog::cause(one).fix == catalog::cause(other).fix);
  }
}

// A sentence that two fixes need belongs in catalog/shared_fixes.hpp.
TEST_CASE("no sentence of a fix stands twice in the sources") {
  std::map<std::string, std::string> first_place;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator{test::source_directory() + "/src"}) {
    const std::string path = entry.path();
    const std::string source = read_file(path).value_or("");
    if (!contains_any(source, {"with_fix(", ".fix", "fix::", "namespace cudactl::fix"})) continue;
    for (const std::string& literal : literals_in(source)) {
      for (const std::string& sentence : sentences_in(literal)) {
        const auto [first, is_new] = first_place.emplace(sentence, path);
        CHECK_MESSAGE(is_new, sentence, " is in ", first->second, " and in ", path);
      }
    }
  }
  CHECK(first_place.size() > 400);
}

TEST_CASE("shared sentences are joined by one space") {
  CHECK(std::string_view{fix::of<fix::run_again, "Then look.">} ==
        "Run the program again. Then look.");
}

// Result::json() holds the ids that are put together at run time against the catalogue.
TEST_CASE("every id that the sources spell out is in the catalogue") {
  const std::string sources = text_under("/src", "/catalog/causes/");
  int found = 0;
  for (const std::string_view start : {"pass(\"", "skip(\"", "warn(\"", "fail(\"", "cause(\""}) {
    for (auto at = sources.find(start); at != std::string::npos; at = sources.find(start, at)) {
      at += start.size();
      const std::string id = sources.substr(at, sources.find('"', at) - at);
      if (!contains(id, ".") || contains(id, " ") || id.size() < 4) continue;
      ++found;
      CHECK_MESSAGE(catalog::find_cause(id) != nullptr, id);
    }
  }
  CHECK(found > 200);
}

TEST_CASE("every cause is named by a test, or by a table whose rows the tests all run") {
  std::string tested = text_under("/tests", "/tests/saved/");
  // The contract's list of all ids tests none of them.
  tested = replace_all(tested,
                       read_file(test::source_directory() + "/tests/contract/ids.txt").value(), "");
  for (const char* table : {"catalog/kernel_patterns.cpp", "catalog/xids.cpp",
                            "catalog/errors_table.cpp", "logs/wordings.cpp"}) {
    tested += read_file(test::source_directory() + "/src/" + table).value();
  }
  for (const catalog::Chapter& chapter : catalog::chapters()) {
    for (const catalog::Cause& cause : chapter.causes) {
      CHECK_MESSAGE(contains(tested, cause.id), cause.id);
    }
  }
}
