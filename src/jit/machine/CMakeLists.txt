dropjit_stage(machine machine.cpp)
