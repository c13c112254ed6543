# Compiler settings. They are scoped to this directory, so a parent project's stay as they were.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The time that matters is spent in generated code, so -O3 would only lengthen the build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# No contraction: the tests' references must round where the source says, on every host.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)
if(CMAKE_UNITY_BUILD)
  # Joining files makes these two fire on code that is fine by itself.
  add_compile_options(-Wno-shadow $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # This fires on every function that takes a temporary and returns a reference to something else.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
endif()
if(DROPJIT_WERROR)
  add_compile_options(-Werror)
endif()

if(DROPJIT_SANITIZE)
  add_compile_options(-fsanitize=${DROPJIT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DROPJIT_SANITIZE})
endif()

# Before each indirect call, this check of Clang's reads the bytes in front of the function. In front
# of a kernel, there may be no memory. It is off even if a parent project turns UBSan on.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fno-sanitize=function>)

# LLVM is large, and lld links it several times faster than GNU ld.
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld DROPJIT_HAVE_LLD)
if(DROPJIT_HAVE_LLD AND NOT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  add_link_options(-fuse-ld=lld)
endif()

# For code on every call's path. GCC's default tuning clears each small array there with the slow
# `rep stos`. This one uses plain stores, needs no newer instruction, and is known to clang-tidy.
function(dropjit_tune_for_calls target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(${target} PRIVATE -mtune=skylake)
  endif()
endfunction()
