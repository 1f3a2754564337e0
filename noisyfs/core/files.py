"""Atomic writes and the cache folder."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from noisyfs.core.errors import NoisyfsError

PARTIAL_SUFFIX = ".partial"


def cache_dir(*parts: str) -> Path:
    root = os.environ.get("NOISYFS_CACHE_DIR") or platformdirs.user_cache_dir("noisyfs")
    folder = Path(root).expanduser().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path`, in its mode, only if the block succeeds.

    This replaces any file. For a place that a user names, use `core.outputs.Output`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    try:
        if path.is_file():  # before any content, so that a private file is never readable
            partial.touch(0o600)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if path.is_file():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: Any) -> None:
    write_file(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def check_output(out: str | Path | None, *inputs: str | Path | None) -> None:
    """Refuse now what would fail, or lose an input, after the slow work."""
    if not out or not Path(out).exists():
        return
    if Path(out).is_dir():
        raise NoisyfsError(f"{out} is a folder; --out names a file here")
    for source in map(Path, filter(None, inputs)):
        is_inside = Path(out).resolve().is_relative_to(source.resolve())
        if is_inside or (source.exists() and source.samefile(out)):
            raise NoisyfsError(f"{out} is an input, so it was left alone. Choose another --out.")
