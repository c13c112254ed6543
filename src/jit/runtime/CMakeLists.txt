dropjit_stage(runtime budget.cpp context.cpp dispatcher.cpp plan_cache.cpp runtime.cpp signature.cpp)
