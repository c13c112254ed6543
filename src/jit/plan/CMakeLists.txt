dropjit_layer(plan
  arrangement.cpp custom.cpp cuts.cpp demand.cpp description.cpp details.cpp dump.cpp explain.cpp
  fusion.cpp hashing.cpp homes.cpp in_place.cpp index_map.cpp indexing.cpp jobs.cpp location.cpp
  lower.cpp merges.cpp planner.cpp schedule.cpp seams.cpp sites.cpp size.cpp staging.cpp
  verify.cpp workspace.cpp)
