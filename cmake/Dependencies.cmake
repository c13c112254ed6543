# What the library is built from. CUDA is not among it: NVRTC and the driver are loaded at run time.

# LLVM's package accepts only its own major version, so ask for each place in turn, not for "19+".
# The answer stays out of the cache, where a parent project may want another LLVM.
if(NOT LLVM_DIR AND "$ENV{LLVM_DIR}" STREQUAL "")
  foreach(major RANGE 19 30)
    if(EXISTS /usr/lib/llvm-${major}/lib/cmake/llvm/LLVMConfig.cmake)
      set(LLVM_DIR /usr/lib/llvm-${major}/lib/cmake/llvm)
      break()
    endif()
  endforeach()
endif()
find_package(LLVM QUIET CONFIG)
if(NOT LLVM_FOUND)
  dropjit_missing("LLVM 19 or newer")
elseif(LLVM_VERSION_MAJOR LESS 19)
  set(found "${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}")
  unset(LLVM_DIR CACHE)  # Or the next run would not look for another.
  dropjit_missing("LLVM 19 or newer, not ${found}")
endif()

# Only fmt's headers are used: see src/jit/text/format.hpp.
find_package(fmt 9 QUIET)
if(NOT fmt_FOUND)
  dropjit_missing("fmt 9 or newer")
endif()
get_target_property(DROPJIT_FMT_INCLUDE fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

if(DROPJIT_CROSS_TARGETS)
  set(DROPJIT_LLVM_BACKENDS X86 AArch64)
else()
  set(DROPJIT_LLVM_BACKENDS ${LLVM_NATIVE_ARCH})
endif()
list(TRANSFORM DROPJIT_LLVM_BACKENDS APPEND CodeGen OUTPUT_VARIABLE code_generators)
llvm_map_components_to_libnames(DROPJIT_LLVM_LIBRARIES OrcJIT AsmParser ipo ${code_generators})
