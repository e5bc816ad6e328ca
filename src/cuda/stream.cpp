#include "cudactl/stream.hpp"

#include <stdexcept>

#include "cuda/api.hpp"
#include "cudactl/event.hpp"
#include "cudactl/memory.hpp"

namespace cudactl {
namespace {

detail::Handle<CUstream> create(const Context& context, StreamFlags flags, int priority) {
  const CurrentContext current{context};
  CUstream stream = nullptr;
  context.api().cuStreamCreateWithPriority(&stream, static_cast<unsigned>(flags), priority);
  return {context.api(), stream,
          [](const detail::Api& api, CUstream owned) { api.cuStreamDestroy.attempt(owned); }};
}

std::string_view stream_type(Spelling spelling) {
  return spelling == Spelling::driver ? "CUstream" : "cudaStream_t";
}

}  // namespace

template <>
const Enumeration& enumeration<StreamFlags>() {
  static constexpr Enumerator values[]{
      {0, "CU_STREAM_DEFAULT", "cudaStreamDefault", "default"},
      {1, "CU_STREAM_NON_BLOCKING", "cudaStreamNonBlocking", "non-blocking"},
  };
  static constexpr Enumeration names{"CUstream_flags", "", values, true};
  return names;
}

template <>
const Enumeration& enumeration<MemAttach>() {
  static constexpr Enumerator values[]{
      {1, "CU_MEM_ATTACH_GLOBAL", "cudaMemAttachGlobal", "global"},
      {2, "CU_MEM_ATTACH_HOST", "cudaMemAttachHost", "host"},
      {4, "CU_MEM_ATTACH_SINGLE", "cudaMemAttachSingle", "single"},
  };
  static constexpr Enumeration names{"CUmemAttach_flags", "", values};
  return names;
}

StreamFlags StreamRef::flags() const {
  unsigned flags = 0;
  context_->api().cuStreamGetFlags(stream_, &flags);
  return static_cast<StreamFlags>(flags);
}

int StreamRef::priority() const {
  int priority = 0;
  context_->api().cuStreamGetPriority(stream_, &priority);
  return priority;
}

std::uint64_t StreamRef::id() const {
  unsigned long long id = 0;
  context_->api().cuStreamGetId(stream_, &id);
  return id;
}

bool StreamRef::query() const {
  return context_->api().cuStreamQuery.unless(CUDA_ERROR_NOT_READY, stream_);
}

void StreamRef::synchronize() const { context_->api().cuStreamSynchronize(stream_); }

void StreamRef::wait(const Event& event) const {
  context_->api().cuStreamWaitEvent(stream_, event.get(), 0);
}

void StreamRef::attach(const ManagedBuffer& buffer, MemAttach scope) const {
  if (scope != MemAttach::global && scope != MemAttach::host && scope != MemAttach::single) {
    throw std::invalid_argument{to_string(scope)};
  }
  context_->api().cuStreamAttachMemAsync(stream_, buffer.address(), 0,
                                         static_cast<unsigned>(scope));
}

Stream::Stream(const Context& context, StreamFlags flags, int priority)
    : Stream{context, create(context, flags, priority)} {}

Stream::Stream(const Context& context, detail::Handle<CUstream> handle) noexcept
    : StreamRef{context, handle.get()}, handle_{std::move(handle)} {}

Structure describe(const StreamRef& stream, Spelling spelling) {
  return {std::string{stream_type(spelling)},
          "Stream properties:",
          {{"handle", to_string(stream, spelling)},
           {"flags", to_string(stream.flags(), spelling)},
           {"priority", std::to_string(stream.priority())}}};
}

std::string to_string(const StreamRef& stream, Spelling spelling) {
  return handle_to_string(stream_type(spelling), stream.get(), spelling);
}

std::string to_formatted_string(const StreamRef& stream, Spelling spelling) {
  return to_formatted_string(describe(stream, spelling));
}

}  // namespace cudactl
