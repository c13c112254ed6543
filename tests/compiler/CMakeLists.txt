# These look inside the library and define primitives of their own. The shared library hides all
# that, so they link its objects instead.
get_property(layers GLOBAL PROPERTY DROPJIT_LAYERS)

add_library(test_joint OBJECT joint_test.cpp product.cpp)
target_link_libraries(test_joint PUBLIC test_main dropjit_internal)

dropjit_test(compiler
             SOURCES dump_test.cpp explain_test.cpp parts_test.cpp planner_test.cpp verify_test.cpp
                     $<TARGET_OBJECTS:test_tensors> $<TARGET_OBJECTS:test_device_cpu>
             LIBRARIES test_joint ${layers})

if(DROPJIT_HAVE_CUDA)
  dropjit_test(cuda_joint
               SOURCES shared_memory_test.cpp $<TARGET_OBJECTS:test_tensors>
                       $<TARGET_OBJECTS:test_device_cuda>
               LIBRARIES test_joint ${layers} CUDA::cuda_driver)
  add_dependencies(test_cuda_joint stand_in_driver)
  dropjit_use_stand_in(cuda_joint)
  if(NOT DROPJIT_SANITIZE)
    add_test(NAME cuda_joint_nvrtc COMMAND test_compiler [nvrtc])
  endif()
endif()
