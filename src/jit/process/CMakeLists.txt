dropjit_stage(process environment.cpp)
