find_package(doctest QUIET)
if(NOT doctest_FOUND)
  message(STATUS "No tests: doctest is missing (sudo apt-get install doctest-dev)")
  return()
endif()

add_custom_target(tests DEPENDS cudactl)
add_subdirectory(fake)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/source_directory ${PROJECT_SOURCE_DIR})
list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_include)
file(CREATE_LINK ${toolkit_include} ${CMAKE_CURRENT_BINARY_DIR}/toolkit_include SYMBOLIC)

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(harness STATIC ${harness_sources})
cudactl_common_options(harness)
cudactl_unite(harness)
cudactl_optimise(harness NONE) # Tests take far longer to optimise than to run.
target_include_directories(harness PUBLIC .)
target_compile_definitions(harness PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                                          $<$<BOOL:${CUDACTL_SANITIZE}>:CUDACTL_SANITIZED>)
target_link_libraries(harness PUBLIC cudactl_cli fake_machine doctest::doctest)

# One executable from the sources, and a CTest entry for each NAME_test.cpp among them.
function(add_tests target label)
  add_executable(${target} ${ARGN})
  cudactl_common_options(${target})
  cudactl_unite(${target})
  target_link_libraries(${target} PRIVATE harness)
  cudactl_optimise(${target} NONE)
  add_dependencies(tests ${target})
  list(FILTER ARGN INCLUDE REGEX "_test\\.cpp$")
  foreach(source IN LISTS ARGN)
    string(REPLACE "_test.cpp" "" name ${source})
    add_test(NAME ${name} COMMAND ${target} --source-file=*tests/${source})
    set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900)
    if(label STREQUAL "gpu")
      set_tests_properties(${name} PROPERTIES RESOURCE_LOCK gpu)
    endif()
  endforeach()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
set(gpu_sources ${sources})
list(FILTER sources EXCLUDE REGEX "^gpu/")
list(FILTER gpu_sources INCLUDE REGEX "^gpu/")
if(CUDACTL_SANITIZE) # These hold files against the program, or repeat what other tests run.
  list(FILTER sources EXCLUDE REGEX "^(catalog/|deploy/|docs/|scripts/|cli/generated|diagnosis/catalogue)")
endif()
set_source_files_properties(main.cpp gpu/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_tests(cudactl_tests anywhere main.cpp ${sources})
if(NOT CUDACTL_SANITIZE) # The real driver does not start under AddressSanitizer's defaults.
  add_tests(cudactl_gpu_tests gpu gpu/main.cpp ${gpu_sources})
  target_link_libraries(cudactl_gpu_tests PRIVATE CUDA::cudart_static)
endif()

# With no record of an earlier run, CTest would start the longest tests last.
set_tests_properties(diagnosis/doctor_scenes diagnosis/real_machines contract/transcripts job/hang
                     probes/stress commands/bench PROPERTIES COST 100)

add_subdirectory(gpucode)
add_subdirectory(trace)
add_subdirectory(fuzz)

# Some toolkits come without nvml.h, and then the test of our own declarations skips itself.
find_path(CUDACTL_NVML_INCLUDE nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(CUDACTL_NVML_INCLUDE)
  target_include_directories(cudactl_tests SYSTEM PRIVATE ${CUDACTL_NVML_INCLUDE})
endif()

# Installs into the build tree, and builds the example against that as an outside project would.
if(NOT CUDACTL_SANITIZE)
  add_test(NAME package
           COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DCXX=${CMAKE_CXX_COMPILER}
                   -DTOOLKIT=${CUDAToolkit_BIN_DIR}/.. -P ${CMAKE_CURRENT_SOURCE_DIR}/package.cmake)
  set_tests_properties(package PROPERTIES LABELS anywhere)
  add_dependencies(tests cudactl_generate)
endif()
add_executable(example example/example.cpp)
cudactl_common_options(example)
target_link_libraries(example PRIVATE cudactl_cuda)
add_dependencies(tests example)
