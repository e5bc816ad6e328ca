include(Kernels)

# The public wrapper library. It needs CUDA's headers, and links nothing of NVIDIA's.
cudactl_layer(cuda ${CMAKE_DL_LIBS})

cudactl_layer(support cudactl_fmt nlohmann_json::nlohmann_json)
cudactl_layer(report cudactl_support)
cudactl_layer(worker cudactl_report)
cudactl_layer(host cudactl_support ${CMAKE_DL_LIBS})
cudactl_layer(kernels cudactl_cuda)
cudactl_embed_kernels(cudactl_kernels)
cudactl_layer(diagnosis cudactl_host cudactl_report)
cudactl_layer(commands cudactl_worker cudactl_diagnosis cudactl_kernels Threads::Threads)

set(recording ${CMAKE_CURRENT_SOURCE_DIR}/commands/devices/h100.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recording})
file(READ ${recording} json)
file(CONFIGURE OUTPUT recording.cpp @ONLY CONTENT [[
#include <string_view>
namespace cudactl {
extern const std::string_view h100_recording = R"json(@json@)json";
}
]])
target_sources(cudactl_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/recording.cpp)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/binary/CMakeLists.txt)
  add_subdirectory(binary)
  target_link_libraries(cudactl_commands PUBLIC cudactl_binary)
endif()
cudactl_layer(cli cudactl_commands CLI11::CLI11)

add_executable(cudactl cli/main.cpp)
cudactl_common_options(cudactl)
target_compile_definitions(cudactl PRIVATE CUDACTL_VERSION="${PROJECT_VERSION}")
target_link_libraries(cudactl PRIVATE -Wl,--whole-archive $<TARGET_FILE:cudactl_commands> -Wl,--no-whole-archive cudactl_cli)
set_target_properties(cudactl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(CUDACTL_PORTABLE)
  target_link_options(cudactl PRIVATE -static-libstdc++ -static-libgcc)
endif()
