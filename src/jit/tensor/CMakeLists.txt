dropjit_layer(tensor dtypes.cpp host_memory.cpp overlap.cpp shapes.cpp tensor.cpp)
