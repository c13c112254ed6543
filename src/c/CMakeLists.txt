dropjit_stage(c arguments.cpp keys.cpp operations.cpp programs.cpp runtime.cpp status.cpp)
# The library uses its own declaration of DLTensor. The tests hold that against DLPack's.
target_compile_definitions(dropjit_c PRIVATE DROPJIT_NO_DLPACK)
