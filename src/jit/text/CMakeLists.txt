dropjit_stage(text format.cpp quantity.cpp words.cpp)
