"""The Python half of dlpack.cpp: arrays of libraries that dropjit knows only through DLPack."""

import sys
from typing import Any

import numpy as np

_CUDA, _CUDA_MANAGED = 2, 13
_LEGACY_DEFAULT_STREAM = 1

# The arrays of these libraries are immutable, but their capsules are not always marked read-only.
_IMMUTABLE = {"jax": "JAX", "jaxlib": "JAX", "tensorflow": "TensorFlow", "pyarrow": "Arrow"}


def _is_on_gpu(array: Any) -> bool:
    return array.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)


def _classes(array: Any) -> set[tuple[str, str]]:
    """The library and the name of each class that `array` is an instance of."""
    return {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(array).__mro__}


def why_unreadable(array: Any) -> str | None:
    if ("jax", "Tracer") in _classes(array):
        return (
            "a JAX tracer has no data yet: inside JAX's transforms use dropjit.jax, and pass the "
            "tracer to a fused function as an argument"
        )
    return None


def why_unwritable(array: Any) -> str | None:
    for library, _ in _classes(array):
        if library in _IMMUTABLE:
            return f"{_IMMUTABLE[library]}'s arrays must never change: leave out out="
    return None


def export_capsule(array: Any) -> Any:
    stream = _LEGACY_DEFAULT_STREAM if _is_on_gpu(array) else None
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # The library predates DLPack 1.0.
        return array.__dlpack__(stream=stream)


def import_like(result: Any, model: Any) -> Any:
    """Converts `result` to the library of `model`, or if that has no `from_dlpack`, to NumPy.

    A result on a GPU cannot become a NumPy array, so it then stays a plain DLPack object.
    """
    if hasattr(model, "__array_namespace__"):
        library = model.__array_namespace__()
    else:
        library = sys.modules.get(type(model).__module__.partition(".")[0])
    if hasattr(library, "from_dlpack"):
        return library.from_dlpack(result)
    return result if _is_on_gpu(result) else np.from_dlpack(result)
