dropjit_layer(process environment.cpp)
