#include "catalog/libraries.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cudactl::catalog {
namespace {

constexpr int first_soname_major = 11;

// A longer stem or prefix of symbols stands before a shorter one.
// clang-format off
constexpr auto library_table = std::to_array<NvidiaLibrary>({
    {.stem = "libcublasLt", .title = "cuBLAS", .symbols = "cublasLt", .wheel = "nvidia-cublas",
     .wheel_13 = "nvidia-cublas", .conda = "libcublas", .sonames = {"11", "12", "13"},
     .is_tuned = true},
    {.stem = "libcublas", .title = "cuBLAS", .symbols = "cublas", .wheel = "nvidia-cublas",
     .wheel_13 = "nvidia-cublas", .conda = "libcublas", .sonames = {"11", "12", "13"},
     .is_tuned = true},
    {.stem = "libcudnn", .title = "cuDNN", .symbols = "cudnn", .wheel = "nvidia-cudnn",
     .wheel_13 = "nvidia-cudnn-cu13", .conda = "cudnn", .shares_directory = true,
     .is_tuned = true},
    {.stem = "libcudss", .title = "cuDSS", .symbols = "cudss", .wheel = "nvidia-cudss",
     .wheel_13 = "nvidia-cudss-cu13", .conda = "libcudss", .is_tuned = true},
    {.stem = "libcudart", .title = "the CUDA runtime", .symbols = "cuda",
     .wheel = "nvidia-cuda-runtime", .wheel_13 = "nvidia-cuda-runtime", .conda = "cuda-cudart",
     .sonames = {"11.0", "12", "13"}},
    {.stem = "libcufft", .title = "cuFFT", .symbols = "cufft", .wheel = "nvidia-cufft",
     .wheel_13 = "nvidia-cufft", .conda = "libcufft", .sonames = {"10", "11", "12"},
     .is_tuned = true},
    {.stem = "libcufile", .title = "cuFile", .symbols = "cuFile", .wheel = "nvidia-cufile",
     .wheel_13 = "nvidia-cufile", .conda = "libcufile", .sonames = {"0", "0", "0"},
     .is_on_demand = true},
    {.stem = "libcupti", .title = "CUPTI", .symbols = "cupti", .wheel = "nvidia-cuda-cupti",
     .wheel_13 = "nvidia-cuda-cupti", .conda = "cuda-cupti", .sonames = {"", "12", "13"},
     .is_on_demand = true},
    {.stem = "libcurand", .title = "cuRAND", .symbols = "curand", .wheel = "nvidia-curand",
     .wheel_13 = "nvidia-curand", .conda = "libcurand", .sonames = {"10", "10", "10"},
     .is_tuned = true},
    {.stem = "libcusolver", .title = "cuSOLVER", .symbols = "cusolver", .wheel = "nvidia-cusolver",
     .wheel_13 = "nvidia-cusolver", .conda = "libcusolver", .sonames = {"11", "11", "12"},
     .is_tuned = true},
    {.stem = "libcusparseLt", .title = "cuSPARSELt", .symbols = "cusparseLt",
     .wheel = "nvidia-cusparselt", .wheel_13 = "nvidia-cusparselt-cu13", .conda = "cusparselt",
     .shares_directory = true, .is_tuned = true},
    {.stem = "libcusparse", .title = "cuSPARSE", .symbols = "cusparse", .wheel = "nvidia-cusparse",
     .wheel_13 = "nvidia-cusparse", .conda = "libcusparse", .sonames = {"11", "12", "12"},
     .is_tuned = true},
    {.stem = "libcutensor", .title = "cuTENSOR", .symbols = "cutensor", .wheel = "cutensor",
     .wheel_13 = "cutensor-cu13", .conda = "cutensor", .shares_directory = true, .is_tuned = true},
    {.stem = "libnccl", .title = "NCCL", .symbols = "nccl", .wheel = "nvidia-nccl",
     .wheel_13 = "nvidia-nccl-cu13", .conda = "nccl", .sonames = {"2", "2", "2"},
     .shares_directory = true, .is_tuned = true},
    {.stem = "libnpp", .title = "NPP", .symbols = "npp", .wheel = "nvidia-npp",
     .wheel_13 = "nvidia-npp", .conda = "libnpp", .sonames = {"11", "12", "13"}, .is_tuned = true},
    {.stem = "libnvfatbin", .title = "nvFatbin", .symbols = "nvFatbin", .wheel = "nvidia-nvfatbin",
     .wheel_13 = "nvidia-nvfatbin", .conda = "libnvfatbin", .sonames = {"", "12", "13"}},
    {.stem = "libnvinfer", .title = "TensorRT", .symbols = "createInfer", .is_tuned = true},
    {.stem = "libnvJitLink", .title = "nvJitLink", .symbols = "nvJitLink",
     .wheel = "nvidia-nvjitlink", .wheel_13 = "nvidia-nvjitlink", .conda = "libnvjitlink",
     .sonames = {"", "12", "13"}},
    {.stem = "libnvjpeg", .title = "nvJPEG", .symbols = "nvjpeg", .wheel = "nvidia-nvjpeg",
     .wheel_13 = "nvidia-nvjpeg", .conda = "libnvjpeg", .sonames = {"11", "12", "13"},
     .is_tuned = true},
    {.stem = "libnvrtc", .title = "NVRTC", .symbols = "nvrtc", .wheel = "nvidia-cuda-nvrtc",
     .wheel_13 = "nvidia-cuda-nvrtc", .conda = "cuda-nvrtc", .sonames = {"11.2", "12", "13"}},
    {.stem = "libnvshmem", .title = "NVSHMEM", .symbols = "nvshmem", .wheel = "nvidia-nvshmem",
     .wheel_13 = "nvidia-nvshmem-cu13", .conda = "libnvshmem3", .shares_directory = true,
     .is_on_demand = true},
    {.stem = "libnvToolsExt", .title = "NVTX", .symbols = "nvtx", .wheel = "nvidia-nvtx",
     .wheel_13 = "nvidia-nvtx", .conda = "cuda-nvtx", .sonames = {"1", "1", ""}},
    {.stem = "libnvvm", .title = "NVVM", .symbols = "nvvm", .wheel = "nvidia-cuda-nvcc",
     .wheel_13 = "nvidia-nvvm", .conda = "cuda-nvvm-impl", .sonames = {"4", "4", "4"}},
});
// clang-format on

std::string_view first_number_of(std::string_view version) {
  return version.substr(0, version.find('.'));
}

}  // namespace

std::string NvidiaLibrary::soname(int cuda_major) const {
  const auto index = static_cast<std::size_t>(cuda_major - first_soname_major);
  if (index >= sonames.size() || sonames.at(index).empty()) return "";
  return fmt::format("{}.so.{}", stem, sonames.at(index));
}

std::string NvidiaLibrary::wheel_for(int cuda_major) const {
  if (wheel.empty() || cuda_major < first_soname_major) return "";
  return cuda_major >= 13 ? std::string{wheel_13} : fmt::format("{}-cu{}", wheel, cuda_major);
}

const NvidiaLibrary* nvidia_library(std::string_view file_name) {
  const auto* const found = std::ranges::find_if(
      library_table, [&](const NvidiaLibrary& each) { return file_name.starts_with(each.stem); });
  return found != library_table.end() ? found : nullptr;
}

const NvidiaLibrary* nvidia_library_defining(std::string_view symbol) {
  symbol.remove_prefix(std::min(symbol.find_first_not_of('_'), symbol.size()));
  const auto* const found = std::ranges::find_if(
      library_table, [&](const NvidiaLibrary& each) { return symbol.starts_with(each.symbols); });
  return found != library_table.end() ? found : nullptr;
}

int cuda_major_in_name(std::string_view file_name) {
  const NvidiaLibrary* const library = nvidia_library(file_name);
  const auto suffix = file_name.find(".so.");
  if (library == nullptr || suffix == std::string_view::npos) return 0;
  const auto fits = [&](std::string_view soname) {
    return !soname.empty() &&
           first_number_of(soname) == first_number_of(file_name.substr(suffix + 4));
  };
  if (std::ranges::count_if(library->sonames, fits) != 1) return 0;
  return first_soname_major +
         static_cast<int>(std::ranges::find_if(library->sonames, fits) - library->sonames.begin());
}

}  // namespace cudactl::catalog
