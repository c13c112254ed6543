cmake_minimum_required(VERSION 3.22)
project(dropjit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Batched dropout as fused, shape-specialised JIT kernels")

option(DROPJIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DROPJIT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(DROPJIT_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(DROPJIT_CROSS_TARGETS "Link LLVM's x86-64 and AArch64 back ends, not only the host's"
       ${DROPJIT_BUILD_TESTS})
option(DROPJIT_WERROR "Treat warnings as errors" OFF)
set(DROPJIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
endif()

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)

if(DROPJIT_BUILD_TESTS OR DROPJIT_BUILD_EXAMPLES OR DROPJIT_BUILD_BENCHMARKS)
  include(cmake/CudaToolkit.cmake)
endif()

add_subdirectory(src)
if(DROPJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DROPJIT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(DROPJIT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
