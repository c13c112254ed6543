dropjit_stage(graph fingerprint.cpp graph.cpp packed.cpp trace.cpp)
target_include_directories(dropjit_graph SYSTEM PRIVATE ${DROPJIT_XXHASH_INCLUDE})
