dropjit_layer(c arguments.cpp compiled.cpp conversions.cpp errors.cpp function_handle.cpp
                functions.cpp keys.cpp lists.cpp operations.cpp option_checks.cpp runtime.cpp
                scope.cpp settings.cpp status.cpp tracing.cpp)
# The library uses its own declaration of DLTensor. The tests hold that against DLPack's.
target_compile_definitions(dropjit_c PRIVATE DROPJIT_NO_DLPACK)
set_source_files_properties(errors.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)
