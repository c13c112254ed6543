# Only xxHash's header is used, so the library needs none at run time.
find_path(DROPJIT_XXHASH_INCLUDE xxhash.h REQUIRED)

dropjit_stage(text text.cpp)
dropjit_stage(tensor tensor/host_memory.cpp tensor/overlap.cpp tensor/shapes.cpp tensor/tensor.cpp)
dropjit_stage(graph graph/fingerprint.cpp graph/graph.cpp graph/packed.cpp graph/trace.cpp)
target_include_directories(dropjit_graph SYSTEM PRIVATE ${DROPJIT_XXHASH_INCLUDE})
dropjit_stage(transform transform/differentiate.cpp transform/recording.cpp transform/saved_key.cpp transform/vmap.cpp)
dropjit_stage(plan plan/cuts.cpp plan/fusion.cpp plan/groups.cpp plan/index_map.cpp plan/indexing.cpp
                   plan/layout.cpp plan/lower.cpp plan/planner.cpp plan/reductions.cpp
                   plan/schedule.cpp plan/sites.cpp plan/size.cpp plan/workspace.cpp)
dropjit_stage(runtime runtime/backend.cpp runtime/budget.cpp runtime/context.cpp runtime/dispatcher.cpp
                      runtime/plan_cache.cpp runtime/runtime.cpp runtime/signature.cpp)

add_subdirectory(cache)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(emit)
