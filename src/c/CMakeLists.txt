dropjit_layer(c arguments.cpp errors.cpp functions.cpp keys.cpp operations.cpp option_checks.cpp
                runtime.cpp settings.cpp status.cpp)
# The library uses its own declaration of DLTensor. The tests hold that against DLPack's.
target_compile_definitions(dropjit_c PRIVATE DROPJIT_NO_DLPACK)
set_source_files_properties(errors.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)
