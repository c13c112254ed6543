dropjit_stage(cuda backend.cpp describe.cpp driver.cpp geometry.cpp memory.cpp nvrtc.cpp
                   printer.cpp spelling.cpp)
