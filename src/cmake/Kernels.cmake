set(CUDACTL_NVCC_HOST_COMPILER ${CMAKE_CXX_COMPILER}
    CACHE FILEPATH "The C++ compiler that nvcc preprocesses with; a native one in a cross-build")
set(CUDACTL_ARCHITECTURES "" CACHE STRING
    "The architectures that get cubins, such as 80;90; by default all that nvcc knows")

# cudactl_embed_kernels(TARGET) adds each src/kernels/NAME.cu to TARGET as kernels::NAME_image.
# CMake's own CUDA language support lags behind the toolkit, so nvcc is called directly.
function(cudactl_embed_kernels target)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code
                  OUTPUT_VARIABLE listed COMMAND_ERROR_IS_FATAL ANY)
  if(CUDACTL_ARCHITECTURES)
    set(listed ${CUDACTL_ARCHITECTURES})
  endif()
  string(REGEX MATCHALL "[0-9]+" architectures "${listed}")
  list(SORT architectures COMPARE NATURAL)
  list(JOIN architectures "," architectures)

  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/kernels/*.cu)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/kernels/${name})
    add_custom_command(
      OUTPUT ${stem}_image.cpp
      BYPRODUCTS ${stem}.ptx ${stem}.fatbin
      COMMAND ${CMAKE_COMMAND} -DNVCC=${CUDAToolkit_NVCC_EXECUTABLE}
              -DCXX=${CUDACTL_NVCC_HOST_COMPILER}
              -DSOURCE=${source} -DINCLUDE=${PROJECT_SOURCE_DIR}/src -DNAME=${name} -DSTEM=${stem}
              -DARCHITECTURES=${architectures}
              -P ${PROJECT_SOURCE_DIR}/src/cmake/CompileKernel.cmake
      DEPENDS ${source} ${PROJECT_SOURCE_DIR}/src/cmake/CompileKernel.cmake
      DEPFILE ${stem}.d
      COMMENT "Compiling kernels ${name}.cu"
      VERBATIM)
    target_sources(${target} PRIVATE ${stem}_image.cpp)
    set_source_files_properties(${stem}_image.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
endfunction()
