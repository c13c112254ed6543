"""A Griffe extension that picks the reference's Python names, and warns if one has no docstring."""

import copy
from typing import Any

import griffe

MODULES = ("dropjit", "dropjit.torch", "dropjit.jax", "dropjit.jax.nnx")

Member = griffe.Object | griffe.Alias

logger = griffe.get_logger(__name__)


class PublicNames(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        # Names such as `min` and `load` are public, but are kept out of `__all__`.
        pkg.exports += [name for name in pkg.imports if not name.startswith("_")]
        for path in MODULES:
            _visit(pkg.modules_collection[path], path)


def _visit(member: Member, path: str) -> None:
    if member.is_attribute:
        member = _as_function(member) or member
    if not member.has_docstring:
        logger.warning(f"{path} has no docstring ({member.filepath}:{member.lineno})")
    if member.is_module:
        for name in dict.fromkeys(member.exports):
            _visit(member[name], f"{path}.{name}")
    elif member.is_class:
        for name, each in member.all_members.items():
            # The class's own docstring covers its constructor and its operators.
            if name == "__call__" or not name.startswith("_"):
                _visit(each, f"{path}.{name}")
            else:
                (each.final_target if each.is_alias else each).public = False


def _as_function(member: Member) -> griffe.Function | None:
    """Replaces `name = function` or `name = fuse(function)` with a function, to show its signature.

    It keeps the assignment's own docstring, if there is one.
    """
    attribute = member.final_target if member.is_alias else member
    value = attribute.value
    if isinstance(value, griffe.ExprCall) and str(value.function) == "fuse":
        value = value.arguments[0]
    if not isinstance(value, griffe.ExprName | griffe.ExprAttribute):
        return None
    try:
        source = attribute.modules_collection[value.canonical_path]
    except KeyError:
        return None  # It comes from another library.
    if not source.is_function:
        return None
    parameters = [copy.copy(parameter) for parameter in source.parameters]
    if attribute.parent.is_class:
        parameters[0].name = "self"
    function = griffe.Function(
        attribute.name,
        parameters=griffe.Parameters(*parameters),
        returns=source.returns,
        docstring=attribute.docstring or source.docstring,
        lineno=attribute.lineno,
    )
    attribute.parent.set_member(attribute.name, function)
    return function
