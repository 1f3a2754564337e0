"""A platform's export of many JSON files, read alike from its zip file or its unpacked folder."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.textfiles import open_zip, parse_json, read_json
from noisyfs.corpus.formats.fields import Fields


@dataclass
class Package:
    """The files of an export, by their names within it."""

    path: Path
    names: set[str]
    _load: Callable[[str], Any]
    loaded: list[str] = field(default_factory=list)

    @classmethod
    def of_folder(cls, folder: Path, files: list[Path]) -> "Package":
        names = {file.relative_to(folder).as_posix() for file in files}
        return cls(folder, names, lambda name: read_json(folder / name))

    @classmethod
    @contextmanager
    def of_zip(cls, path: Path) -> Iterator["Package"]:
        with open_zip(path) as archive:
            entries = {
                entry.filename.replace("\\", "/"): entry  # as some Windows tools write them
                for entry in archive.infolist()
                if not entry.filename.startswith("__MACOSX/")
            }

            def load(name: str) -> Any:
                try:
                    with archive.open(entries[name]) as file:
                        content = file.read(entries[name].file_size)
                except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
                    raise NoisyfsError(f"{path}: {name} is damaged or needs a password") from None
                return parse_json(content, f"{path}/{name}")

            yield cls(path, set(entries), load)

    def has(self, pattern: str) -> bool:
        """Whether any file's name ends in `pattern`."""
        return any(map(re.compile(f"(?:.*/)?{pattern}").fullmatch, self.names))

    def find(self, pattern: str) -> list[re.Match[str]]:
        """The files whose names end in `pattern`. The group `root` is the export's own folder."""
        compiled = re.compile(f"(?P<root>(?:.*/)?){pattern}")
        found = [match for name in sorted(self.names) if (match := compiled.fullmatch(name))]
        if len(roots := sorted({match["root"] or "./" for match in found})) > 1:
            raise NoisyfsError(f"{self.path} holds several exports. Name one: {listing(roots)}")
        return found

    def place(self, name: str) -> str:
        return f"{self.path}/{name}"

    def object(self, name: str) -> Fields:
        """A file that holds one JSON object; empty if there is no such file."""
        return Fields(self._read(name, {}), self.place(name))

    def objects(self, name: str) -> list[Fields]:
        """A file that holds a list of objects; empty if there is no such file."""
        return Fields.each(self._read(name, []), self.place(name))

    def _read(self, name: str, absent: Any) -> Any:
        if name not in self.names:
            return absent
        self.loaded.append(name)
        return self._load(name)
