dropjit_layer(cpu arithmetic.cpp backend.cpp custom.cpp draws.cpp fused.cpp held.cpp helpers.cpp
                  instructions.cpp loop_nest.cpp memory.cpp pass_loops.cpp prefetches.cpp
                  printer.cpp reductions.cpp room.cpp row_loops.cpp scope.cpp streaming.cpp
                  threads.cpp totals.cpp transposes.cpp types.cpp writer.cpp)
target_link_libraries(dropjit_cpu PUBLIC OpenMP::OpenMP_CXX)

# The only files that see LLVM's headers.
dropjit_layer(llvm llvm_compile.cpp llvm_link.cpp processor.cpp)
target_include_directories(dropjit_llvm SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(dropjit_llvm PUBLIC ${DROPJIT_LLVM_LIBRARIES})
foreach(backend IN LISTS DROPJIT_LLVM_BACKENDS)
  target_compile_definitions(dropjit_llvm PRIVATE DROPJIT_LLVM_${backend})
endforeach()
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(dropjit_llvm PRIVATE -fno-rtti)
endif()
# LLVM's inline allocators poison memory that its uninstrumented libraries then hand out again.
if(DROPJIT_SANITIZE MATCHES address)
  target_compile_options(dropjit_llvm PRIVATE -fno-sanitize=address)
endif()
