include(Kernels)

# The public wrapper library. It needs CUDA's headers, and links nothing of NVIDIA's.
cudactl_library(cudactl_cuda)
cudactl_layer(cuda ${CMAKE_DL_LIBS})
set_target_properties(cudactl_cuda PROPERTIES OUTPUT_NAME cudactl EXPORT_NAME cudactl
                                              POSITION_INDEPENDENT_CODE ON)
target_compile_features(cudactl_cuda PUBLIC cxx_std_20)
target_link_libraries(cudactl_cuda INTERFACE $<INSTALL_INTERFACE:CUDA::toolkit>)

# What reads gigabytes or is timed is optimised for speed. The rest mostly waits for the driver, and
# compiles a quarter faster when optimised for size.
cudactl_library(cudactl_readers SPEED)
cudactl_layer(support cudactl_fmt nlohmann_json::nlohmann_json)
cudactl_layer(catalog cudactl_support)
cudactl_layer(files cudactl_support cudactl::archive cudactl::crypto cudactl::z cudactl::zstd cudactl::lz4
              Threads::Threads)
cudactl_layer(loader cudactl_files cudactl_catalog)
cudactl_layer(gpucode cudactl_loader)

cudactl_library(cudactl_machine SIZE)
cudactl_layer(report cudactl_catalog cudactl_files)
cudactl_layer(worker cudactl_report)
cudactl_layer(host cudactl_loader ${CMAKE_DL_LIBS})
cudactl_layer(nvml cudactl_support cudactl_cuda)
cudactl_layer(gpu cudactl_nvml cudactl_host cudactl_cuda cudactl_gpucode cudactl_report)
cudactl_layer(diagnosis cudactl_gpu)
cudactl_layer(fleet cudactl_diagnosis)
cudactl_layer(runner cudactl_fleet cudactl_worker)
cudactl_layer(compat cudactl_runner)
cudactl_layer(top cudactl_runner)
target_compile_definitions(cudactl_machine PRIVATE CUDACTL_VERSION="${PROJECT_VERSION}")

set(recording ${CMAKE_CURRENT_SOURCE_DIR}/diagnosis/h100.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recording})
file(READ ${recording} json)
file(CONFIGURE OUTPUT recording.cpp @ONLY CONTENT [[
#include <string_view>
namespace cudactl {
extern const std::string_view h100_recording = R"json(@json@)json";
}
]])
target_sources(cudactl_machine PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/recording.cpp)

cudactl_library(cudactl_logs SPEED)
cudactl_layer(logs cudactl_diagnosis)
target_compile_options(cudactl_logs PRIVATE $<$<CONFIG:Release>:-O3>)

cudactl_library(cudactl_timed SPEED)
cudactl_layer(kernels cudactl_cuda cudactl_catalog)
cudactl_layer(bench cudactl_runner cudactl_kernels)
cudactl_embed_kernels(cudactl_timed)

add_subdirectory(job/agent)
cudactl_library(cudactl_features SIZE)
cudactl_layer(probes cudactl_runner cudactl_kernels cudactl_compat)
cudactl_layer(python cudactl_runner cudactl_compat cudactl_logs)
cudactl_layer(job cudactl_top cudactl_logs cudactl_agent_library)

cudactl_library(cudactl_cli SIZE)
cudactl_layer(commands cudactl_job cudactl_probes cudactl_bench cudactl_python cudactl_logs cudactl_fleet
              cudactl_top)
cudactl_layer(cli cudactl_commands CLI11::CLI11)

add_executable(cudactl cli/main.cpp)
cudactl_common_options(cudactl)
cudactl_optimise(cudactl SIZE)
target_link_libraries(cudactl PRIVATE cudactl_cli)
set_target_properties(cudactl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(CUDACTL_PORTABLE)
  target_link_options(cudactl PRIVATE -static-libstdc++ -static-libgcc)
endif()

add_executable(cudactl_generate EXCLUDE_FROM_ALL cli/generate/main.cpp)
cudactl_common_options(cudactl_generate)
cudactl_optimise(cudactl_generate SIZE)
target_link_libraries(cudactl_generate PRIVATE cudactl_cli)
add_custom_target(generate cudactl_generate ${PROJECT_SOURCE_DIR}
                  COMMENT "Writing the completions, the man page and the reference")
