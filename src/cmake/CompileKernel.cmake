# Script mode: turns SOURCE into STEM_image.cpp, which holds its portable PTX and its cubins.

function(nvcc)
  execute_process(COMMAND ${NVCC} -ccbin ${CXX} -allow-unsupported-compiler
                          -Wno-deprecated-gpu-targets ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(read_bytes file result)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  set(${result} "${bytes}" PARENT_SCOPE)
endfunction()

string(REPLACE "," ";" ARCHITECTURES ${ARCHITECTURES})
list(GET ARCHITECTURES 0 oldest)
cmake_path(GET STEM PARENT_PATH folder)
file(MAKE_DIRECTORY ${folder})
nvcc(-std=c++17 -Werror all-warnings -I${INCLUDE} -arch=compute_${oldest} -ptx ${SOURCE}
     -o ${STEM}.ptx -MD -MF ${STEM}.d -MT ${STEM}_image.cpp)

# A driver refuses PTX newer than itself, and old drivers are what cudactl must diagnose. So the
# header is lowered. The cubins are assembled from the result, which proves that it is valid.
file(READ ${STEM}.ptx ptx)
string(REGEX REPLACE "\n\\.version [0-9.]+" "\n.version 6.0" ptx "${ptx}")
string(REGEX REPLACE "\n\\.target [a-z_0-9]+" "\n.target sm_50" ptx "${ptx}")
file(WRITE ${STEM}.ptx "${ptx}")
list(TRANSFORM ARCHITECTURES REPLACE "(.+)" "-gencode=arch=compute_\\1,code=sm_\\1")
nvcc(-fatbin ${ARCHITECTURES} ${STEM}.ptx -o ${STEM}.fatbin)

read_bytes(${STEM}.fatbin fatbin)
read_bytes(${STEM}.ptx ptx)
file(WRITE ${STEM}_image.cpp "#include \"kernels/image.hpp\"
namespace cudactl::kernels {
alignas(16) static const unsigned char fatbin[]{${fatbin}};
static const unsigned char ptx[]{${ptx}0};
extern const Image ${NAME}_image{fatbin, ptx};
}
")
