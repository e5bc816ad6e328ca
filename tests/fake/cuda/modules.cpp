// A module of a program other than cudactl has a kernel of any name but "absent".

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <list>
#include <span>
#include <sstream>
#include <thread>

#include "fake.hpp"

using namespace fake;

struct CUfunc_st {
  const KernelBody* body;
  CUcontext context;
  std::string name;
  unsigned shared_limit = 48 << 10;
};

struct CUmod_st {
  CUcontext context;
  std::list<CUfunc_st> functions;
};

namespace {

bool is_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::strcmp(value, "1") == 0;
}

/// The variable that names PTX decides if it is set at all.
bool is_on(const char* for_ptx, const char* general) {
  return is_on(std::getenv(for_ptx) != nullptr ? for_ptx : general);
}

template <typename T>
T field(const char* bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

/// Chooses an image as an H100's driver was seen to, with none of the product's code.
class Load {
 public:
  Load(const Gpu& gpu, std::span<CUjit_option> options, void** values) : gpu_{gpu} {
    for (const CUjit_option option : options) options_[option] = *values++;
  }

  void take(const char* image) const {
    if (std::strncmp(image, "\x50\xED\x55\xBA", 4) == 0) return take_fatbin(image);
    if (std::strncmp(image, "\177ELF", 4) != 0) return take_ptx(image);
    require(cubin_fits(field<std::uint8_t>(image, image[8] < 8 ? 48 : 49)),
            CUDA_ERROR_NO_BINARY_FOR_GPU);
  }

 private:
  int arch() const {
    return gpu_.attributes.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
           gpu_.attributes.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }
  bool cubin_fits(int built) const { return built / 10 == arch() / 10 && built <= arch(); }

  void take_fatbin(const char* image) const {
    int cubin = 0;
    int ptx = 0;
    int isa = 0;
    const char* const end = image + 16 + field<std::uint64_t>(image, 8);
    for (const char* entry = image + 16; entry < end;
         entry += field<std::uint32_t>(entry, 4) + field<std::uint64_t>(entry, 8)) {
      const int built = field<int>(entry, 28);
      if (entry[0] == 2 && cubin_fits(built)) cubin = std::max(cubin, built);
      if (entry[0] != 1 || built > arch() || built < ptx) continue;
      ptx = built;
      isa = entry[26] * 10 + entry[24];
    }
    const auto fallback = options_.find(CU_JIT_FALLBACK_STRATEGY);
    const bool prefer_ptx = fallback != options_.end() && fallback->second == nullptr;
    const bool passed_over = is_on("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT") ||
                             (prefer_ptx && ptx != 0 && cubin != arch());
    if (cubin != 0 && !passed_over) return;
    require(ptx != 0, CUDA_ERROR_NO_BINARY_FOR_GPU);
    compile(isa);
  }

  /// The only syntax error that it knows is the word "oops".
  void take_ptx(std::string_view text) const {
    require(!text.starts_with("\xEF\xBB\xBF"), CUDA_ERROR_INVALID_IMAGE);
    const auto number_after = [&](std::string_view key) {
      require(text.find(key) != std::string_view::npos, CUDA_ERROR_INVALID_IMAGE);
      return std::stod(std::string{text.substr(text.find(key) + key.size(), 4)});
    };
    compile(static_cast<int>(std::lround(number_after(".version ") * 10)));
    const bool ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    if (ascii && number_after(".target sm_") <= arch() &&
        text.find("oops") == std::string_view::npos) {
      return;
    }
    log(CU_JIT_ERROR_LOG_BUFFER, "ptxas application ptx input, line 8; fatal   : Parsing error");
    throw Refusal{CUDA_ERROR_INVALID_PTX};
  }

  void compile(int isa) const {
    require(!is_on("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"),
            CUDA_ERROR_JIT_COMPILATION_DISABLED);
    // fail=jit:221 is a driver without its compiler; crash=jit and hang=jit spare cubins.
    if (const auto code = machine().fault("jit", &gpu_)) throw Refusal{CUresult(*code)};
    require(isa / 10 + 4 <= machine().cuda_version / 1000, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    note("jit");
    take_time(is_on("CUDA_CACHE_DISABLE") ? nullptr : std::getenv("CUDA_CACHE_PATH"));
    if (is_on("CUDA_CACHE_DISABLE")) {
      log(CU_JIT_INFO_LOG_BUFFER, "ptxas info    : Used 16 registers");
    }
  }

  static void take_time(const char* cache) {
    const std::chrono::milliseconds length{machine().number("jit-ms", 0)};
    const std::string entry = cache != nullptr ? cache + std::string{"/entry"} : "";
    if (length.count() == 0 || std::ifstream{entry}) return;
    std::this_thread::sleep_for(length);
    std::ofstream{entry} << "code";
  }

  void log(CUjit_option buffer, std::string_view text) const {
    if (options_.contains(buffer)) text.copy(static_cast<char*>(options_.at(buffer)), text.size());
  }

  const Gpu& gpu_;
  std::map<CUjit_option, void*> options_;
};

bool is_cudactl() { return std::string_view{program_invocation_short_name}.starts_with("cudactl"); }

/// It stands for any kernel that is not simulated. cudactl itself must never launch a user's.
[[maybe_unused]] const bool user_kernel = add_kernel_body("k", [](const Launch&, void**) -> Work {
  if (is_cudactl()) std::abort();
  static const Duration length{machine().number("kernel-ns", 2000)};
  return [](Time) { return length; };
});

}  // namespace

FAKE_CALL(cuModuleLoadDataEx, 2010, CUmodule* module, const void* image, unsigned count,
          CUjit_option* options, void** values) {
  CUctx_st& context = current_context();
  Load{*context.gpu, {options, count}, values}.take(static_cast<const char*>(image));
  *module = new CUmod_st{&context};
  adopt(*module);
}

FAKE_CALL(cuModuleLoadData, 2000, CUmodule* module, const void* image) {
  fake_cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

FAKE_CALL(cuModuleLoadFatBinary, 2000, CUmodule* module, const void* image) {
  fake_cuModuleLoadData(module, image);
}

FAKE_CALL(cuModuleLoad, 2000, CUmodule* module, const char* path) {
  std::ostringstream image;
  require(static_cast<bool>(image << std::ifstream{path}.rdbuf()), CUDA_ERROR_FILE_NOT_FOUND);
  fake_cuModuleLoadData(module, image.str().c_str());
}

FAKE_CALL(cuModuleUnload, 2000, CUmodule module) {
  retire(module);
  delete module;
}

FAKE_CALL(cuModuleGetFunction, 2000, CUfunction* function, CUmodule module, const char* name) {
  expect_live(module);
  const KernelBody* body = find_kernel(name);
  if (body == nullptr && !is_cudactl() && std::string_view{name} != "absent")
    body = find_kernel("k");
  require(body != nullptr, CUDA_ERROR_NOT_FOUND);
  // fail=burn_wgmma:209 is a driver that cannot load that one kernel.
  if (const auto code = machine().fault(name, module->context->gpu)) throw Refusal{CUresult(*code)};
  *function = &module->functions.emplace_back(CUfunc_st{body, module->context, name});
}

// A library is a module here, and a kernel a function.
FAKE_CALL(cuLibraryLoadData, 12000, CUlibrary* library, const void* image, CUjit_option* options,
          void** values, unsigned count, CUlibraryOption* /*others*/, void** /*other_values*/,
          unsigned /*other_count*/) {
  fake_cuModuleLoadDataEx(reinterpret_cast<CUmodule*>(library), image, count, options, values);
}

FAKE_CALL(cuLibraryUnload, 12000, CUlibrary library) {
  fake_cuModuleUnload(reinterpret_cast<CUmodule>(library));
}

FAKE_CALL(cuLibraryGetKernel, 12000, CUkernel* kernel, CUlibrary library, const char* name) {
  fake_cuModuleGetFunction(reinterpret_cast<CUfunction*>(kernel),
                           reinterpret_cast<CUmodule>(library), name);
}

FAKE_CALL(cuKernelGetFunction, 12000, CUfunction* function, CUkernel kernel) {
  *function = reinterpret_cast<CUfunction>(kernel);
}

#if CUDA_VERSION >= 12030
FAKE_CALL(cuFuncGetName, 12030, const char** name, CUfunction kernel) {
  *name = kernel->name.c_str();
}
#endif

FAKE_CALL(cuFuncGetAttribute, 2020, int* value, CUfunction_attribute attribute,
          CUfunction /*kernel*/) {
  *value = 0;
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) *value = 1024;
  if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) *value = 16;
}

FAKE_CALL(cuFuncSetAttribute, 9000, CUfunction kernel, CUfunction_attribute attribute, int value) {
  const auto& attributes = kernel->context->gpu->attributes;
  require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
          value <= attributes.at(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  kernel->shared_limit = value;
}

FAKE_CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, int* blocks, CUfunction kernel,
          int threads, std::size_t shared) {
  require(threads > 0);
  const auto& attributes = kernel->context->gpu->attributes;
  *blocks = std::min(attributes.at(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                     attributes.at(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / threads);
  const int room = attributes.at(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  if (kernel->body == find_kernel("burn_mma")) *blocks = 1;  // For its registers.
  if (shared > 0) *blocks = std::min(*blocks, room / static_cast<int>(shared));
}

FAKE_CALL(cuLaunchKernel, 4000, CUfunction kernel, unsigned grid_x, unsigned grid_y,
          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
          CUstream handle, void** arguments, void** /*extra*/) {
  CUstream_st& stream = stream_of(handle);
  require(kernel != nullptr && kernel->context == stream.context, CUDA_ERROR_INVALID_HANDLE);
  const Launch launch{stream.context->gpu, stream.priority, grid_x * grid_y * grid_z,
                      block_x * block_y * block_z};
  require(launch.blocks > 0 && launch.threads > 0);
  require(launch.threads <= 1024, CUDA_ERROR_INVALID_VALUE,
          "Block size exceeds the maximum of 1024 threads");
  require(grid_y <= 65535 && grid_z <= 65535 && block_z <= 64 && shared <= kernel->shared_limit);
  enqueue(stream, (*kernel->body)(launch, arguments));
}

FAKE_ENTRY(launch_per_thread, PFN_cuLaunchKernel_v4000, "cuLaunchKernel_ptsz", 7000,
           cuLaunchKernel_ptsz, CUfunction kernel, unsigned grid_x, unsigned grid_y,
           unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
           CUstream handle, void** arguments, void** extra) {
  fake_cuLaunchKernel(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,
                      handle != nullptr ? handle : CU_STREAM_PER_THREAD, arguments, extra);
}

FAKE_CALL(cuLaunchKernelEx, 11060, const CUlaunchConfig* config, CUfunction kernel,
          void** arguments, void** extra) {
  fake_cuLaunchKernel(kernel, config->gridDimX, config->gridDimY, config->gridDimZ,
                      config->blockDimX, config->blockDimY, config->blockDimZ,
                      config->sharedMemBytes, config->hStream, arguments, extra);
}
