add_compile_options(-O1) # In every build: the tests spend more time in it than it takes to compile.

# fake_library(TARGET FILE SOURCE...) builds tests/fake/FILE.
function(fake_library target file)
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                               ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX "" NO_SONAME ON)
  add_dependencies(tests ${target})
endfunction()

add_library(fake_machine STATIC machine.cpp)
set_target_properties(fake_machine PROPERTIES POSITION_INDEPENDENT_CODE ON
                                              CXX_VISIBILITY_PRESET hidden)

file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp)
fake_library(fake_cuda libcuda.so.580.178.04 ${cuda_sources})
cudactl_unite(fake_cuda)
file(GLOB nvml_sources CONFIGURE_DEPENDS nvml/*.cpp)
fake_library(fake_nvml libnvidia-ml.so.580.178.04 ${nvml_sources})
cudactl_unite(fake_nvml)
fake_library(fake_stub stub.so stub_driver.cpp)
fake_library(fake_cuda_11 libcuda.so.520.61.05 stub_driver.cpp)
fake_library(fake_host host.so host.cpp)
target_compile_definitions(fake_stub PRIVATE STUB)
target_link_libraries(fake_cuda PRIVATE fake_machine)
target_link_options(fake_cuda PRIVATE -Wl,-soname,libcuda.so.1,-Bsymbolic)
target_link_libraries(fake_nvml PRIVATE fake_machine)
set_target_properties(fake_cuda fake_nvml PROPERTIES CXX_VISIBILITY_PRESET hidden)

# So that LD_LIBRARY_PATH=build/tests/fake works by hand.
file(CREATE_LINK libcuda.so.580.178.04 ${CMAKE_CURRENT_BINARY_DIR}/libcuda.so.1 SYMBOLIC)
file(CREATE_LINK libcuda.so.1 ${CMAKE_CURRENT_BINARY_DIR}/libcuda.so SYMBOLIC)
file(CREATE_LINK libnvidia-ml.so.580.178.04 ${CMAKE_CURRENT_BINARY_DIR}/libnvidia-ml.so.1 SYMBOLIC)
