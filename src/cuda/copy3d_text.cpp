#include <array>
#include <charconv>

#include "cudactl/copy3d.hpp"

namespace cudactl {
namespace {

using Fields = decltype(Structure::fields);

std::string address_text(std::uintptr_t address) {
  std::array<char, 24> digits{};
  std::to_chars(digits.data(), digits.data() + digits.size() - 1, address, 16);
  return std::string{"0x"} + digits.data();
}

std::string address_text(const void* pointer) {
  return address_text(reinterpret_cast<std::uintptr_t>(pointer));
}

std::string nested(const char* type_name, Fields fields) {
  return to_string(Structure{type_name, "", std::move(fields)});
}

Fields::value_type number(std::string key, auto value) {
  return {std::move(key), std::to_string(value)};
}

void add_side(Fields& fields, const std::string& side, cudaArray_t array, const cudaPos& position,
              const cudaPitchedPtr& memory) {
  fields.emplace_back(
      side + "Array",
      array != nullptr ? handle_to_string("cudaArray_t", array, Spelling::runtime) : "null");
  fields.emplace_back(side + "Pos",
                      nested("cudaPos", {number("x", position.x), number("y", position.y),
                                         number("z", position.z)}));
  fields.emplace_back(side + "Ptr", nested("cudaPitchedPtr", {{"ptr", address_text(memory.ptr)},
                                                              number("pitch", memory.pitch),
                                                              number("xsize", memory.xsize),
                                                              number("ysize", memory.ysize)}));
}

void add_extent(Fields& fields, const cudaExtent& extent) {
  fields.emplace_back("extent", nested("cudaExtent", {number("width", extent.width),
                                                      number("height", extent.height),
                                                      number("depth", extent.depth)}));
}

template <typename DriverCopy>
Fields driver_fields(const DriverCopy& copy) {
  const auto array = [](CUarray handle) {
    return handle_to_string("CUarray", handle, Spelling::driver);
  };
  Fields fields{number("srcXInBytes", copy.srcXInBytes),
                number("srcY", copy.srcY),
                number("srcZ", copy.srcZ),
                number("srcLOD", copy.srcLOD),
                {"srcMemoryType", to_string(copy.srcMemoryType)},
                {"srcHost", address_text(copy.srcHost)},
                {"srcDevice", address_text(copy.srcDevice)},
                {"srcArray", array(copy.srcArray)},
                number("srcPitch", copy.srcPitch),
                number("srcHeight", copy.srcHeight),
                number("dstXInBytes", copy.dstXInBytes),
                number("dstY", copy.dstY),
                number("dstZ", copy.dstZ),
                number("dstLOD", copy.dstLOD),
                {"dstMemoryType", to_string(copy.dstMemoryType)},
                {"dstHost", address_text(copy.dstHost)},
                {"dstDevice", address_text(copy.dstDevice)},
                {"dstArray", array(copy.dstArray)},
                number("dstPitch", copy.dstPitch),
                number("dstHeight", copy.dstHeight),
                number("WidthInBytes", copy.WidthInBytes),
                number("Height", copy.Height),
                number("Depth", copy.Depth)};
  if constexpr (std::is_same_v<DriverCopy, CUDA_MEMCPY3D_PEER>) {
    fields.emplace_back("srcContext",
                        handle_to_string("CUcontext", copy.srcContext, Spelling::driver));
    fields.emplace_back("dstContext",
                        handle_to_string("CUcontext", copy.dstContext, Spelling::driver));
  }
  return fields;
}

}  // namespace

// "Memcopy" is how JCuda spells these headings.

Structure describe(const cudaMemcpy3DParms& parameters) {
  Fields fields;
  add_side(fields, "src", parameters.srcArray, parameters.srcPos, parameters.srcPtr);
  add_side(fields, "dst", parameters.dstArray, parameters.dstPos, parameters.dstPtr);
  add_extent(fields, parameters.extent);
  fields.emplace_back("kind", to_string(parameters.kind));
  return {"cudaMemcpy3DParms", "Parameters for cudaMemcopy3D:", fields};
}

Structure describe(const cudaMemcpy3DPeerParms& parameters) {
  Fields fields;
  add_side(fields, "src", parameters.srcArray, parameters.srcPos, parameters.srcPtr);
  fields.push_back(number("srcDevice", parameters.srcDevice));
  add_side(fields, "dst", parameters.dstArray, parameters.dstPos, parameters.dstPtr);
  fields.push_back(number("dstDevice", parameters.dstDevice));
  add_extent(fields, parameters.extent);
  return {"cudaMemcpy3DPeerParms", "Parameters for cudaMemcopy3DPeer:", fields};
}

Structure describe(const CUDA_MEMCPY3D& parameters) {
  return {"CUDA_MEMCPY3D", "Parameters for cuMemcpy3D:", driver_fields(parameters)};
}

Structure describe(const CUDA_MEMCPY3D_PEER& parameters) {
  return {"CUDA_MEMCPY3D_PEER", "Parameters for cuMemcpy3DPeer:", driver_fields(parameters)};
}

}  // namespace cudactl
