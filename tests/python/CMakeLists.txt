option(DROPJIT_REQUIRE_TORCH "Fail, rather than skip, a Python test that lacks what it needs" OFF)

set(pytest ${Python_EXECUTABLE} -m pytest -q)
if(DROPJIT_REQUIRE_TORCH)
  list(APPEND pytest --no-skips)
endif()
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
if(DROPJIT_HAVE_CUDA)
  list(APPEND environment DROPJIT_STAND_IN_DIR=${DROPJIT_STAND_IN_DIR})
endif()

add_test(NAME python COMMAND ${pytest} core)
add_test(NAME python_torch COMMAND ${pytest} pytorch)
set_tests_properties(python python_torch PROPERTIES
                     ENVIRONMENT "${environment}" WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python_torch PROPERTIES COST 90)
if(NOT DROPJIT_REQUIRE_TORCH)
  set_tests_properties(python_torch PROPERTIES SKIP_RETURN_CODE 5)  # pytest's "no tests ran".
endif()
