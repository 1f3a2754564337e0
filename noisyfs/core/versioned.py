"""Checks typed records, and opens the versioned files that hold them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.textfiles import read_json

Record = TypeVar("Record")
Document = dict[str, Any]


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def validated(kind: Any, value: Any, strict: bool = False) -> Any:
    """`value` as the dataclass, TypedDict or other type `kind`. An error names the field."""
    from pydantic import ValidationError

    try:
        return _adapter(kind).validate_python(value, strict=strict)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        reason = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            raise NoisyfsError(f"`{place}` is missing") from None
        if reason.startswith("Input should "):
            wanted = reason.removeprefix("Input should ")
            reason = f"must {wanted}, not {first['input']!r:.60}"
        raise NoisyfsError(f"`{place}` {reason}" if place else reason) from None


@dataclass(frozen=True)
class FileFormat(Generic[Record]):
    """A kind of JSON document that users keep, with `format` and `format_version` at its top."""

    name: str | None  # None for a header inside a file that has already said what it is
    title: str  # as in "FILE is not <title>"
    record: type[Record]
    # By old version, what turns such a document into one of the next. They give the newest too.
    migrations: Mapping[int, Callable[[Document], Document]] = field(default_factory=dict)

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    @property
    def header(self) -> Document:
        """The fields that a new document opens with."""
        return ({"format": self.name} if self.name else {}) | {"format_version": self.version}

    def load(self, path: Path) -> Record:
        return self.parse(read_json(path), path)

    def parse(self, document: Any, path: Path) -> Record:
        """Bring a document up to the newest version, and check it against `record`."""
        if not isinstance(document, dict) or document.get("format") != self.name:
            raise NoisyfsError(f"{path} is not {self.title}")
        version = document.get("format_version", 0)
        if type(version) is not int or version not in range(1, self.version + 1):
            raise NoisyfsError(
                f"{path} has format version {version}, and this noisyfs reads up to version "
                f"{self.version}. Upgrade noisyfs."
            )
        for old in range(version, self.version):
            document = self.migrations[old](document)
        with located(f"{path} is damaged"):
            return validated(self.record, document | self.header)
