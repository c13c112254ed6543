dropjit_stage(plan cuts.cpp fusion.cpp groups.cpp index_map.cpp indexing.cpp layout.cpp lower.cpp
                   planner.cpp reductions.cpp schedule.cpp sites.cpp size.cpp workspace.cpp)
