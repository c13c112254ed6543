"""Converts the dtypes of NumPy and PyTorch to names, which is how dropjit identifies a dtype."""

from typing import Any

import numpy as np


def is_dtype(given: Any) -> bool:
    """Whether `given` is a dtype of NumPy or PyTorch, or a scalar type such as `np.float32`."""
    if isinstance(given, type):
        return issubclass(given, (np.generic, int, float)) or isinstance(
            getattr(given, "dtype", None), np.dtype
        )
    return isinstance(given, np.dtype) or type(given).__name__ == "dtype"


def dtype_name(given: Any) -> str | None:
    """The name of a dtype. A string is returned unchanged, and anything else gives None."""
    if isinstance(given, str):
        return str(given)
    if isinstance(given, (np.dtype, type)):
        return str(np.dtype(given).name)
    return str(given).removeprefix("torch.") if is_dtype(given) else None


class DTypeName(str):
    """The dtype of a traced value: a name that also equals NumPy's and PyTorch's dtype."""

    __slots__ = ()
    __hash__ = str.__hash__

    @property
    def is_floating_point(self) -> bool:
        return "float" in self

    def __eq__(self, other: object) -> bool:
        return super().__eq__(dtype_name(other) if is_dtype(other) else other)

    def __ne__(self, other: object) -> bool:
        return super().__ne__(dtype_name(other) if is_dtype(other) else other)
