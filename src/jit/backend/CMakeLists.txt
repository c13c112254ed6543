dropjit_stage(backend backend.cpp)
