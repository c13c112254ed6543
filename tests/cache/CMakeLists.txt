find_package(nlohmann_json 3 REQUIRED)

dropjit_test(cache
             SOURCES disk_test.cpp end_to_end_test.cpp input_test.cpp memory_test.cpp program_test.cpp
             LIBRARIES dropjit dropjit_cache dropjit_text nlohmann_json::nlohmann_json)
# Lets a test fill the disk, or kill a writer, at an exact byte.
target_link_options(test_cache PRIVATE LINKER:--wrap=write)
target_compile_definitions(test_cache PRIVATE DROPJIT_PROGRAM="$<TARGET_FILE:dropjit_program>"
                                              DROPJIT_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/format-1")
add_dependencies(test_cache dropjit_program)
