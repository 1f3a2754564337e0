"""Declares each option once, as a dataclass field, for Python, the command line and recipes.

`--help` imports the modules that declare options, so those import nothing slow.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from functools import reduce
from operator import or_
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin

from noisyfs.core.errors import NoisyfsError, listing

Function = TypeVar("Function", bound=Callable[..., Any])


def option(default: Any, help: str, **details: Any) -> Any:
    """A field that users can set. Its annotation says how text is parsed.

    Args:
        default: The value when none is given.
        help: A sentence for `--help`.
        details: `topic` heads its group in `--help`, where that is not the class's own;
            `ge`, `gt` and `le` bound a number, or each number of a list; `shown` is the default
            as `--help` gives it; `required` means that it must be given;
            `flag` is another flag for it; `metavar` names its value in `--help`;
            `parse` reads it from a command line, where its annotation does not say how;
            `python` describes it for `help()`, where it takes more than a command line can give;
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
        """Take this class's options from among others; None stands for the default."""
        return cls(**cls.given(values))

    @classmethod
    def named(cls, keywords: Mapping[str, Any]) -> Self:
        """Take a function's `**options`, all of which must be this class's."""
        if unknown := keywords.keys() - {each.name for each in fields(cls)}:
            raise TypeError(f"unexpected keyword argument {listing(sorted(map(repr, unknown)))}")
        return cls.pick(keywords)


@dataclass(frozen=True)
class LanguageOptions(Options):
    """The language of a corpus, for every job that reads one."""

    language: str | None = option(
        None, "Such as de or zh-TW.", shown="the file's, or English", metavar="CODE"
    )


def takes_options(kind: type[Options]) -> Callable[[Function], Function]:
    """Show `kind`'s fields in place of a function's `**options`, for `help()` and for editors.

    The docstring must have a line `**options` among its arguments.
    """

    def describe(function: Function) -> Function:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        rest = [each for each in fields(kind) if each.name not in signature.parameters]
        added = [inspect.Parameter(f.name, keyword, default=f.default) for f in rest]
        lines = [f"{f.name}: {f.metadata.get('python') or f.metadata['help']}" for f in rest]
        vars(function)["__signature__"] = signature.replace(parameters=own + added)
        written = inspect.getdoc(function) or ""
        function.__doc__ = written.replace("**options", "\n    ".join(lines))
        return function

    return describe


def _check(name: str, value: Any, choices: tuple[Any, ...], bounds: Mapping[str, Any]) -> None:
    if choices and value not in choices:
        raise NoisyfsError(f"unknown {name} {value!r}: use {listing(choices)}")
    if "ge" in bounds and not value >= bounds["ge"]:
        raise NoisyfsError(f"{name} must be at least {bounds['ge']:,}")
    if "gt" in bounds and not value > bounds["gt"]:
        raise NoisyfsError(f"{name} must be above {bounds['gt']:,}")
    if "le" in bounds and not value <= bounds["le"]:
        raise NoisyfsError(f"{name} must be at most {bounds['le']:,}")
