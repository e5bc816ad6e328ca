#include "cudactl/event.hpp"

#include "cuda/api.hpp"

namespace cudactl {
namespace {

CUevent create(const Context& context, EventFlags flags) {
  const CurrentContext current{context};
  CUevent event = nullptr;
  context.api().cuEventCreate(&event, static_cast<unsigned>(flags));
  return event;
}

void destroy(const detail::Api& api, CUevent event) { api.cuEventDestroy.attempt(event); }

std::string_view event_type(Spelling spelling) {
  return spelling == Spelling::driver ? "CUevent" : "cudaEvent_t";
}

}  // namespace

template <>
const Enumeration& enumeration<EventFlags>() {
  static constexpr Enumerator values[]{
      {0, "CU_EVENT_DEFAULT", "cudaEventDefault", "default"},
      {1, "CU_EVENT_BLOCKING_SYNC", "cudaEventBlockingSync", "blocking-sync"},
      {2, "CU_EVENT_DISABLE_TIMING", "cudaEventDisableTiming", "disable-timing"},
      {4, "CU_EVENT_INTERPROCESS", "cudaEventInterprocess", "interprocess"},
  };
  static constexpr Enumeration names{"CUevent_flags", "", values, true};
  return names;
}

Event::Event(const Context& context, EventFlags flags)
    : Event{context, create(context, flags), flags} {}

Event::Event(const Context& context, CUevent event, EventFlags flags) noexcept
    : handle_{context.api(), event, destroy}, flags_{flags} {}

Event Event::import_ipc(const Context& context, const CUipcEventHandle& exported) {
  const CurrentContext current{context};
  CUevent event = nullptr;
  context.api().cuIpcOpenEventHandle(&event, exported);
  return {context, event, EventFlags::interprocess | EventFlags::disable_timing};
}

void Event::record(const StreamRef& stream) const {
  handle_.api().cuEventRecord(get(), stream.get());
}

bool Event::query() const { return handle_.api().cuEventQuery.unless(CUDA_ERROR_NOT_READY, get()); }

void Event::synchronize() const { handle_.api().cuEventSynchronize(get()); }

std::chrono::duration<double, std::milli> Event::elapsed_since(const Event& start) const {
  float milliseconds = 0;
  handle_.api().cuEventElapsedTime(&milliseconds, start.get(), get());
  return std::chrono::duration<double, std::milli>{milliseconds};
}

CUipcEventHandle Event::export_ipc() const {
  CUipcEventHandle exported{};
  handle_.api().cuIpcGetEventHandle(&exported, get());
  return exported;
}

Structure describe(const Event& event, Spelling spelling) {
  return {std::string{event_type(spelling)},
          "Event properties:",
          {{"handle", to_string(event, spelling)}, {"flags", to_string(event.flags(), spelling)}}};
}

std::string to_string(const Event& event, Spelling spelling) {
  return handle_to_string(event_type(spelling), event.get(), spelling);
}

std::string to_formatted_string(const Event& event, Spelling spelling) {
  return to_formatted_string(describe(event, spelling));
}

}  // namespace cudactl
