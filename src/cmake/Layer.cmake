# Applies the options that every target of the program and its tests shares.
function(cudactl_common_options target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                               ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  if(CUDACTL_PORTABLE)
    target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
    target_link_options(${target} PRIVATE -Wl,--gc-sections)
  endif()
  if(CUDACTL_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined
                                             -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=address,undefined -no-pie)
    # UBSan's checks inside the system's headers would add many relocations to the start of
    # each process. AddressSanitizer still looks there.
    target_compile_options(${target} PRIVATE
      $<$<CXX_COMPILER_ID:Clang>:-fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/src/cmake/unsanitized.txt>)
  endif()
endfunction()

# Compiles a target's sources in a few large units, which share their templates. So names in
# anonymous namespaces must differ within a library, and among the tests.
function(cudactl_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CUDACTL_UNITY}
                                             UNITY_BUILD_BATCH_SIZE ${CUDACTL_UNIT_SIZE})
endfunction()

# Optimises a target at a level, SPEED, SIZE or NONE, and starts it from the precompiled header of
# that level. A compiler cache does better without one.
function(cudactl_optimise target level)
  set(SPEED $<$<CONFIG:Release>:-O2>)
  set(SIZE $<$<CONFIG:Release>:-Os>)
  set(NONE -O0)
  target_compile_options(${target} PRIVATE ${${level}})
  if(CMAKE_CXX_COMPILER_LAUNCHER)
    return()
  endif()
  if(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    set(level NONE)
  endif()
  set(header cudactl_precompiled_${level})
  if(NOT TARGET ${header})
    file(CONFIGURE OUTPUT empty.cpp CONTENT "")
    add_library(${header} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
    cudactl_common_options(${header})
    target_compile_options(${header} PRIVATE $<$<CONFIG:Release>:${${level}}>)
    target_link_libraries(${header} PRIVATE cudactl_fmt)
    target_precompile_headers(${header} PRIVATE ${PROJECT_SOURCE_DIR}/src/cmake/precompiled.hpp)
  endif()
  target_link_libraries(${target} PRIVATE cudactl_fmt)
  target_precompile_headers(${target} REUSE_FROM ${header})
endfunction()

# cudactl_library(NAME [LEVEL]) begins the static library that holds the layers declared after it.
function(cudactl_library name)
  add_library(${name} STATIC)
  cudactl_common_options(${name})
  cudactl_unite(${name})
  if(ARGN)
    cudactl_optimise(${name} ${ARGN})
  endif()
  set(cudactl_current_library ${name} PARENT_SCOPE)
endfunction()

# cudactl_layer(NAME [DEPENDENCY...]) adds every source under src/NAME to the current library, and
# makes cudactl_NAME a name for that. scripts/check_layers.py holds the includes to these lists.
function(cudactl_layer name)
  set(library ${cudactl_current_library})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|/job/agent/[^/]*$") # These are built apart.
  target_sources(${library} PRIVATE ${sources})
  if(NOT TARGET cudactl_${name})
    add_library(cudactl_${name} ALIAS ${library})
  endif()
  foreach(dependency IN LISTS ARGN)
    set(owner "")
    if(TARGET ${dependency})
      get_target_property(owner ${dependency} ALIASED_TARGET)
    endif()
    if(NOT owner STREQUAL library)
      target_link_libraries(${library} PUBLIC ${dependency})
    endif()
  endforeach()
endfunction()
