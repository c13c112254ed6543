dropjit_stage(cuda backend.cpp describe.cpp driver.cpp geometry.cpp memory.cpp module.cpp
                   nvrtc.cpp printer.cpp rows.cpp run_loop.cpp spelling.cpp)
