dropjit_stage(transform differentiate.cpp recording.cpp saved_key.cpp vmap.cpp)
