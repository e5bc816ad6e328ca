#include "cudactl/memory.hpp"

#include <stdexcept>

#include "cuda/api.hpp"

namespace cudactl {
namespace {

using Allocation = detail::Handle<CUdeviceptr>;

// With unified addressing, which every 64-bit Linux driver has, a host pointer is a CUdeviceptr.
CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

void free_device(const detail::Api& api, CUdeviceptr address) { api.cuMemFree.attempt(address); }

void free_pinned(const detail::Api& api, CUdeviceptr address) {
  api.cuMemFreeHost.attempt(reinterpret_cast<void*>(address));
}

Allocation allocate_device(const Context& context, std::size_t bytes) {
  const CurrentContext current{context};
  CUdeviceptr address = 0;
  context.api().cuMemAlloc(&address, bytes);
  return {context.api(), address, free_device};
}

Allocation allocate_pinned(const Context& context, std::size_t bytes) {
  const CurrentContext current{context};
  void* pointer = nullptr;
  context.api().cuMemHostAlloc(&pointer, bytes,
                               CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  return {context.api(), address_of(pointer), free_pinned};
}

Allocation allocate_managed(const Context& context, std::size_t bytes) {
  const CurrentContext current{context};
  CUdeviceptr address = 0;
  context.api().cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL);
  return {context.api(), address, free_device};
}

std::size_t fitting(std::size_t room, std::size_t bytes) {
  if (room < bytes) throw std::length_error{"the destination of a copy is smaller than its source"};
  return bytes;
}

}  // namespace

DeviceBuffer::DeviceBuffer(const Context& context, std::size_t bytes)
    : Buffer{context, allocate_device(context, bytes), bytes} {}

PinnedBuffer::PinnedBuffer(const Context& context, std::size_t bytes)
    : HostVisibleBuffer{context, allocate_pinned(context, bytes), bytes} {}

ManagedBuffer::ManagedBuffer(const Context& context, std::size_t bytes)
    : HostVisibleBuffer{context, allocate_managed(context, bytes), bytes} {}

void copy(const StreamRef& stream, const Buffer& to, std::span<const std::byte> from) {
  stream.context().api().cuMemcpyAsync(to.address(), address_of(from.data()),
                                       fitting(to.size(), from.size()), stream.get());
}

void copy(const StreamRef& stream, std::span<std::byte> to, const Buffer& from) {
  stream.context().api().cuMemcpyAsync(address_of(to.data()), from.address(),
                                       fitting(to.size(), from.size()), stream.get());
}

void copy(const StreamRef& stream, const Buffer& to, const Buffer& from) {
  stream.context().api().cuMemcpyAsync(to.address(), from.address(),
                                       fitting(to.size(), from.size()), stream.get());
}

void fill(const StreamRef& stream, const Buffer& buffer, std::uint32_t word) {
  stream.context().api().cuMemsetD32Async(buffer.address(), word, buffer.size() / sizeof word,
                                          stream.get());
}

}  // namespace cudactl
