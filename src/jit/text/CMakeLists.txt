dropjit_layer(text format.cpp quantity.cpp words.cpp)
