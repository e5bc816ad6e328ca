# Applies the options that every target of the program and its tests shares.
function(cudactl_common_options target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                               ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  if(CUDACTL_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined
                                             -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=address,undefined)
  endif()
endfunction()

# cudactl_layer(NAME [DEPENDENCY...]) builds every source under src/NAME as cudactl_NAME.
function(cudactl_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(cudactl_${name} STATIC ${sources})
  cudactl_common_options(cudactl_${name})
  target_link_libraries(cudactl_${name} PUBLIC ${ARGN})
endfunction()
