#pragma once

#include <cuda.h>
#include <driver_types.h>

#include <concepts>
#include <cstddef>
#include <string>

#include "cudactl/context.hpp"
#include "cudactl/structure.hpp"

namespace cudactl {

template <>
const Enumeration& enumeration<cudaMemcpyKind>();
template <>
const Enumeration& enumeration<CUmemorytype>();

/// The runtime counts an array's side in elements, and the driver counts all in bytes.
/// `element_bytes` is the size of the elements of whichever arrays take part. A pitched
/// side's x stays in bytes, as documented, though cudaMemcpy3D scales it where an array takes part.
CUDA_MEMCPY3D to_driver(const cudaMemcpy3DParms& parameters, std::size_t element_bytes) noexcept;
/// The two contexts stand in for the parameters' two device numbers.
CUDA_MEMCPY3D_PEER to_driver(const cudaMemcpy3DPeerParms& parameters, std::size_t element_bytes,
                             const Context& source, const Context& destination) noexcept;

/// Both have finished when they return. The driver cannot see where host memory ends.
void copy(const Context& context, const CUDA_MEMCPY3D& parameters);
void copy(const Context& context, const CUDA_MEMCPY3D_PEER& parameters);

Structure describe(const cudaMemcpy3DParms& parameters);
Structure describe(const cudaMemcpy3DPeerParms& parameters);
Structure describe(const CUDA_MEMCPY3D& parameters);
Structure describe(const CUDA_MEMCPY3D_PEER& parameters);

template <typename T>
concept Copy3D = std::same_as<T, cudaMemcpy3DParms> || std::same_as<T, cudaMemcpy3DPeerParms> ||
                 std::same_as<T, CUDA_MEMCPY3D> || std::same_as<T, CUDA_MEMCPY3D_PEER>;

/// `cudaMemcpy3DParms[srcArray=...,srcPos=cudaPos[x=0,y=0,z=0],...]`.
std::string to_string(const Copy3D auto& parameters) { return to_string(describe(parameters)); }
/// The "Parameters for cudaMemcopy3D:" block, or its like.
std::string to_formatted_string(const Copy3D auto& parameters) {
  return to_formatted_string(describe(parameters));
}

}  // namespace cudactl
