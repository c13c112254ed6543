# The library needs no CUDA toolkit. Its CUDA tests, example and benchmark do, but need no GPU.

option(DROPJIT_REQUIRE_CUDA "Fail, rather than skip the CUDA tests, if there is no toolkit" OFF)

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND AND TARGET CUDA::cuda_driver AND TARGET CUDA::nvrtc)
  set(DROPJIT_HAVE_CUDA ON)
elseif(DROPJIT_REQUIRE_CUDA)
  message(FATAL_ERROR "DROPJIT_REQUIRE_CUDA is set, but there is no CUDA toolkit 12 or newer with "
                      "NVRTC and the driver's stub. Set CUDAToolkit_ROOT.")
else()
  set(DROPJIT_HAVE_CUDA OFF)
  message(STATUS "No CUDA toolkit: the CUDA tests, example and benchmark are skipped")
endif()

set(DROPJIT_STAND_IN_DIR ${PROJECT_BINARY_DIR}/lib/stand_in)

# Gives CTest tests the stand-in driver and NVRTC of tests/cuda, whatever this machine has.
function(dropjit_use_stand_in)
  set_property(TEST ${ARGN} APPEND PROPERTY ENVIRONMENT_MODIFICATION
               LD_LIBRARY_PATH=path_list_prepend:${DROPJIT_STAND_IN_DIR})
endfunction()
