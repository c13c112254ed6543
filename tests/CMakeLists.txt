find_package(Catch2 REQUIRED)

# Catch2's main and its header, for version 2 and version 3 alike.
add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_compile_options(test_main PRIVATE -O0)

# The time goes into compiling the tests and their kernels, not into running the tests' own code.
add_compile_options(-O0)

# dropjit_test(name SOURCES ... LIBRARIES ...) builds test_<name> and runs it as one CTest test.
function(dropjit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_main ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

add_subdirectory(cache)
