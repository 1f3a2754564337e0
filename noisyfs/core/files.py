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
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unusable_cache(folder, error.strerror) from None
    return folder


def unusable_cache(path: Path, cause: object) -> NoisyfsError:
    return NoisyfsError(
        f"cannot use the cache {path}: {cause}. Its folder must be writable and have room; "
        "NOISYFS_CACHE_DIR names another."
    )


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
