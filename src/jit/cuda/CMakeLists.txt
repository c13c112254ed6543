dropjit_stage(cuda backend.cpp describe.cpp driver.cpp geometry.cpp lanes.cpp memory.cpp module.cpp
                   nvrtc.cpp printer.cpp rows.cpp spelling.cpp)
