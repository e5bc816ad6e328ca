// The table of entry points, the faults that any call can have, and the count of live handles.

#include <execinfo.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "fake.hpp"

namespace fake {
namespace {

std::map<std::pair<std::string, int>, void*>& calls() {
  static std::map<std::pair<std::string, int>, void*> table;
  return table;
}

std::set<const void*>& handles() {
  static std::set<const void*> live;
  return live;
}

std::atomic_flag busy;

std::string& driver_log() {
  static std::string lines;
  return lines;
}

/// Nothing can be done about the failure of these, so a sweep of failures passes them by.
bool is_release(std::string_view name) {
  for (const auto* word : {"Destroy", "Free", "Release", "Unload", "PopCurrent", "GetError"}) {
    if (name.find(word) != std::string_view::npos) return true;
  }
  return false;
}

struct ErrorText {
  const char* name;
  const char* meaning;
};

const ErrorText& text_of(CUresult code) {
  static const std::map<int, ErrorText> texts{
      {0, {"CUDA_SUCCESS", "no error"}},
      {1, {"CUDA_ERROR_INVALID_VALUE", "invalid argument"}},
      {2, {"CUDA_ERROR_OUT_OF_MEMORY", "out of memory"}},
      {3, {"CUDA_ERROR_NOT_INITIALIZED", "initialization error"}},
      {46, {"CUDA_ERROR_DEVICE_UNAVAILABLE", "the device is busy or unavailable"}},
      {100, {"CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"}},
      {101, {"CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"}},
      {200, {"CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid"}},
      {201, {"CUDA_ERROR_INVALID_CONTEXT", "invalid device context"}},
      {209, {"CUDA_ERROR_NO_BINARY_FOR_GPU", "no kernel image is available"}},
      {214, {"CUDA_ERROR_ECC_UNCORRECTABLE", "uncorrectable ECC error encountered"}},
      {218, {"CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"}},
      {221, {"CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "PTX JIT compiler library not found"}},
      {222, {"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is from an unsupported toolchain"}},
      {223, {"CUDA_ERROR_JIT_COMPILATION_DISABLED", "PTX JIT compilation was disabled"}},
      {304, {"CUDA_ERROR_OPERATING_SYSTEM", "OS call failed"}},
      {400, {"CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"}},
      {500, {"CUDA_ERROR_NOT_FOUND", "named symbol not found"}},
      {600, {"CUDA_ERROR_NOT_READY", "device not ready"}},
      {801, {"CUDA_ERROR_NOT_SUPPORTED", "operation not supported"}},
      {802, {"CUDA_ERROR_SYSTEM_NOT_READY", "system not yet initialized"}},
      {803, {"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "unsupported driver combination"}},
      {999, {"CUDA_ERROR_UNKNOWN", "unknown error"}},
  };
  require(texts.contains(code));
  return texts.at(code);
}

bool is_new_call_stack() {
  static std::set<std::vector<void*>> seen;
  std::vector<void*> stack(64);
  stack.resize(::backtrace(stack.data(), static_cast<int>(stack.size())));
  return seen.insert(std::move(stack)).second;
}

}  // namespace

bool add_call(const char* name, int abi, void* function) {
  return calls().emplace(std::pair{name, abi}, function).second;
}

void enter(const std::string& name) {
  const CUctx_st* context = context_on_top();
  if (const auto code = machine().fault(name, context != nullptr ? context->gpu : nullptr)) {
    throw Refusal{static_cast<CUresult>(*code)};
  }
  static const auto nth = machine().number("fail-nth", 0);
  static const bool notes_sites = machine().number("note-sites", 0) != 0;
  const std::int64_t count = is_release(name) ? -1 : ++ledger().calls;
  if (notes_sites && count > 0 && is_new_call_stack()) note("site " + std::to_string(count));
  if (count == nth) {
    ++ledger().nth_failed;
    note("failed " + name);
    throw Refusal{CUDA_ERROR_UNKNOWN};
  }
  advance();
}

void log_refusal(const char* name, const Refusal& refusal) {
  const std::string start = "[12:00:00.000][140137238372352][CUDA][E] ";
  std::string& log = driver_log();
  if (log.size() > 20000) log.erase(0, log.find('\n', 10000) + 1);
  if (refusal.reason != nullptr) log += start + refusal.reason + '\n';
  log += start + "Returning " + std::to_string(refusal.code) + " (CUDA_ERROR) from " + name + '\n';
}

Turn::Turn() {
  while (busy.test_and_set()) std::this_thread::sleep_for(std::chrono::microseconds{20});
}

Turn::~Turn() { busy.clear(); }

void adopt(const void* handle) {
  handles().insert(handle);
  ++ledger().live_handles;
}

void expect_live(const void* handle) {
  require(handles().contains(handle), CUDA_ERROR_INVALID_HANDLE);
}

void retire(const void* handle) {
  expect_live(handle);
  handles().erase(handle);
  --ledger().live_handles;
}

}  // namespace fake

FAKE_CALL(cuGetErrorName, 6000, CUresult code, const char** text) {
  *text = fake::text_of(code).name;
}

FAKE_CALL(cuGetErrorString, 6000, CUresult code, const char** text) {
  *text = fake::text_of(code).meaning;
}

FAKE_CALL(cuDriverGetVersion, 2020, int* version) { *version = fake::machine().cuda_version; }

#pragma GCC visibility push(default)

// It is written out because CUDA before 12.9 has no typedef for it.
extern "C" CUresult cuLogsDumpToMemory(unsigned* /*iterator*/, char* buffer, std::size_t* size,
                                       unsigned /*flags*/) {
  const fake::Turn turn;
  *size = fake::driver_log().copy(buffer, *size - 1);
  buffer[*size] = '\0';
  return CUDA_SUCCESS;
}

// Like the real one, it gives the newest signature that is no newer than `abi`, and succeeds with a
// null pointer for what it does not have.
extern "C" CUresult cuGetProcAddress_v2(const char* symbol, void** function, int abi,
                                        cuuint64_t /*flags*/,
                                        CUdriverProcAddressQueryResult* status) {
  *function = nullptr;
  if (std::string_view{symbol} == "cuGetProcAddress" && abi >= 12000) {
    *function = reinterpret_cast<void*>(&cuGetProcAddress_v2);
  }
  const auto& calls = fake::calls();
  const auto end = calls.upper_bound({symbol, std::min(abi, fake::machine().cuda_version)});
  if (end != calls.begin() && std::prev(end)->first.first == symbol) {
    *function = std::prev(end)->second;
  }
  if (status != nullptr) {
    *status =
        *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
}

#pragma GCC visibility pop
