"""Declares each option once, as a dataclass field, for Python, the command line and recipes.

`--help` imports the modules that declare options, so those import nothing slow.
"""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from functools import reduce
from operator import or_
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from noisyfs.core.errors import NoisyfsError, listing


def option(default: Any, help: str, **details: Any) -> Any:
    """A field that users can set. Its annotation says how text is parsed.

    Args:
        default: The value when none is given.
        help: A sentence for `--help`.
        details: `topic` heads its group in `--help`, where that is not the class's own;
            `ge`, `gt` and `le` bound a number, or each number of a list; `shown` is the default
            as `--help` gives it; `required` means that it must be given;
            `flag` is another flag for it;
            `path` makes a recipe's value relative to the recipe ("always", or "if it exists").
    """
    return field(default=default, metadata={"help": help, **details})


def value_type(declared: Field[Any]) -> Any:
    """What a user writes for a field: its type less None, with text for a path or an object."""
    if isinstance(declared.type, str) or declared.type is Any:
        return str
    is_union = get_origin(declared.type) in (Union, UnionType)
    parts = get_args(declared.type) if is_union else [declared.type]
    return reduce(or_, [part for part in parts if part not in (NoneType, Path)])


def choices_of(annotation: Any) -> tuple[Any, ...]:
    """The values of a `Literal`, also one that is optional or in a list; else none."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for part in get_args(annotation) for choice in choices_of(part))


@dataclass(frozen=True)
class Options:
    """A group of `option` fields, which are checked against their choices and bounds."""

    topic = "Options"

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            for item in value if isinstance(value, (list, tuple)) else [value]:
                if item is not None:
                    _check(declared.name, item, choices_of(declared.type), declared.metadata)

    @classmethod
    def given(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that are this class's fields, and are not None."""
        return {f.name: values[f.name] for f in fields(cls) if values.get(f.name) is not None}

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Take this class's options from a function's arguments; None stands for the default."""
        return cls(**cls.given(values))


def _check(name: str, value: Any, choices: tuple[Any, ...], bounds: Mapping[str, Any]) -> None:
    if choices and value not in choices:
        raise NoisyfsError(f"unknown {name} {value!r}: use {listing(choices)}")
    if "ge" in bounds and not value >= bounds["ge"]:
        raise NoisyfsError(f"{name} must be at least {bounds['ge']:,}")
    if "gt" in bounds and not value > bounds["gt"]:
        raise NoisyfsError(f"{name} must be above {bounds['gt']:,}")
    if "le" in bounds and not value <= bounds["le"]:
        raise NoisyfsError(f"{name} must be at most {bounds['le']:,}")
