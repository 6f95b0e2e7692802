"""Declare a parameter once, with its default, its allowed values and its description.

A class that is decorated with `with_parameters` is a dataclass. So an estimator inherits the
parameters of its bases, and still has one flat ``__init__``. A plain assignment, such as
``smoothing: int = 12``, changes only the default of an inherited parameter.
"""

import inspect
import textwrap
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, NamedTuple, TypeVar, dataclass_transform

from skembed._utils.rules import BOOLEAN, RANDOM_STATE, Rule

Class = TypeVar("Class")


class Declaration(NamedTuple):
    rule: Rule
    description: str
    #: Whether it is one of the few that most users touch, which come first.
    is_main: bool


def parameter(default: Any, rule: Rule, description: str, *, main: bool = False) -> Any:
    return field(default=default, metadata={Declaration: Declaration(rule, description, main)})


def declarations(cls: type) -> dict[str, Declaration]:
    """Return a class's parameters: the main ones first, and its own before inherited ones."""
    found: dict[str, Declaration] = {}
    for base in filter(is_dataclass, cls.__mro__):
        for own in (f for f in fields(base) if f.name in inspect.get_annotations(base)):
            if Declaration in own.metadata:
                found.setdefault(own.name, own.metadata[Declaration])
    order = sorted(found, key=lambda name: (name != "n_components", not found[name].is_main))
    return {name: found[name] for name in order}


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters(cls: type[Class]) -> type[Class]:
    """Give a class its ``__init__``, and list the parameters in its docstring."""
    written = inspect.cleandoc(cls.__doc__ or "")
    cls = dataclass(kw_only=True, repr=False, eq=False)(cls)
    declared, signature = declarations(cls), inspect.signature(cls.__init__)
    listed = [signature.parameters[name] for name in ("self", *declared)]
    cls.__init__.__signature__ = signature.replace(parameters=listed)  # type: ignore[attr-defined]

    def section(title: str, is_main: bool) -> str:
        entries = [
            f"{name} : {rule.type_name}, default={signature.parameters[name].default!r}\n"
            + textwrap.fill(description, 88, initial_indent="    ", subsequent_indent="    ")
            for name, (rule, description, main) in declared.items()
            if main == is_main
        ]
        return "\n".join([title, "-" * len(title), *entries, "", ""]) if entries else ""

    summary, title, rest = written.partition("Attributes\n---")
    sections = section("Parameters", True) + section("Other Parameters", False)
    cls.__doc__ = summary + sections + title + rest if title else written
    return cls


@with_parameters
class Caching:
    """The parameters that say which part of a graph a fit reads, and whether it is cached."""

    inductive: bool = parameter(
        False,
        BOOLEAN,
        "Learn from the subgraph of the selected nodes alone, not from the whole graph.",
    )
    cache: bool = parameter(
        True,
        BOOLEAN,
        "Reuse an equal earlier fit in this process, so that a search trains each setting once.",
    )


@with_parameters
class Seeded:
    """The parameter of whatever draws random numbers."""

    random_state: Any = parameter(
        0, RANDOM_STATE, "Seeds every random draw. Only an integer lets fits be cached.", main=True
    )
