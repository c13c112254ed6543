"""`load`, which makes a function from a program's text."""

from typing import Any

from . import _core, _settings
from ._jit import Compiled, Specialize
from ._tree import is_container


class Loaded:
    """The function that a program's text describes. It is pickled as that text."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._program = _core.Program(text)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or any(map(is_container, args)):
            raise TypeError(
                "a loaded program takes its arrays and numbers one by one, in the order of its "
                "inputs: it has no containers and no keywords"
            )
        results = self._program(args)
        return results[0] if len(results) == 1 else tuple(results)

    def __reduce__(self) -> tuple[Any, ...]:
        return Loaded, (self._text,)


def load(
    text: str | bytes,
    *,
    name: str = "program",
    specialize: Specialize = "automatic",
    fuse: bool = True,
) -> Compiled:
    """Makes a compiled function from the text that `Compiled.program` returned.

    The function takes arguments of the dtypes and shapes that the text was traced with. It takes
    them one by one, without containers or keywords, and returns one array or a tuple of arrays.

    The options are those of `jit`. Damaged text raises a `ValueError` that gives the line and the
    cause.
    """
    if not isinstance(text, (str, bytes)):
        raise TypeError(
            f"load: text must be a string or bytes, got {type(text).__name__}: "
            "for a file, pass its contents"
        )
    return Compiled(
        Loaded(text.encode(errors="backslashreplace") if isinstance(text, str) else text),
        _settings.text("load: name", name),
        _settings.enumerator("load: specialize", specialize, _core.Specialize),
        _settings.flag("load: fuse", fuse),
    )
