#include "cudactl/copy3d.hpp"
#include "cudactl/event.hpp"
#include "cudactl/module.hpp"
#include "cudactl/properties.hpp"
#include "cudactl/resource_view.hpp"
#include "harness/testing.hpp"

using namespace cudactl;

TEST_CASE("every enumeration converts to and from each of its names") {
  for (const Enumeration* type :
       {&enumeration<StreamFlags>(), &enumeration<MemAttach>(), &enumeration<EventFlags>(),
        &enumeration<CUjit_fallback>(), &enumeration<CUcomputemode>(),
        &enumeration<CUarray_format>(), &enumeration<CUresourceViewFormat>(),
        &enumeration<cudaMemcpyKind>(), &enumeration<CUmemorytype>()}) {
    for (const Enumerator& each : type->values) {
      const int value = each.value;
      for (const std::string& name :
           {type->name(value), type->name(value, Spelling::runtime), lower(type->name(value)),
            type->short_name(value), fmt::format("{:#x}", value)}) {
        CHECK_MESSAGE(type->find(name) == value, name);
      }
    }
  }
  CHECK(enumeration<CUjit_fallback>().name(7) == "INVALID CUjit_fallback: 7");
  for (int value = 0; const ViewFormat& format : view_formats()) CHECK(format.value() == value++);
}

TEST_CASE("a view prints in the spelling of its type") {
  CHECK(to_string(CUDA_RESOURCE_VIEW_DESC{CU_RES_VIEW_FORMAT_FLOAT_2X16, 1, 2, 3, 4, 5, 6, 7}) ==
        "CUDA_RESOURCE_VIEW_DESC[format=CU_RES_VIEW_FORMAT_FLOAT_2X16,width=1,height=2,depth=3,"
        "firstMipmapLevel=4,lastMipmapLevel=5,firstLayer=6,lastLayer=7]");
  CHECK(
      to_formatted_string(cudaResourceViewDesc{cudaResViewFormatHalf2, 1})
          .starts_with(
              "CUDA resource view descriptor:\n    format=cudaResViewFormatHalf2\n    width=1\n"));
}

TEST_CASE("the driver's copy counts in bytes what the runtime's counts in elements") {
  const cudaMemcpy3DParms runtime{.srcPos{8, 1, 2},
                                  .srcPtr{reinterpret_cast<void*>(0xf00), 512, 400, 30},
                                  .dstArray = reinterpret_cast<cudaArray_t>(0xff),
                                  .dstPos{3, 4, 5},
                                  .extent{10, 20, 6},
                                  .kind = cudaMemcpyHostToDevice};
  CHECK_HAS(to_string(runtime),
            ",dstArray=cudaArray_t[nativePointer=255],dstPos=cudaPos[x=3,y=4,z=5],");
  CHECK(to_string(to_driver(runtime, 4)) ==
        "CUDA_MEMCPY3D[srcXInBytes=8,srcY=1,srcZ=2,srcLOD=0,srcMemoryType=CU_MEMORYTYPE_HOST,"
        "srcHost=0xf00,srcDevice=0x0,srcArray=CUarray[nativePointer=0x0],srcPitch=512,srcHeight=30,"
        "dstXInBytes=12,dstY=4,dstZ=5,dstLOD=0,dstMemoryType=CU_MEMORYTYPE_ARRAY,dstHost=0x0,"
        "dstDevice=0x0,dstArray=CUarray[nativePointer=0xff],dstPitch=0,dstHeight=0,"
        "WidthInBytes=40,Height=20,Depth=6]");
}

TEST_CASE("handles and properties print in both forms") {
  test::use_fake_driver();
  const Driver driver;
  driver.init();
  const Context context{Device{driver, 0}};
  const StreamRef stream = StreamRef::per_thread(context);
  CHECK(to_string(stream) == "CUstream[nativePointer=0x2]");
  CHECK(to_formatted_string(stream, Spelling::runtime) ==
        "Stream properties:\n    handle=cudaStream_t[nativePointer=2]\n    "
        "flags=cudaStreamDefault\n    priority=0");
  CHECK(to_formatted_string(Event{context, EventFlags::blocking_sync})
            .ends_with("flags=CU_EVENT_BLOCKING_SYNC"));
  CHECK(to_string(read_properties(context.device()))
            .starts_with("cudaDeviceProp[name=NVIDIA H100 80GB HBM3,uuid=GPU-"));
}
