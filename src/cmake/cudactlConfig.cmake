# Defines cudactl::cudactl, the wrapper library. It needs CUDA's headers and none of its libraries.
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit 12)
include(${CMAKE_CURRENT_LIST_DIR}/cudactlTargets.cmake)
