cudactl_layer(support cudactl_fmt)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/binary/CMakeLists.txt)
  add_subdirectory(binary)
endif()
