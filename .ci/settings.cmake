# CI names this file in CMAKE_TOOLCHAIN_FILE, so the documented commands need no options of CI's.

set(DROPJIT_REQUIRE_CUDA ON CACHE BOOL "")
set(DROPJIT_REQUIRE_NOTICES ON CACHE BOOL "")
set(DROPJIT_REQUIRE_ROOT ON CACHE BOOL "")
set(DROPJIT_REQUIRE_TORCH ON CACHE BOOL "")
set(DROPJIT_WERROR ON CACHE BOOL "")

if(DROPJIT_SANITIZE)
  # Line numbers are all that a sanitizer's report needs, and are much quicker to build.
  set(CMAKE_C_FLAGS_DEBUG "-g1" CACHE STRING "")
  set(CMAKE_CXX_FLAGS_DEBUG "-g1 -D_GLIBCXX_ASSERTIONS" CACHE STRING "")
else()
  set(DROPJIT_CUDA_ALL_TESTS ON CACHE BOOL "")
  set(DROPJIT_CUTLASS_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/../build/cuda-tools/include CACHE PATH "")
  # CI runs all of that folder on the oldest and the newest PyTorch. This is for the one in between.
  set(DROPJIT_TORCH_TESTS pytorch/test_functional.py pytorch/test_tensors.py CACHE STRING "")
  # Through this cache, the builds share their objects, so all must join their files alike.
  set(CMAKE_CXX_COMPILER_LAUNCHER ccache CACHE STRING "")
  set(CMAKE_UNITY_BUILD ON CACHE BOOL "")
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0 CACHE STRING "")
endif()
