# Each NAME.cpp here defines LLVMFuzzerTestOneInput, and `scripts/fuzz NAME` runs it. Comments at
# its top say what it needs, so that little has to be built. Each may be repeated or left out:
#   // Sources: python/metadata.cpp          Under src/, and of no library that is linked.
#   // Links: cudactl_logs cudactl::z        Layers and libraries. That of support/ comes unasked.
#   // Seeds: cp "$root"/tests/saved/* .     A shell command that is run in the corpus.
file(GLOB fuzzers CONFIGURE_DEPENDS *.cpp)

if(NOT CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  # In any other build they are only there for the linter, which proves that they still compile.
  add_library(fuzzers OBJECT ${fuzzers})
  cudactl_common_options(fuzzers)
  cudactl_optimise(fuzzers NONE)
  target_link_libraries(fuzzers PRIVATE harness)
  return()
endif()

function(read_needs file kind result)
  file(STRINGS ${file} lines REGEX "^// ${kind}: ")
  string(REPLACE "// ${kind}: " "" lines "${lines}")
  string(REGEX MATCHALL "[^ ;]+" words "${lines}")
  set(${result} ${words} PARENT_SCOPE)
endfunction()

foreach(fuzzer IN LISTS fuzzers)
  cmake_path(GET fuzzer STEM name)
  read_needs(${fuzzer} Sources patterns)
  read_needs(${fuzzer} Links libraries)
  list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/src/)
  file(GLOB sources ${fuzzer} ${patterns})
  add_executable(fuzz_${name} ${sources})
  cudactl_common_options(fuzz_${name})
  cudactl_unite(fuzz_${name})
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE ${libraries} cudactl_support)
  # So a function that the target never calls may use sources that it does not list.
  target_compile_options(fuzz_${name} PRIVATE -ffunction-sections -fdata-sections)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer
                                           -Wl,--gc-sections,--warn-unresolved-symbols)
endforeach()
