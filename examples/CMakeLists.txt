# Each example checks its own result, and so doubles as a test.
function(dropjit_example source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dropjit::dropjit ${ARGN})
  if(DROPJIT_BUILD_TESTS)
    add_test(NAME example_${name} COMMAND ${name})
    set_tests_properties(example_${name} PROPERTIES
                         ENVIRONMENT DROPJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  endif()
endfunction()

dropjit_example(bert_block.cpp OpenMP::OpenMP_CXX)

if(DROPJIT_HAVE_CUDA)
  dropjit_example(cuda_stream.cpp CUDA::cuda_driver)
  if(DROPJIT_BUILD_TESTS)
    dropjit_use_stand_in(example_cuda_stream)
  endif()
endif()
