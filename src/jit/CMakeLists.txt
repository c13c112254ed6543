dropjit_stage(text text.cpp)
dropjit_stage(tensor tensor/host_memory.cpp tensor/overlap.cpp tensor/shapes.cpp tensor/tensor.cpp)
dropjit_stage(graph graph/graph.cpp graph/trace.cpp)
dropjit_stage(transform transform/differentiate.cpp transform/recording.cpp transform/saved_key.cpp transform/vmap.cpp)
dropjit_stage(plan plan/fusion.cpp plan/groups.cpp plan/index_map.cpp plan/indexing.cpp
                   plan/layout.cpp plan/lower.cpp plan/planner.cpp plan/reductions.cpp
                   plan/schedule.cpp plan/workspace.cpp)
dropjit_stage(runtime runtime/backend.cpp runtime/context.cpp runtime/dispatcher.cpp
                      runtime/plan_cache.cpp runtime/runtime.cpp runtime/signature.cpp)

add_subdirectory(cache)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(emit)
