"""Gets a call's random key, either from the caller or from PyTorch's generator."""

from typing import Any

import numpy as np
import torch

from .. import _torch_internals as internals

_BOUND, _CPU = 2**63 - 1, torch.device("cpu")


def draw_key(device: torch.device) -> torch.Tensor:
    """Draws a key of 126 random bits from the device's generator, as two int64s.

    This is a call's only random step, so PyTorch handles `randomness` here. `torch.vmap` batches
    the key at exactly the levels whose randomness is "different", even if no input is batched, and
    raises at a level whose randomness is "error".
    """
    return torch.randint(_BOUND, (2,), device=device)


def draw_cpu_key() -> torch.Tensor:
    """`draw_key` as uint64, which saves a `view`. Only eager CPU calls can draw that dtype."""
    return torch.randint(_BOUND, (2,), dtype=torch.uint64, device=_CPU)


def given_key(key: Any) -> torch.Tensor:
    if isinstance(key, np.ndarray):
        key = torch.tensor(key, device="cpu")  # A copy, since backward needs it unchanged.
    if not isinstance(key, torch.Tensor) or key.dtype != torch.uint64:
        found = key.dtype if isinstance(key, torch.Tensor) else type(key).__name__
        raise TypeError(f"key must be a uint64 tensor or array, as from dropjit.key, got {found}")
    if key.dim() == 0 or key.shape[-1] != 2:
        raise ValueError(f"key must have a last extent of 2, got shape {list(key.shape)}")
    return key


def key_for(key: Any, device: torch.device, has_backward: bool = False) -> torch.Tensor:
    if key is not None:
        return given_key(key)
    if not internals.is_making_graph():
        return draw_key(device)
    # To save memory, torch.compile would otherwise run `randint` again in backward.
    with internals.never_recomputed():
        drawn = draw_key(device)
    if has_backward and torch.is_grad_enabled() and internals.activation_memory_budget() == 0:
        raise RuntimeError(
            "dropjit: with activation_memory_budget = 0, torch.compile draws a new key in "
            "backward, and the gradient would be wrong: choose a budget above 0, such as 0.01, "
            "or pass key="
        )
    return drawn
