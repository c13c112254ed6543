dropjit_layer(cache binaries.cpp disk_cache.cpp entry.cpp folder.cpp inspection.cpp kernel_cache.cpp
                    memory_cache.cpp miss_log.cpp misses.cpp)
target_include_directories(dropjit_cache SYSTEM PRIVATE ${DROPJIT_XXHASH_INCLUDE})
