dropjit_stage(text text.cpp)

add_subdirectory(cache)
add_subdirectory(cuda)
add_subdirectory(emit)
