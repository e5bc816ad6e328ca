#include "cudactl/copy3d.hpp"

#include "cuda/api.hpp"

namespace cudactl {
namespace {

/// The driver's two structures have these fields in common, and so have the runtime's two.
template <typename DriverCopy>
DriverCopy translate(const auto& from, std::size_t element_bytes, CUmemorytype source,
                     CUmemorytype destination) {
  const auto unit = [&](bool of_array) { return of_array ? element_bytes : 1; };
  DriverCopy to{};

  to.srcXInBytes = from.srcPos.x * unit(from.srcArray != nullptr);
  to.srcY = from.srcPos.y;
  to.srcZ = from.srcPos.z;
  to.srcMemoryType = from.srcArray != nullptr ? CU_MEMORYTYPE_ARRAY : source;
  to.srcArray = reinterpret_cast<CUarray>(from.srcArray);
  if (source == CU_MEMORYTYPE_HOST) to.srcHost = from.srcPtr.ptr;
  if (source != CU_MEMORYTYPE_HOST) to.srcDevice = reinterpret_cast<CUdeviceptr>(from.srcPtr.ptr);
  to.srcPitch = from.srcPtr.pitch;
  to.srcHeight = from.srcPtr.ysize;

  to.dstXInBytes = from.dstPos.x * unit(from.dstArray != nullptr);
  to.dstY = from.dstPos.y;
  to.dstZ = from.dstPos.z;
  to.dstMemoryType = from.dstArray != nullptr ? CU_MEMORYTYPE_ARRAY : destination;
  to.dstArray = reinterpret_cast<CUarray>(from.dstArray);
  if (destination == CU_MEMORYTYPE_HOST) to.dstHost = from.dstPtr.ptr;
  if (destination != CU_MEMORYTYPE_HOST) {
    to.dstDevice = reinterpret_cast<CUdeviceptr>(from.dstPtr.ptr);
  }
  to.dstPitch = from.dstPtr.pitch;
  to.dstHeight = from.dstPtr.ysize;

  to.WidthInBytes = from.extent.width * unit(from.srcArray != nullptr || from.dstArray != nullptr);
  to.Height = from.extent.height;
  to.Depth = from.extent.depth;
  return to;
}

}  // namespace

template <>
const Enumeration& enumeration<cudaMemcpyKind>() {
  static constexpr Enumerator values[]{
      {cudaMemcpyHostToHost, "", "cudaMemcpyHostToHost", "h2h"},
      {cudaMemcpyHostToDevice, "", "cudaMemcpyHostToDevice", "h2d"},
      {cudaMemcpyDeviceToHost, "", "cudaMemcpyDeviceToHost", "d2h"},
      {cudaMemcpyDeviceToDevice, "", "cudaMemcpyDeviceToDevice", "d2d"},
      {cudaMemcpyDefault, "", "cudaMemcpyDefault", "default"},
  };
  static constexpr Enumeration names{"", "cudaMemcpyKind", values};
  return names;
}

template <>
const Enumeration& enumeration<CUmemorytype>() {
  static constexpr Enumerator values[]{
      {CU_MEMORYTYPE_HOST, "CU_MEMORYTYPE_HOST", "", "host"},
      {CU_MEMORYTYPE_DEVICE, "CU_MEMORYTYPE_DEVICE", "", "device"},
      {CU_MEMORYTYPE_ARRAY, "CU_MEMORYTYPE_ARRAY", "", "array"},
      {CU_MEMORYTYPE_UNIFIED, "CU_MEMORYTYPE_UNIFIED", "", "unified"},
  };
  static constexpr Enumeration names{"CUmemorytype", "", values};
  return names;
}

CUDA_MEMCPY3D to_driver(const cudaMemcpy3DParms& parameters, std::size_t element_bytes) noexcept {
  const cudaMemcpyKind kind = parameters.kind;
  const auto type = [kind](cudaMemcpyKind this_side_alone_on_host) {
    if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
    const bool on_host = kind == cudaMemcpyHostToHost || kind == this_side_alone_on_host;
    return on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  };
  return translate<CUDA_MEMCPY3D>(parameters, element_bytes, type(cudaMemcpyHostToDevice),
                                  type(cudaMemcpyDeviceToHost));
}

CUDA_MEMCPY3D_PEER to_driver(const cudaMemcpy3DPeerParms& parameters, std::size_t element_bytes,
                             const Context& source, const Context& destination) noexcept {
  auto result = translate<CUDA_MEMCPY3D_PEER>(parameters, element_bytes, CU_MEMORYTYPE_DEVICE,
                                              CU_MEMORYTYPE_DEVICE);
  result.srcContext = source.get();
  result.dstContext = destination.get();
  return result;
}

// Despite their names, the driver's calls may return before a copy to the device has arrived.

void copy(const Context& context, const CUDA_MEMCPY3D& parameters) {
  const CurrentContext current{context};
  context.api().cuMemcpy3D(&parameters);
  context.synchronize();
}

void copy(const Context& context, const CUDA_MEMCPY3D_PEER& parameters) {
  const CurrentContext current{context};
  context.api().cuMemcpy3DPeer(&parameters);
  context.synchronize();
}

}  // namespace cudactl
