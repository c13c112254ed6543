add_executable(bench_bandwidth bandwidth.cpp)
target_link_libraries(bench_bandwidth PRIVATE dropjit::dropjit OpenMP::OpenMP_CXX)
