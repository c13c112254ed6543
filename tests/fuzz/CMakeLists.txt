# Every build replays what fuzzing has found, among the compiler's tests.
target_sources(test_compiler PRIVATE findings_test.cpp laws.cpp)
target_include_directories(test_compiler PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_compile_definitions(test_compiler
                           PRIVATE DROPJIT_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/findings")

# The fuzzers themselves are built only for the script `run`.
find_library(DROPJIT_LIBFUZZER Fuzzer HINTS /usr/lib/llvm-19/lib ${LLVM_LIBRARY_DIR})
if(NOT DROPJIT_LIBFUZZER)
  return()
endif()

add_custom_target(fuzzers)

add_library(fuzz_coverage OBJECT EXCLUDE_FROM_ALL coverage.cpp)
target_compile_options(fuzz_coverage PRIVATE -O2 -fno-sanitize=all)  # It runs once for each block.

# Builds fuzz_<name>. Its GUIDES are compiled again, to report their coverage. The rest of it is the
# build's own objects, which keeps CI short.
function(fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;GUIDES;LIBRARIES")
  add_library(fuzz_${name}_parts OBJECT EXCLUDE_FROM_ALL ${fuzzer_SOURCES})
  target_link_libraries(fuzz_${name}_parts PUBLIC dropjit_internal)
  target_include_directories(fuzz_${name}_parts PRIVATE .. ${PROJECT_SOURCE_DIR}/tools)
  target_include_directories(fuzz_${name}_parts SYSTEM PUBLIC ${DROPJIT_XXHASH_INCLUDE})

  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${fuzzer_GUIDES})
  target_compile_options(fuzz_${name} PRIVATE -fsanitize-coverage=trace-pc
                                              $<$<CONFIG:Release>:-O1>)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_parts fuzz_coverage ${fuzzer_LIBRARIES}
                                             ${DROPJIT_LIBFUZZER})
  target_link_options(fuzz_${name} PRIVATE LINKER:--wrap=__sanitizer_cov_trace_pc)
  add_dependencies(fuzzers fuzz_${name})
  # The linters have seen the originals.
  set_target_properties(fuzz_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

fuzzer(entry SOURCES entry_fuzzer.cpp GUIDES ${PROJECT_SOURCE_DIR}/src/jit/cache/entry.cpp
       LIBRARIES dropjit_text)

set(DROPJIT_FUZZ_LAYERS program_text
    CACHE STRING "The layers whose coverage guides the fuzzer of programs")
get_property(layers GLOBAL PROPERTY DROPJIT_LAYERS)
list(REMOVE_ITEM layers dropjit_c)
set(guides "")
foreach(layer IN LISTS DROPJIT_FUZZ_LAYERS)
  list(REMOVE_ITEM layers dropjit_${layer})
  get_target_property(sources dropjit_${layer} SOURCES)
  get_target_property(folder dropjit_${layer} SOURCE_DIR)
  list(TRANSFORM sources PREPEND ${folder}/)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${layer})
  list(APPEND guides ${sources})
endforeach()
fuzzer(program SOURCES growth.cpp laws.cpp listing.cpp mutations.cpp program_fuzzer.cpp
       GUIDES ${guides} LIBRARIES ${layers})
set_target_properties(fuzz_program PROPERTIES UNITY_BUILD_MODE GROUP)
