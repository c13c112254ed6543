find_path(DROPJIT_DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)

# The C interface's structs are meant to be initialised in part.
add_compile_options(-Wno-missing-field-initializers)

dropjit_test(embedding
             SOURCES allocations.cpp c_interface.cpp c_signatures.cpp c_tracing.cpp guest.cpp layout.c
             LIBRARIES test_tensors test_device_cpu OpenMP::OpenMP_CXX)
add_test(NAME embedding_team COMMAND test_embedding [team])
target_include_directories(test_embedding SYSTEM PRIVATE ${DROPJIT_DLPACK_INCLUDE})
target_compile_definitions(test_embedding PRIVATE
                           DROPJIT_C_TRACING_PAGE="${PROJECT_SOURCE_DIR}/docs/c-tracing.md")
set_source_files_properties(allocations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The rest are scenarios, each in a process of its own.
add_executable(test_plugin_host plugin_host.cpp)
target_link_libraries(test_plugin_host PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_compile_definitions(test_plugin_host PRIVATE DROPJIT_LIBRARY="$<TARGET_FILE:dropjit>"
                                                    DROPJIT_NATIVE_ARCH="${LLVM_NATIVE_ARCH}")
add_dependencies(test_plugin_host dropjit)

# This one target builds all that the label `concurrency` runs, for ThreadSanitizer's sake.
add_executable(test_concurrency concurrency.cpp)
target_link_libraries(test_concurrency PRIVATE dropjit::dropjit)
add_dependencies(test_concurrency test_plugin_host)

foreach(program test_concurrency test_plugin_host)
  target_include_directories(${program} PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${program} PRIVATE Threads::Threads)
  target_compile_definitions(${program} PRIVATE DROPJIT_NO_DLPACK)
endforeach()

function(dropjit_scenario name label)
  add_test(NAME embedding_${name} COMMAND ${ARGN})
  set_tests_properties(embedding_${name} PROPERTIES LABELS ${label} TIMEOUT 300)
endfunction()

foreach(name one_runtime several_runtimes c_interface fork_amid_threads)
  dropjit_scenario(${name} concurrency test_concurrency ${name})
endforeach()
dropjit_scenario(exit_amid_threads concurrency test_plugin_host exit_amid_threads)
foreach(name dlclose surroundings fork_after_loading fork_before_loading)
  dropjit_scenario(${name} loading test_plugin_host ${name})
endforeach()

# Every shared LLVM that this machine has, the one that ours was built from among them.
file(GLOB llvms /usr/lib/*/libLLVM-*.so ${LLVM_LIBRARY_DIR}/libLLVM-*.so)
list(FILTER llvms INCLUDE REGEX "-[0-9]+[.]so$")
if(NOT llvms)
  message(STATUS "No shared LLVM: the tests of load order are skipped")
endif()
foreach(path IN LISTS llvms)
  get_filename_component(llvm ${path} NAME_WE)
  if(NOT TEST embedding_${llvm}_first)
    dropjit_scenario(${llvm}_first loading test_plugin_host llvm_first ${path})
    dropjit_scenario(${llvm}_second loading test_plugin_host llvm_second ${path})
  endif()
endforeach()

if(DROPJIT_HAVE_CUDA AND NOT DROPJIT_SANITIZE)
  foreach(name exit_amid_first_nvrtc exit_amid_later_nvrtc)
    dropjit_scenario(${name} loading test_concurrency ${name})
    set_property(TEST embedding_${name} PROPERTY ENVIRONMENT_MODIFICATION
                 LD_LIBRARY_PATH=path_list_prepend:${CUDAToolkit_LIBRARY_DIR})
  endforeach()
endif()

if(DROPJIT_HAVE_CUDA)
  add_executable(test_c_on_cuda c_on_cuda.cpp)
  target_link_libraries(test_c_on_cuda PRIVATE test_tensors test_device_cuda CUDA::cuda_driver)
  target_include_directories(test_c_on_cuda SYSTEM PRIVATE ${DROPJIT_DLPACK_INCLUDE})
  add_dependencies(test_c_on_cuda stand_in_driver)
  add_test(NAME embedding_c_on_cuda COMMAND test_c_on_cuda)
  dropjit_use_stand_in(embedding_c_on_cuda)
endif()
