"""A program's text as a list of statements, to be read and edited. docs/programs.md has the format.

There is no validation here: the C++ library has just written the text, and checks it again when it
loads the edited version.
"""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_STATEMENT = re.compile(r"(.+?) = (\w+)((?:,? %\w+)*) ?(.*) : (.+)")
_NAME = re.compile(r"%\w+")
_TYPE = re.compile(r"(\w+) (?:number|\[(.*?)\])")


def _integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"-?\d+", text)))


class Type(NamedTuple):
    dtype: str
    shape: tuple[int, ...] = ()
    is_number: bool = False

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def is_16_bit_float(self) -> bool:
        return self.dtype.endswith("float16")

    def __str__(self) -> str:
        return f"{self.dtype} {'number' if self.is_number else list(self.shape)}"


class Statement(NamedTuple):
    names: tuple[str, ...]
    operation: str
    operands: tuple[str, ...]
    details: str  # The attributes, or the value of a constant.
    types: tuple[Type, ...]

    @staticmethod
    def parse(line: str) -> "Statement":
        match = _STATEMENT.fullmatch(line)
        assert match, line
        names, operation, operands, details, types = match.groups()
        return Statement(
            tuple(_NAME.findall(names)),
            operation,
            tuple(_NAME.findall(operands)),
            details,
            tuple(Type(m[1], _integers(m[2] or ""), m[2] is None) for m in _TYPE.finditer(types)),
        )

    def integers(self, attribute: str) -> tuple[int, ...]:
        """The value of an attribute that is an integer or a list of integers, as a tuple."""
        match = re.search(rf"\b{attribute}=(\[.*?\]|\S+)", self.details)
        assert match, self
        return _integers(match[1])

    def with_integers(self, attribute: str, values: Iterable[int]) -> "Statement":
        pattern = rf"\b{attribute}=\[.*?\]"
        return self._replace(details=re.sub(pattern, f"{attribute}={list(values)}", self.details))

    def __str__(self) -> str:
        words = [self.operation, ", ".join(self.operands), self.details]
        types = ", ".join(map(str, self.types))
        return f"{', '.join(self.names)} = {' '.join(filter(None, words))} : {types}"


@dataclasses.dataclass(frozen=True)
class Listing:
    heading: Sequence[str]
    statements: Sequence[Statement]
    results: Sequence[str]

    @staticmethod
    def parse(text: str) -> "Listing":
        *lines, results, _end = text.splitlines()
        return Listing(
            [line for line in lines if not line.startswith("%")],
            [Statement.parse(line) for line in lines if line.startswith("%")],
            _NAME.findall(results),
        )

    def __str__(self) -> str:
        results = f"return {', '.join(self.results)}"
        return "\n".join([*self.heading, *map(str, self.statements), results, "end\n"])

    def inputs(self) -> list[str]:
        return [each.names[0] for each in self.statements if each.operation == "input"]

    def definitions(self) -> dict[str, Statement]:
        return {name: each for each in self.statements for name in each.names}

    def types(self) -> dict[str, Type]:
        pairs = (zip(each.names, each.types, strict=True) for each in self.statements)
        return {name: type_ for pair in pairs for name, type_ in pair}

    def with_statements(self, statements: Iterable[Statement]) -> "Listing":
        return dataclasses.replace(self, statements=list(statements))

    def computed_from(self, sources: Iterable[str]) -> set[str]:
        """The names in `sources`, and those of all the values that depend on them."""
        reached = set(sources)
        for each in self.statements:
            if not reached.isdisjoint(each.operands):
                reached.update(each.names)
        return reached

    def returning(self, results: Sequence[str]) -> "Listing":
        """The listing cut down to these results, and to the statements and inputs they need."""
        needed, kept = set(results), []
        for each in reversed(self.statements):
            if not needed.isdisjoint(each.names):
                needed.update(each.operands)
                kept.append(each)
        return Listing(self.heading, kept[::-1], results)
