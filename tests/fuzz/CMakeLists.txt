# The script `run` builds the fuzzer with Clang. This only keeps its source compiling.
add_library(fuzz_entry OBJECT entry_fuzzer.cpp)
target_link_libraries(fuzz_entry PRIVATE dropjit_internal)
target_include_directories(fuzz_entry SYSTEM PRIVATE ${DROPJIT_XXHASH_INCLUDE})
