"""dropjit beside PyTorch and JAX on the CPU. scripts/bench runs it."""
