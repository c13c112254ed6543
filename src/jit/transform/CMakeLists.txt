dropjit_layer(transform differentiate.cpp recording.cpp saved_key.cpp vmap.cpp)
