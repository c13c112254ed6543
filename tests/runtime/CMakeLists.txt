# [plans] makes a thousand large plans, which takes minutes in a build that is not optimised.
if(DROPJIT_SANITIZE)
  set(filter "~[plans]~[.]")
endif()
dropjit_test(runtime
             SOURCES configurable_test.cpp growth_test.cpp process_test.cpp recording_test.cpp
                     registry_test.cpp specialization_test.cpp
             LIBRARIES test_reference test_tensors test_device_cpu ARGUMENTS ${filter})
