find_package(nlohmann_json 3 REQUIRED)

dropjit_test(cache
             SOURCES build_test.cpp disk_test.cpp end_to_end_test.cpp input_test.cpp
                     inspection_test.cpp memory_test.cpp program_test.cpp
             LIBRARIES dropjit dropjit_cache dropjit_process dropjit_program_parts dropjit_text
                       nlohmann_json::nlohmann_json)
# Lets a test fill the disk, or kill a writer, at an exact byte.
target_link_options(test_cache PRIVATE LINKER:--wrap=write)
target_compile_definitions(test_cache PRIVATE DROPJIT_PROGRAM="$<TARGET_FILE:dropjit_program>"
                                              DROPJIT_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/format-1")
if(DROPJIT_CROSS_TARGETS)
  target_compile_definitions(test_cache PRIVATE DROPJIT_CROSS_TARGETS)
endif()
add_dependencies(test_cache dropjit_program)

if(DROPJIT_HAVE_CUDA)
  add_test(NAME cache_cuda COMMAND test_cache [cuda])
  add_dependencies(test_cache stand_in_driver)
  dropjit_use_stand_in(cache_cuda)
endif()

option(DROPJIT_REQUIRE_ROOT "Fail, rather than skip, the test that needs root" OFF)
add_test(NAME cache_as_root COMMAND test_cache [root])
if(NOT DROPJIT_REQUIRE_ROOT)
  set_tests_properties(cache_as_root PROPERTIES SKIP_REGULAR_EXPRESSION "only root can")
endif()
