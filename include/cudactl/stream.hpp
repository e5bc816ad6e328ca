#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>

#include "cudactl/context.hpp"
#include "cudactl/structure.hpp"

namespace cudactl {

class Event;
class ManagedBuffer;

enum class StreamFlags : unsigned {
  none = CU_STREAM_DEFAULT,               ///< Waits for the legacy stream, and holds it up.
  non_blocking = CU_STREAM_NON_BLOCKING,  ///< Runs beside the legacy stream.
};

/// Who may touch a managed buffer.
enum class MemAttach : unsigned {
  global = CU_MEM_ATTACH_GLOBAL,  ///< Any stream on any device.
  host = CU_MEM_ATTACH_HOST,      ///< No device without concurrent managed access.
  single = CU_MEM_ATTACH_SINGLE,  ///< Only the stream that attached it.
};

template <>
const Enumeration& enumeration<StreamFlags>();
template <>
const Enumeration& enumeration<MemAttach>();

/// A stream that someone else owns. `cudaStream_t` and `CUstream` are the same type.
class StreamRef {
 public:
  StreamRef(const Context& context, CUstream stream) noexcept
      : context_{&context}, stream_{stream} {}

  /// CUDA resolves these two against the thread's current context at each use.
  static StreamRef legacy(const Context& context) noexcept { return {context, CU_STREAM_LEGACY}; }
  static StreamRef per_thread(const Context& context) noexcept {
    return {context, CU_STREAM_PER_THREAD};
  }

  StreamFlags flags() const;
  /// What was granted, which is not always what was asked for.
  int priority() const;
  /// Unique for the life of the process, where a handle may be reused.
  std::uint64_t id() const;
  /// True if everything queued has finished.
  bool query() const;
  void synchronize() const;
  /// Holds later work back until the event's latest recording has completed.
  void wait(const Event& event) const;
  /// Takes effect in stream order. Throws std::invalid_argument for a value outside MemAttach,
  /// because 0 crashes the driver.
  void attach(const ManagedBuffer& buffer, MemAttach scope) const;

  CUstream get() const noexcept { return stream_; }
  const Context& context() const noexcept { return *context_; }

 private:
  const Context* context_;
  CUstream stream_;
};

/// Owns a stream.
class Stream : public StreamRef {
 public:
  /// The driver clamps a priority outside Context::priority_range() without an error.
  explicit Stream(const Context& context, StreamFlags flags = StreamFlags::none, int priority = 0);

 private:
  Stream(const Context& context, detail::Handle<CUstream> handle) noexcept;

  detail::Handle<CUstream> handle_;
};

Structure describe(const StreamRef& stream, Spelling spelling = Spelling::driver);
/// The handle: `CUstream[nativePointer=0xff]`.
std::string to_string(const StreamRef& stream, Spelling spelling = Spelling::driver);
/// The "Stream properties:" block.
std::string to_formatted_string(const StreamRef& stream, Spelling spelling = Spelling::driver);

}  // namespace cudactl
