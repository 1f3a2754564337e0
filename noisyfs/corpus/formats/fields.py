"""Reads the fields of a JSON document, and names in plain words any that has the wrong shape."""

import re
from typing import Any, NoReturn

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import kind_of, mend_surrogates


def whole_number(value: Any) -> int | None:
    """An offset or a length, which tools also write as `7.0` or `"7"`; None for anything else."""
    return int(float(value)) if re.fullmatch(r"\d{1,9}(\.0)?", str(value)) else None


class Fields:
    """A JSON object that knows its file, and its path within the file."""

    def __init__(self, value: Any, file: object, path: str = "") -> None:
        self._file, self._path = file, path
        if not isinstance(value, dict):
            self._refuse("", "an object", value)
        self.raw: dict[str, Any] = value

    @classmethod
    def each(cls, value: Any, file: object) -> list["Fields"]:
        """The objects of a document that is a list."""
        return cls({"": value}, file).objects("")

    def text(self, name: str, default: str | None = None) -> str:
        """A field of text, which must be there unless it has a default."""
        value = self.raw.get(name)
        return default if value is None and default is not None else self._text(name, value)

    def texts(self, name: str) -> list[str]:
        """A list of texts; empty if the field is absent or null."""
        return [self._text(f"{name}[{n}]", item) for n, item in enumerate(self._list(name))]

    def count(self, name: str) -> int:
        """A whole number that is not negative."""
        value = self.raw.get(name)
        if (number := whole_number(value)) is None:
            self._refuse(name, "a whole number", value)
        return number

    def object(self, name: str) -> "Fields":
        """A nested object; empty if the field is absent or null."""
        value = self.raw.get(name)
        return Fields({} if value is None else value, self._file, self._at(name))

    def objects(self, name: str) -> list["Fields"]:
        """A list of objects; empty if the field is absent or null."""
        path = self._at(name)
        return [Fields(item, self._file, f"{path}[{n}]") for n, item in enumerate(self._list(name))]

    def require(self, name: str) -> "Fields":
        """This object, once it is known to have the field."""
        if self.raw.get(name) is None:
            self._refuse(name, "", None)
        return self

    def _list(self, name: str) -> list[Any]:
        value = self.raw.get(name)
        if value is not None and not isinstance(value, list):
            self._refuse(name, "a list", value)
        return value or []

    def _text(self, name: str, value: Any) -> str:
        if type(value) in (int, float):  # a number that somebody typed without quotation marks
            return str(value)
        if not isinstance(value, str):
            self._refuse(name, "text", value)
        return value if value.isascii() else mend_surrogates(value)

    def _at(self, name: str) -> str:
        return ".".join(filter(None, (self._path, name)))

    def _refuse(self, name: str, wanted: str, value: Any) -> NoReturn:
        problem = "is missing" if value is None else f"must be {wanted}, not {kind_of(value)}"
        path = self._at(name)
        raise NoisyfsError(f"{self._file}: {f'`{path}`' if path else 'the document'} {problem}")
