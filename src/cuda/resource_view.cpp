#include "cudactl/resource_view.hpp"

#include <algorithm>
#include <array>

namespace cudactl {
namespace {

constexpr auto u8 = CU_AD_FORMAT_UNSIGNED_INT8;
constexpr auto s8 = CU_AD_FORMAT_SIGNED_INT8;
constexpr auto u16 = CU_AD_FORMAT_UNSIGNED_INT16;
constexpr auto s16 = CU_AD_FORMAT_SIGNED_INT16;
constexpr auto u32 = CU_AD_FORMAT_UNSIGNED_INT32;
constexpr auto s32 = CU_AD_FORMAT_SIGNED_INT32;
constexpr auto f16 = CU_AD_FORMAT_HALF;
constexpr auto f32 = CU_AD_FORMAT_FLOAT;

#define NAMES(driver, runtime, short_name)                                                   \
  {CU_RES_VIEW_FORMAT_##driver, "CU_RES_VIEW_FORMAT_" #driver, "cudaResViewFormat" #runtime, \
   short_name}

constexpr ViewFormat format_table[]{
    {NAMES(NONE, None, "none")},
    {NAMES(UINT_1X8, UnsignedChar1, "uint_1x8"), Element{u8, 1}},
    {NAMES(UINT_2X8, UnsignedChar2, "uint_2x8"), Element{u8, 2}},
    {NAMES(UINT_4X8, UnsignedChar4, "uint_4x8"), Element{u8, 4}},
    {NAMES(SINT_1X8, SignedChar1, "sint_1x8"), Element{s8, 1}},
    {NAMES(SINT_2X8, SignedChar2, "sint_2x8"), Element{s8, 2}},
    {NAMES(SINT_4X8, SignedChar4, "sint_4x8"), Element{s8, 4}},
    {NAMES(UINT_1X16, UnsignedShort1, "uint_1x16"), Element{u16, 1}},
    {NAMES(UINT_2X16, UnsignedShort2, "uint_2x16"), Element{u16, 2}},
    {NAMES(UINT_4X16, UnsignedShort4, "uint_4x16"), Element{u16, 4}},
    {NAMES(SINT_1X16, SignedShort1, "sint_1x16"), Element{s16, 1}},
    {NAMES(SINT_2X16, SignedShort2, "sint_2x16"), Element{s16, 2}},
    {NAMES(SINT_4X16, SignedShort4, "sint_4x16"), Element{s16, 4}},
    {NAMES(UINT_1X32, UnsignedInt1, "uint_1x32"), Element{u32, 1}},
    {NAMES(UINT_2X32, UnsignedInt2, "uint_2x32"), Element{u32, 2}},
    {NAMES(UINT_4X32, UnsignedInt4, "uint_4x32"), Element{u32, 4}},
    {NAMES(SINT_1X32, SignedInt1, "sint_1x32"), Element{s32, 1}},
    {NAMES(SINT_2X32, SignedInt2, "sint_2x32"), Element{s32, 2}},
    {NAMES(SINT_4X32, SignedInt4, "sint_4x32"), Element{s32, 4}},
    {NAMES(FLOAT_1X16, Half1, "float_1x16"), Element{f16, 1}},
    {NAMES(FLOAT_2X16, Half2, "float_2x16"), Element{f16, 2}},
    {NAMES(FLOAT_4X16, Half4, "float_4x16"), Element{f16, 4}},
    {NAMES(FLOAT_1X32, Float1, "float_1x32"), Element{f32, 1}},
    {NAMES(FLOAT_2X32, Float2, "float_2x32"), Element{f32, 2}},
    {NAMES(FLOAT_4X32, Float4, "float_4x32"), Element{f32, 4}},
    {NAMES(UNSIGNED_BC1, UnsignedBlockCompressed1, "unsigned_bc1"), Element{u32, 2}, true},
    {NAMES(UNSIGNED_BC2, UnsignedBlockCompressed2, "unsigned_bc2"), Element{u32, 4}, true},
    {NAMES(UNSIGNED_BC3, UnsignedBlockCompressed3, "unsigned_bc3"), Element{u32, 4}, true},
    {NAMES(UNSIGNED_BC4, UnsignedBlockCompressed4, "unsigned_bc4"), Element{u32, 2}, true},
    {NAMES(SIGNED_BC4, SignedBlockCompressed4, "signed_bc4"), Element{u32, 2}, true},
    {NAMES(UNSIGNED_BC5, UnsignedBlockCompressed5, "unsigned_bc5"), Element{u32, 4}, true},
    {NAMES(SIGNED_BC5, SignedBlockCompressed5, "signed_bc5"), Element{u32, 4}, true},
    {NAMES(UNSIGNED_BC6H, UnsignedBlockCompressed6H, "unsigned_bc6h"), Element{u32, 4}, true},
    {NAMES(SIGNED_BC6H, SignedBlockCompressed6H, "signed_bc6h"), Element{u32, 4}, true},
    {NAMES(UNSIGNED_BC7, UnsignedBlockCompressed7, "unsigned_bc7"), Element{u32, 4}, true},
};

#undef NAMES

Structure describe_view(const auto& view, std::string type_name, Spelling spelling) {
  return {std::move(type_name),
          "CUDA resource view descriptor:",
          {{"format", enumeration<CUresourceViewFormat>().name(view.format, spelling)},
           {"width", std::to_string(view.width)},
           {"height", std::to_string(view.height)},
           {"depth", std::to_string(view.depth)},
           {"firstMipmapLevel", std::to_string(view.firstMipmapLevel)},
           {"lastMipmapLevel", std::to_string(view.lastMipmapLevel)},
           {"firstLayer", std::to_string(view.firstLayer)},
           {"lastLayer", std::to_string(view.lastLayer)}}};
}

}  // namespace

template <>
const Enumeration& enumeration<CUresourceViewFormat>() {
  static constexpr auto values = [] {
    std::array<Enumerator, std::size(format_table)> all{};
    std::ranges::transform(format_table, all.begin(), &ViewFormat::names);
    return all;
  }();
  static constexpr Enumeration names{"CUresourceViewFormat", "cudaResourceViewFormat", values};
  return names;
}

std::span<const ViewFormat> view_formats() { return format_table; }

Structure describe(const CUDA_RESOURCE_VIEW_DESC& view) {
  return describe_view(view, "CUDA_RESOURCE_VIEW_DESC", Spelling::driver);
}

Structure describe(const cudaResourceViewDesc& view) {
  return describe_view(view, "cudaResourceViewDesc", Spelling::runtime);
}

}  // namespace cudactl
