#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cudactl {

/// Keeps empty pieces, so there is always at least one.
std::vector<std::string> split(std::string_view text, char separator);
/// The pieces between runs of white space.
std::vector<std::string> words(std::string_view text);
std::string join(std::span<const std::string> pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);
/// Whether the text is not empty, and has only these characters.
bool consists_of(std::string_view text, std::string_view characters);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// Gives the clause a capital and a full stop.
std::string as_sentence(std::string clause);
/// "1 GPU", "2 GPUs".
std::string count_of(std::uint64_t count, std::string_view noun);
/// The first lines of a longer list, and how many were left out.
std::vector<std::string> abridged(std::vector<std::string> lines, std::size_t most);
/// The runs among ascending numbers: "0-3" and "6" for 0, 1, 2, 3 and 6.
std::vector<std::string> number_runs(std::span<const int> numbers);
/// "512 B", "79.2 GiB".
std::string human_bytes(std::uint64_t bytes);
/// A time that was measured: "8.0 us", "35 ms", "4.2 s", "3 min 20 s", "2 h 5 min".
std::string human_duration(double seconds);
/// An age or a limit, rounded down to fit a column: "45s", "12m", "3h07m", "5d02h".
std::string short_duration(std::int64_t seconds);
/// The text as one word of a shell command; unchanged where it needs no quotes.
std::string shell_quote(std::string_view text);

/// The candidate that a mistyped word most likely meant, if any is close.
std::optional<std::string> closest(std::string_view word, std::span<const std::string> candidates);
/// "; did you mean 'x'?", or nothing if no candidate is close.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates);

}  // namespace cudactl
