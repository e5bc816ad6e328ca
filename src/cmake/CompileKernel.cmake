# Script mode: turns SOURCE into STEM_image.cpp, which holds its PTX and its cubins.

function(nvcc)
  execute_process(COMMAND ${NVCC} -ccbin ${CXX} -allow-unsupported-compiler
                          -Wno-deprecated-gpu-targets ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(read_bytes file result)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  set(${result} "${bytes}" PARENT_SCOPE)
endfunction()

# A file that needs more than PTX 6.0 for sm_50 begins with a line such as "// PTX 8.0 for sm_90a".
set(version 6.0)
set(target 50)
file(STRINGS ${SOURCE} first_line LIMIT_COUNT 1)
if(first_line MATCHES "^// PTX ([0-9.]+) for sm_([0-9]+a?)")
  set(version ${CMAKE_MATCH_1})
  set(target ${CMAKE_MATCH_2})
endif()

string(REPLACE "," ";" known ${ARCHITECTURES})
set(ARCHITECTURES "")
if(target MATCHES "a$")
  set(ARCHITECTURES ${target})
else()
  foreach(architecture IN LISTS known)
    if(architecture GREATER_EQUAL target)
      list(APPEND ARCHITECTURES ${architecture})
    endif()
  endforeach()
endif()
if(NOT ARCHITECTURES) # Only older ones were asked for.
  set(ARCHITECTURES ${target})
endif()
list(GET ARCHITECTURES 0 oldest)
cmake_path(GET STEM PARENT_PATH directory)
file(MAKE_DIRECTORY ${directory})
nvcc(-std=c++17 -Werror all-warnings -I${INCLUDE} -arch=compute_${oldest} -ptx ${SOURCE}
     -o ${STEM}.ptx -MD -MF ${STEM}.d -MT ${STEM}_image.cpp)

# A driver refuses PTX newer than itself, and old drivers are what cudactl must diagnose. So the
# header is lowered. The cubins are assembled from the result, which proves that it is valid.
file(READ ${STEM}.ptx ptx)
string(REGEX REPLACE "\n\\.version [0-9.]+" "\n.version ${version}" ptx "${ptx}")
string(REGEX REPLACE "\n\\.target [a-z_0-9]+" "\n.target sm_${target}" ptx "${ptx}")
file(WRITE ${STEM}.ptx "${ptx}")
list(TRANSFORM ARCHITECTURES REPLACE "(.+)" "-gencode=arch=compute_\\1,code=sm_\\1")
nvcc(-fatbin ${ARCHITECTURES} ${STEM}.ptx -o ${STEM}.fatbin)

read_bytes(${STEM}.fatbin fatbin)
read_bytes(${STEM}.ptx ptx)
file(WRITE ${STEM}_image.cpp "#include \"kernels/image.hpp\"
namespace cudactl::kernels {
alignas(16) static const unsigned char fatbin[]{${fatbin}};
static const unsigned char ptx[]{${ptx}0};
extern const ModuleImage ${NAME}_image{fatbin, ptx};
}
")
