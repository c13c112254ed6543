# What only the CPU back end has: instruction set levels and threads.
dropjit_test(cpu_levels SOURCES draws.cpp levels.cpp shortcuts.cpp
             LIBRARIES test_reference test_tensors test_device_cpu)
if(DROPJIT_CROSS_TARGETS)
  target_compile_definitions(test_cpu_levels PRIVATE DROPJIT_CROSS_TARGETS)
endif()
