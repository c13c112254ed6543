dropjit_test(cache SOURCES memory_test.cpp LIBRARIES dropjit_cache dropjit_text)
