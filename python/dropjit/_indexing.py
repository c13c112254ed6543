"""Python's basic indexing of a traced value: integers, slices, None and `...`."""

from typing import Any

from . import _core, _settings

_FAR = 2**63 - 1  # No axis is longer than this, so clamping a slice's bounds to it changes nothing.


def take(x: Any, index: Any) -> Any:
    """`x[index]`."""
    entries = index if isinstance(index, tuple) else (index,)
    ellipses = sum(entry is ... for entry in entries)
    indexed = sum(entry is not None for entry in entries) - ellipses
    if ellipses > 1:
        raise ValueError("index: it may have only one ellipsis")
    if indexed > x.ndim:
        raise ValueError(f"index: {indexed} axes are indexed, but the value has rank {x.ndim}")

    skipped = x.ndim - indexed
    axis = 0
    for entry in entries:
        if entry is ...:
            axis += skipped
        elif entry is None:
            x = _core.record("unsqueeze", (x,), (axis,))
            axis += 1
        elif isinstance(entry, slice):
            step = 1 if entry.step is None else entry.step
            bounds = _bound("start", entry.start), _bound("stop", entry.stop), _bound("step", step)
            x = _core.record("slice", (x,), (axis, *bounds))
            axis += 1
        else:
            x = _core.record("index", (x,), (_position(entry), axis))
    return x


def _bound(name: str, given: Any) -> int | None:
    if given is None:
        return None
    return max(-_FAR, min(_settings.integer(f"index: a slice's {name}", given), _FAR))


def _position(entry: Any) -> int:
    if isinstance(entry, _core.Value) and entry.ndim == 0:
        return _settings.integer("index", entry)  # Raises, with the advice to capture the number.
    # A mask or an array of one element may convert to an integer, but means something else as an
    # index.
    is_mask = isinstance(entry, bool) or "bool" in str(getattr(entry, "dtype", ""))
    if is_mask or getattr(entry, "ndim", 0) != 0 or not hasattr(entry, "__index__"):
        raise TypeError(
            "a traced value is indexed by integers, slices, None and ... that are fixed in the "
            f"trace, got {type(entry).__name__}: dropjit has no gather, so use where for a mask"
        )
    return _settings.bounded("index", entry, 64)
