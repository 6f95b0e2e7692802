"""Rules for parameter values, with errors that name the parameter."""

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A set of allowed values, and the words for it. Join rules with ``|``."""

    wording: str
    allows: Callable[[Any], bool]
    #: The same as a docstring names a type.
    type_name: str = "object"

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.wording} or {other.wording}",
            lambda value: self.allows(value) or other.allows(value),
            f"{self.type_name} or {other.type_name}",
        )

    def check(self, name: str, value: Any) -> None:
        if not self.allows(value):
            raise ValueError(f"The {name!r} parameter must be {self.wording}. Got {value!r}.")


def integer(low: int, high: float = math.inf) -> Rule:
    span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
    return Rule(
        f"an integer {span}",
        lambda value: _is_number(value, numbers.Integral) and low <= value <= high,
        "int",
    )


def real(low: float, high: float = math.inf, *, strict: bool = False) -> Rule:
    """Allow finite numbers between the bounds, which ``strict`` excludes."""
    opening, closing = "(" if strict else "[", ")" if strict or high == math.inf else "]"

    def allows(value: Any) -> bool:
        if not (_is_number(value, numbers.Real) and math.isfinite(value)):
            return False
        return low < value < high if strict else low <= value <= high

    return Rule(f"a number in {opening}{low:g}, {high:g}{closing}", allows, "float")


def one_of(*options: str) -> Rule:
    return Rule(
        " or ".join(map(repr, options)),
        lambda value: isinstance(value, str) and value in options,
        repr(options[0]) if len(options) == 1 else f"{{{', '.join(map(repr, options))}}}",
    )


def list_of(rule: Rule) -> Rule:
    return Rule(
        f"a list or tuple, each item {rule.wording}",
        lambda value: isinstance(value, list | tuple) and all(map(rule.allows, value)),
        f"list of {rule.type_name}",
    )


def check_parameters(estimator: Any, rules: Mapping[str, Rule]) -> None:
    """Hold each of the estimator's parameters to its rule."""
    for name, value in estimator.get_params(deep=False).items():
        rules[name].check(name, value)


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


NONE = Rule("None", lambda value: value is None, "None")
AUTO = one_of("auto")
BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_), "bool")
TEXT = Rule("a string", lambda value: isinstance(value, str), "str")
WEIGHT = real(0)
WIDTH = integer(1, 8192)
HOPS = integer(0, 100)
WALK_LENGTH = integer(2, 100_000)
#: Of a window's steps, of noise nodes, aspects or folds.
COUNT = integer(1, 1000)
POSITIVE = real(0, strict=True)
N_JOBS = NONE | replace(integer(1, 4096) | integer(-4096, -1), type_name="int")
RANDOM_STATE = (
    NONE
    | integer(0, 2**32 - 1)
    | Rule(
        "a numpy RandomState", lambda value: isinstance(value, np.random.RandomState), "RandomState"
    )
)


def make_rng(random_state: Any) -> np.random.Generator:
    """Return a generator for a ``random_state``. None leaves NumPy's global one alone."""
    RANDOM_STATE.check("random_state", random_state)
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)
