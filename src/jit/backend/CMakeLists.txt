dropjit_layer(backend backend.cpp)
