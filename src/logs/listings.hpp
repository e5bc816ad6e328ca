#pragma once

#include <string_view>

/// The lines that list code: stack traces and quoted sources. Their words tell nothing of trouble.
namespace cudactl::logs {

/// Whether it is a heading such as "Stack trace:".
bool heads_stack(std::string_view message);
/// It knows the frames of native code, NCCL, Java, .NET, JavaScript, Julia and Lua.
bool is_stack_frame(std::string_view message);

/// Programs quote their source in warnings and tracebacks, and shells echo their commands.
bool is_source_code(std::string_view message);

}  // namespace cudactl::logs
