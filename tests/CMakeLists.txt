find_package(Catch2 REQUIRED)

# Catch2's main and its header, for version 2 and version 3 alike.
add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC Catch2::Catch2 Threads::Threads)
target_compile_options(test_main PRIVATE -O0)

# The time goes into compiling the tests and their kernels, not into running the tests' own code.
add_compile_options(-O0)

# dropjit_test(name SOURCES ... LIBRARIES ... [ARGUMENTS ...]) builds test_<name> and runs it as one
# CTest test.
function(dropjit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;ARGUMENTS")
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_main ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name} ${test_ARGUMENTS})
endfunction()

add_library(test_tensors OBJECT support/numbers.cpp support/tensors.cpp)
add_library(test_device_cpu OBJECT support/device_cpu.cpp)

# What every back end must do. A program links these, test_tensors and one device.
file(GLOB semantics CONFIGURE_DEPENDS semantics/*.cpp)
add_library(test_semantics OBJECT ${semantics})

foreach(library test_tensors test_device_cpu test_semantics)
  target_link_libraries(${library} PUBLIC test_main dropjit::dropjit)
endforeach()
dropjit_test(cpu LIBRARIES test_semantics test_tensors test_device_cpu)

add_subdirectory(reference)
add_subdirectory(attention)
add_subdirectory(cache)
add_subdirectory(cuda)
add_subdirectory(compiler)
add_subdirectory(fuzz)
add_subdirectory(runtime)
add_subdirectory(cpu)
add_subdirectory(embedding)
if(DROPJIT_BUILD_PYTHON)
  add_subdirectory(python)
  add_subdirectory(docs)
endif()
include(${PROJECT_SOURCE_DIR}/cmake/HeaderChecks.cmake)
