#pragma once

#include <cuda.h>

#include <chrono>
#include <string>

#include "cudactl/stream.hpp"

namespace cudactl {

enum class EventFlags : unsigned {
  none = CU_EVENT_DEFAULT,
  blocking_sync = CU_EVENT_BLOCKING_SYNC,    ///< synchronize() sleeps instead of spinning.
  disable_timing = CU_EVENT_DISABLE_TIMING,  ///< Cheaper to record; has no elapsed time.
  interprocess = CU_EVENT_INTERPROCESS,      ///< Can be exported; needs disable_timing.
};

template <>
const Enumeration& enumeration<EventFlags>();

constexpr EventFlags operator|(EventFlags a, EventFlags b) {
  return static_cast<EventFlags>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr bool has(EventFlags flags, EventFlags flag) { return (flags | flag) == flags; }

/// Owns an event. `cudaEvent_t` and `CUevent` are the same type.
class Event {
 public:
  explicit Event(const Context& context, EventFlags flags = EventFlags::none);
  /// Opens an event that another process exported.
  static Event import_ipc(const Context& context, const CUipcEventHandle& exported);

  void record(const StreamRef& stream) const;
  /// True if the latest recording has completed, or there was none.
  bool query() const;
  void synchronize() const;
  /// Both events must have timing, and must have been recorded and completed.
  std::chrono::duration<double, std::milli> elapsed_since(const Event& start) const;
  CUipcEventHandle export_ipc() const;

  EventFlags flags() const noexcept { return flags_; }
  CUevent get() const noexcept { return handle_.get(); }

 private:
  Event(const Context& context, CUevent event, EventFlags flags) noexcept;

  detail::Handle<CUevent> handle_;
  EventFlags flags_;
};

Structure describe(const Event& event, Spelling spelling = Spelling::driver);
/// The handle: `CUevent[nativePointer=0xff]`.
std::string to_string(const Event& event, Spelling spelling = Spelling::driver);
/// The "Event properties:" block.
std::string to_formatted_string(const Event& event, Spelling spelling = Spelling::driver);

}  // namespace cudactl
