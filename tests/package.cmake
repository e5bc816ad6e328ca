# Script mode: installs BUILD, and builds and runs tests/example against the installed package.

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

set(scratch ${BUILD}/tests/package)
file(REMOVE_RECURSE ${scratch})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/prefix)
foreach(file man/man1/cudactl.1 bash-completion/completions/cudactl zsh/site-functions/_cudactl
             fish/vendor_completions.d/cudactl.fish doc/cudactl/docs/schema.json)
  if(NOT EXISTS ${scratch}/prefix/share/${file})
    message(FATAL_ERROR "share/${file} was not installed")
  endif()
endforeach()

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/example -B ${scratch}/example
    -DCMAKE_PREFIX_PATH=${scratch}/prefix -DCMAKE_CXX_COMPILER=${CXX} -DCUDAToolkit_ROOT=${TOOLKIT})
run(${CMAKE_COMMAND} --build ${scratch}/example)

set(ENV{LD_LIBRARY_PATH} ${BUILD}/tests/fake)
run(${scratch}/prefix/bin/cudactl devices --list)
run(${scratch}/example/example)
if(NOT output MATCHES "priority=-5\nfilled in [0-9]")
  message(FATAL_ERROR "The example printed: ${output}")
endif()
