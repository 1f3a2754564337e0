"""The one rule for output: a command replaces only what noisyfs wrote and nobody has edited.

Each folder that noisyfs writes into gets a hidden list of the names and hashes of what it wrote
there. The list moves with the folder, so a rerun also works in a copy or a fresh container.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import atomic_path
from noisyfs.core.hashing import file_hash

WRITTEN_LIST = ".noisyfs-outputs"


@dataclass
class Output:
    """A file that a command will write. Make it before the slow work, since that checks it."""

    path: Path
    overwrite: bool = False
    inputs: Iterable[object] = ()  # files and folders that are read; even `overwrite` spares them
    option: str = "--out"  # the option that names it, for messages

    def __post_init__(self) -> None:
        self.path = Path(self.path)
        self.inputs = [Path(each) for each in self.inputs if isinstance(each, (str, Path)) and each]
        self._target = self.path.resolve()  # a link is written through, and stays a link
        self.check()

    def check(self) -> None:
        """Refuse a place that cannot be written, or whose content would be lost."""
        path, target, other = self.path, self._target, f"Choose another {self.option}"
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise NoisyfsError(f"cannot write {path}: {folder} is not a writable folder. {other}.")
        if not target.exists():
            return
        if not target.is_file():
            kind = "a folder" if target.is_dir() else "not an ordinary file"
            raise NoisyfsError(f"{path} is {kind}; {self.option} names a file here")
        is_ours = self.is_replaceable()
        for source in (Path(str(each)).resolve() for each in self.inputs):
            is_same = source.exists() and source.samefile(target)
            if is_same or (target.is_relative_to(source) and not is_ours):
                raise NoisyfsError(f"{path} is an input, so it was left alone. {other}.")
        if not is_ours and not self.overwrite:
            raise NoisyfsError(
                f"{path} exists and is not as noisyfs wrote it, so it was left alone. "
                f"{other}, or replace it with --overwrite."
            )

    def is_replaceable(self) -> bool:
        """Whether nothing would be lost: the file is absent, empty, or our own and unedited."""
        target = self._target
        return not target.exists() or not target.stat().st_size or is_unedited(target)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a temporary path that takes the file's place if the block succeeds."""
        with atomic_path(self._target) as partial:
            yield partial
            self.check()  # again, since the work may take long enough for the file to be edited
            # Listed first, so that the file is known as ours wherever a kill falls.
            _add_to_list(self._target, file_hash(partial))

    def write(self, content: str | bytes | Iterable[str]) -> None:
        with self.writing() as partial, partial.open("wb") as file:
            parts = [content] if isinstance(content, (str, bytes)) else content
            file.writelines(part.encode() if isinstance(part, str) else part for part in parts)

    def remove(self) -> None:
        """Delete what an earlier run wrote here, and this one no longer does."""
        self.check()
        self.path.unlink(missing_ok=True)


def is_unedited(path: Path) -> bool:
    """Whether this file is just as noisyfs wrote it."""
    return path.is_file() and _is_listed(path, file_hash(path))


def was_written(path: Path) -> bool:
    """Whether noisyfs has written a file of this name here, whatever has happened to it since."""
    return _is_listed(path, "")


def _entry(path: Path, sha256: str) -> bytes:
    return f"{sha256} {json.dumps(path.name)}\n".encode()


def _is_listed(path: Path, sha256: str) -> bool:
    written = path.with_name(WRITTEN_LIST)
    return written.is_file() and _entry(path, sha256) in written.read_bytes()


def _add_to_list(path: Path, sha256: str) -> None:
    if not (path.exists() and _is_listed(path, sha256)):
        # One short append needs no lock, even with several commands at work in the folder.
        with path.with_name(WRITTEN_LIST).open("ab") as written:
            written.write(_entry(path, sha256))
