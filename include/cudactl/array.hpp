#pragma once

#include <cuda.h>

#include <cstddef>

#include "cudactl/context.hpp"
#include "cudactl/enums.hpp"

namespace cudactl {

/// The eight plain channel types, "uint8" to "float32".
template <>
const Enumeration& enumeration<CUarray_format>();

/// What each cell of an array holds.
struct Element {
  CUarray_format format = CU_AD_FORMAT_UNSIGNED_INT8;
  unsigned channels = 1;

  std::size_t channel_bytes() const noexcept;
  std::size_t bytes() const noexcept { return channel_bytes() * channels; }

  friend bool operator==(const Element&, const Element&) = default;
};

/// "uint32x2".
std::string to_string(Element element);

/// Owns a CUDA array: memory in the opaque layout that textures read.
class Array {
 public:
  Array(const Context& context, const CUDA_ARRAY3D_DESCRIPTOR& descriptor);

  CUarray get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<CUarray> handle_;
};

/// Owns an array with mipmap levels, each half the size of the one before.
class MipmappedArray {
 public:
  MipmappedArray(const Context& context, const CUDA_ARRAY3D_DESCRIPTOR& descriptor,
                 unsigned levels);

  /// Valid as long as this object.
  CUarray level(unsigned number) const;

  CUmipmappedArray get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<CUmipmappedArray> handle_;
};

/// Owns a texture object. Its array must outlive it.
class Texture {
 public:
  /// Without a view, the texture has the array's own format and size.
  Texture(const Context& context, const CUDA_RESOURCE_DESC& resource,
          const CUDA_TEXTURE_DESC& sampling, const CUDA_RESOURCE_VIEW_DESC* view = nullptr);

  CUtexObject get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<CUtexObject> handle_;
};

/// An array as the resource of a Texture.
CUDA_RESOURCE_DESC as_resource(const Array& array) noexcept;
CUDA_RESOURCE_DESC as_resource(const MipmappedArray& array) noexcept;

}  // namespace cudactl
