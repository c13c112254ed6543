dropjit_stage(cache disk_cache.cpp entry.cpp explain.cpp folder.cpp kernel_cache.cpp)
target_include_directories(dropjit_cache SYSTEM PRIVATE ${DROPJIT_XXHASH_INCLUDE})
