#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "cudactl/stream.hpp"

namespace cudactl {

/// An allocation with an address that kernels can use. Its contents start undefined.
class Buffer {
 public:
  CUdeviceptr address() const noexcept { return handle_.get(); }
  std::size_t size() const noexcept { return size_; }
  const Context& context() const noexcept { return *context_; }

 protected:
  Buffer(const Context& context, detail::Handle<CUdeviceptr> handle, std::size_t size) noexcept
      : context_{&context}, handle_{std::move(handle)}, size_{size} {}

 private:
  const Context* context_;
  detail::Handle<CUdeviceptr> handle_;
  std::size_t size_;
};

/// A buffer that the host reaches at the same address.
class HostVisibleBuffer : public Buffer {
 public:
  template <typename T = std::byte>
  std::span<T> as() const noexcept {
    return {reinterpret_cast<T*>(address()), size() / sizeof(T)};
  }

 protected:
  using Buffer::Buffer;
};

/// Memory on the GPU.
class DeviceBuffer : public Buffer {
 public:
  DeviceBuffer(const Context& context, std::size_t bytes);
};

/// Page-locked host memory, which kernels and copy engines reach directly.
class PinnedBuffer : public HostVisibleBuffer {
 public:
  PinnedBuffer(const Context& context, std::size_t bytes);
};

/// Memory that migrates between host and GPU, attached globally to begin with.
class ManagedBuffer : public HostVisibleBuffer {
 public:
  ManagedBuffer(const Context& context, std::size_t bytes);
};

// Each of these is queued on the stream, copies the whole source, and throws std::length_error if
// the destination is smaller. Pageable host memory can make the call wait.

void copy(const StreamRef& stream, const Buffer& to, std::span<const std::byte> from);
void copy(const StreamRef& stream, std::span<std::byte> to, const Buffer& from);
/// Between any two buffers, on one GPU or two.
void copy(const StreamRef& stream, const Buffer& to, const Buffer& from);
/// Sets every whole 32-bit word.
void fill(const StreamRef& stream, const Buffer& buffer, std::uint32_t word);

}  // namespace cudactl
