dropjit_layer(graph dump.cpp expand.cpp fingerprint.cpp form.cpp graph.cpp packed.cpp trace.cpp
                    verify.cpp)
target_include_directories(dropjit_graph SYSTEM PRIVATE ${DROPJIT_XXHASH_INCLUDE})
