"""Each kind of container, holding an `x` and a `y`."""

import collections
import dataclasses

Pair = collections.namedtuple("Pair", "x y")


@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    x: object
    y: object


class Row(list):
    pass


CONTAINERS = {
    "tuple": lambda x, y: (x, y),
    "list subclass": lambda x, y: Row([x, y]),
    "namedtuple": Pair,
    "dict": lambda x, y: {"y": y, "x": x},
    "OrderedDict": lambda x, y: collections.OrderedDict(y=y, x=x),
    "dataclass": Point,
}


def parts_of(container):
    if isinstance(container, dict):
        return container["x"], container["y"]
    return (container.x, container.y) if isinstance(container, Point) else tuple(container)
