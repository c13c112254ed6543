add_executable(bench_bandwidth bandwidth.cpp)
target_link_libraries(bench_bandwidth PRIVATE dropjit::dropjit OpenMP::OpenMP_CXX)

if(DROPJIT_HAVE_CUDA)
  add_executable(bench_gpu gpu.cpp)
  target_link_libraries(bench_gpu PRIVATE dropjit::dropjit CUDA::cuda_driver)
endif()
