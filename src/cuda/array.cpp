#include "cudactl/array.hpp"

#include "cuda/api.hpp"

namespace cudactl {
namespace {

detail::Handle<CUarray> create_array(const Context& context,
                                     const CUDA_ARRAY3D_DESCRIPTOR& descriptor) {
  const CurrentContext current{context};
  CUarray array = nullptr;
  context.api().cuArray3DCreate(&array, &descriptor);
  return {context.api(), array,
          [](const detail::Api& api, CUarray owned) { api.cuArrayDestroy.attempt(owned); }};
}

detail::Handle<CUmipmappedArray> create_levels(const Context& context,
                                               const CUDA_ARRAY3D_DESCRIPTOR& descriptor,
                                               unsigned levels) {
  const CurrentContext current{context};
  CUmipmappedArray array = nullptr;
  context.api().cuMipmappedArrayCreate(&array, &descriptor, levels);
  return {context.api(), array, [](const detail::Api& api, CUmipmappedArray owned) {
            api.cuMipmappedArrayDestroy.attempt(owned);
          }};
}

detail::Handle<CUtexObject> create_texture(const Context& context,
                                           const CUDA_RESOURCE_DESC& resource,
                                           const CUDA_TEXTURE_DESC& sampling,
                                           const CUDA_RESOURCE_VIEW_DESC* view) {
  const CurrentContext current{context};
  CUtexObject texture = 0;
  context.api().cuTexObjectCreate(&texture, &resource, &sampling, view);
  return {context.api(), texture,
          [](const detail::Api& api, CUtexObject owned) { api.cuTexObjectDestroy.attempt(owned); }};
}

}  // namespace

template <>
const Enumeration& enumeration<CUarray_format>() {
  static constexpr Enumerator values[]{
      {CU_AD_FORMAT_UNSIGNED_INT8, "CU_AD_FORMAT_UNSIGNED_INT8", "", "uint8"},
      {CU_AD_FORMAT_UNSIGNED_INT16, "CU_AD_FORMAT_UNSIGNED_INT16", "", "uint16"},
      {CU_AD_FORMAT_UNSIGNED_INT32, "CU_AD_FORMAT_UNSIGNED_INT32", "", "uint32"},
      {CU_AD_FORMAT_SIGNED_INT8, "CU_AD_FORMAT_SIGNED_INT8", "", "int8"},
      {CU_AD_FORMAT_SIGNED_INT16, "CU_AD_FORMAT_SIGNED_INT16", "", "int16"},
      {CU_AD_FORMAT_SIGNED_INT32, "CU_AD_FORMAT_SIGNED_INT32", "", "int32"},
      {CU_AD_FORMAT_HALF, "CU_AD_FORMAT_HALF", "", "float16"},
      {CU_AD_FORMAT_FLOAT, "CU_AD_FORMAT_FLOAT", "", "float32"},
  };
  static constexpr Enumeration names{"CUarray_format", "", values};
  return names;
}

std::size_t Element::channel_bytes() const noexcept {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 2;
    default: return 4;
  }
}

std::string to_string(Element element) {
  return enumeration<CUarray_format>().short_name(element.format) + 'x' +
         std::to_string(element.channels);
}

Array::Array(const Context& context, const CUDA_ARRAY3D_DESCRIPTOR& descriptor)
    : handle_{create_array(context, descriptor)} {}

MipmappedArray::MipmappedArray(const Context& context, const CUDA_ARRAY3D_DESCRIPTOR& descriptor,
                               unsigned levels)
    : handle_{create_levels(context, descriptor, levels)} {}

CUarray MipmappedArray::level(unsigned number) const {
  CUarray array = nullptr;
  handle_.api().cuMipmappedArrayGetLevel(&array, get(), number);
  return array;
}

Texture::Texture(const Context& context, const CUDA_RESOURCE_DESC& resource,
                 const CUDA_TEXTURE_DESC& sampling, const CUDA_RESOURCE_VIEW_DESC* view)
    : handle_{create_texture(context, resource, sampling, view)} {}

CUDA_RESOURCE_DESC as_resource(const Array& array) noexcept {
  CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_ARRAY, .res{.reserved{}}};
  resource.res.array.hArray = array.get();
  return resource;
}

CUDA_RESOURCE_DESC as_resource(const MipmappedArray& array) noexcept {
  CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, .res{.reserved{}}};
  resource.res.mipmap.hMipmappedArray = array.get();
  return resource;
}

}  // namespace cudactl
