cmake_minimum_required(VERSION 3.22)
project(cudactl VERSION 0.3.0 LANGUAGES NONE
        DESCRIPTION "Inspect and diagnose NVIDIA GPUs")
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/src/cmake)
include(Compiler)

option(CUDACTL_TESTS "Make the target 'tests' available" ON)
option(CUDACTL_WERROR "Treat compiler warnings as errors" OFF)
option(CUDACTL_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(CUDACTL_UNITY "Compile the sources in a few large units" ON)
set(CUDACTL_UNIT_SIZE 32 CACHE STRING
    "Sources in a unit. 0 is a whole library: less work in all, but up to 3 GB for each compiler")
option(CUDACTL_PORTABLE "Link everything but the C library statically" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON) # Or Make would compile one layer after the other.

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC 12 sees an overlap in any "text" + std::string,
  add_compile_options(-Wno-maybe-uninitialized) # and a read of the value in an empty optional.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CUDACTL_UNITY)
  add_compile_options(-Wno-subobject-linkage) # It takes each source of a unit for a header.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # It finds these inside libstdc++ 12 and doctest's macros.
  add_compile_options(-Wno-deprecated-declarations -Wno-c2y-extensions -Wno-unknown-warning-option)
endif()
if(CUDACTL_WERROR)
  add_compile_options(-Werror)
endif()

include(Dependencies)
include(Layer)

add_subdirectory(src)
include(Install)
if(CUDACTL_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
