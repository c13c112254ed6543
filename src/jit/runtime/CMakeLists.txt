dropjit_layer(runtime backends.cpp budget.cpp checks.cpp context.cpp definition.cpp dispatcher.cpp
                      inspection.cpp plan_cache.cpp runtime.cpp signature.cpp)
