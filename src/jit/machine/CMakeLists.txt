dropjit_layer(machine machine.cpp)
