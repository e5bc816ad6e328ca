#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What --redact takes for private, by the words and the shape of a text. Where a function takes
/// `ahead` or `behind`, that is the text before or after the part in question.
namespace cudactl::redaction {

/// Whether the word tells nothing of a person or a site. It is in lower case: "site", "cuda",
/// "lib".
bool is_public_word(std::string_view word);

/// The same for letters and digits, in which each run of letters must be a public word and each
/// number short enough for a version: "lib64", "cu128" and "580" are, and "u104233" is not.
bool is_public_token(std::string_view token);

/// The runs of letters in a token. A byte that is not ASCII counts as a letter.
std::vector<std::string_view> letter_runs(std::string_view token);

inline constexpr std::string_view decimal_digits = "0123456789";

bool is_token_character(unsigned char c);
bool is_name_character(unsigned char c);
bool is_hex(unsigned char c);
/// Whether it could be the name of an environment variable.
bool is_variable_name(std::string_view text);
/// The runs of letters and digits in a name, in lower case.
std::vector<std::string> tokens_of(std::string name);

/// Whether it could be a model, such as h100 or t4. Many a host is named after its GPUs.
bool could_be_a_model(std::string_view token);
/// Whether the user's name is part of the token. A short name is part of too many words to count.
bool is_joined_to(std::string_view token, std::string_view user);
/// Returns the serial number in a sentence, such as the driver's about a GPU that it has lost.
std::string serial_in(const std::string& text);
/// A mistyped UUID counts too: one with a wrong letter, or without its dashes.
bool looks_like_uuid(std::string_view run, bool after_prefix);
/// Four numbers are also a version, as cuBLAS's 12.8.4.1, so its surroundings must tell.
bool is_ip_address(std::string_view run, std::string_view ahead, std::string_view behind);

/// Whether the word ends as the name of a script, a log or an archive does.
bool has_file_ending(std::string_view word);
/// "load/unload" is two words, and no path.
bool is_path(std::string_view word);
/// Whether the text so far ends where a value or a process's name begins.
bool announces_name(std::string_view ahead);
/// Whether a process id follows, as in the system log's "train[4242]: ".
bool begins_with_pid(std::string_view behind);
/// Whether it is the address of one of NVIDIA's or PyTorch's manuals.
bool is_public_manual(std::string_view word);
/// Whether it is one of the system's own files, or a public address, which a fix may name.
bool is_system_path(std::string_view path);
/// Whether the next part of a path is named by the kernel or by a package.
bool is_in_public_tree(std::string_view ahead);
/// Whether the part of a path between these two is a home directory.
bool is_home(std::string_view ahead, std::string_view behind);

}  // namespace cudactl::redaction
