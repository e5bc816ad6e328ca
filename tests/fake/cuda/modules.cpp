#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>

#include "fake.hpp"

using namespace fake;

struct CUfunc_st {
  const KernelBody* body;
  CUcontext context;
};

struct CUmod_st {
  CUcontext context;
  std::list<CUfunc_st> functions;
};

static bool is_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::strcmp(value, "1") == 0;
}

FAKE_CALL(cuModuleLoadDataEx, 2010, CUmodule* module, const void* image, unsigned /*count*/,
          CUjit_option* /*options*/, void** /*values*/) {
  CUctx_st& context = current_context();
  if (std::memcmp(image, "\x50\xED\x55\xBA", 4) == 0) {
    const int major = context.gpu->attributes.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    require(major >= 7 && major <= 12 && !is_on("CUDA_FORCE_PTX_JIT"),
            CUDA_ERROR_NO_BINARY_FOR_GPU);
  } else {
    require(!is_on("CUDA_DISABLE_PTX_JIT"), CUDA_ERROR_JIT_COMPILATION_DISABLED);
    // fail=jit:221 is a driver without its compiler.
    if (const auto code = machine().fault("jit", context.gpu)) throw Refusal{CUresult(*code)};
    note("jit");
  }
  *module = new CUmod_st{&context};
  adopt(*module);
}

FAKE_CALL(cuModuleUnload, 2000, CUmodule module) {
  retire(module);
  delete module;
}

FAKE_CALL(cuModuleGetFunction, 2000, CUfunction* function, CUmodule module, const char* name) {
  expect_live(module);
  require(find_kernel(name) != nullptr, CUDA_ERROR_NOT_FOUND);
  *function = &module->functions.emplace_back(CUfunc_st{find_kernel(name), module->context});
}

FAKE_CALL(cuFuncGetAttribute, 2020, int* value, CUfunction_attribute attribute,
          CUfunction /*kernel*/) {
  *value = 0;
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) *value = 1024;
  if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) *value = 16;
}

FAKE_CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, int* blocks, CUfunction kernel,
          int threads, std::size_t /*shared*/) {
  require(threads > 0);
  const auto& attributes = kernel->context->gpu->attributes;
  *blocks = std::min(attributes.at(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                     attributes.at(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / threads);
}

FAKE_CALL(cuLaunchKernel, 4000, CUfunction kernel, unsigned grid_x, unsigned grid_y,
          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
          unsigned /*shared*/, CUstream handle, void** arguments, void** /*extra*/) {
  CUstream_st& stream = stream_of(handle);
  require(kernel->context == stream.context, CUDA_ERROR_INVALID_HANDLE);
  const Launch launch{stream.context->gpu, stream.priority, grid_x * grid_y * grid_z,
                      block_x * block_y * block_z};
  require(launch.blocks > 0 && launch.threads > 0 && launch.threads <= 1024);
  enqueue(stream, (*kernel->body)(launch, arguments));
}
