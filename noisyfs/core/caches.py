"""The size limit of the caches that can be rebuilt, and a way to list and clear them."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.files import cache_dir

LIMIT_VARIABLE = "NOISYFS_CACHE_LIMIT_GB"
_DEFAULT_LIMIT_GB = 2.0
# The folder may be shared with other programs, so only these names are ever touched.
_REBUILDABLE = {
    "audio.sqlite": "synthetic speech",
    "hypotheses.sqlite": "what local recognisers heard",
    "repairs.sqlite": "what repairs made of hypotheses",
    "embeddings.sqlite": "encoded benchmark rows",
    "audits.sqlite": "how audits' hypotheses differ from what was said",
    "audit-clips.sqlite": "the clips of audits' pages",
    "lexicon.sqlite": "the error channel's word list",
    "graphs": "Piper, Whisper and the encoder, converted",
    "corpora": "downloaded corpora",
    "pulled": "downloaded benchmarks",
}


@dataclass(frozen=True)
class Cache:
    """One file or folder in the cache folder."""

    name: str
    holds: str
    bytes: int
    is_paid: bool  # then it is never evicted or cleared


def size_limit() -> int:
    """The most bytes that each rebuildable cache may hold."""
    written = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT_GB
    with suppress(ValueError, OverflowError):
        if (limit := int(float(written) * 1e9)) > 0:
            return limit
    raise NoisyfsError(f"{LIMIT_VARIABLE} must be a number of gigabytes above 0, not {written!r}")


def list_caches() -> list[Cache]:
    root = cache_dir()
    paid = {
        path.name: "results that a service may have charged for"
        for path in sorted(root.glob("paid-*.sqlite"))
    }
    return [
        Cache(Path(name).stem, holds, _size(root / name), name in paid)
        for name, holds in (_REBUILDABLE | paid).items()
        if (root / name).exists()
    ]


def clear_caches(names: list[str]) -> None:
    """Empty these rebuildable caches or, with no names, all of them."""
    from noisyfs.core.store import Store

    paths = {Path(name).stem: cache_dir() / name for name in _REBUILDABLE}
    if unknown := [name for name in names if name not in paths]:
        raise NoisyfsError(
            f"cannot clear {listing(unknown)}. Paid results are never cleared; "
            f"the other caches are {listing(paths)}."
        )
    for path in (paths[name] for name in names or paths):
        if path.is_file():
            Store.clear(path)
        for item in path.iterdir() if path.is_dir() else ():
            shutil.rmtree(item) if item.is_dir() and not item.is_symlink() else item.unlink()


def trim_folder(folder: Path, keep: Path) -> None:
    """Delete a folder's least recently used files, but for `keep`, until it is within the limit."""
    with suppress(FileNotFoundError):  # another command is trimming it
        files = sorted(folder.glob(f"*{keep.suffix}"), key=lambda path: path.stat().st_atime)
        excess = sum(map(_size, files)) - size_limit()
        for path in files:
            if excess > 0 and path != keep:
                excess -= _size(path)
                path.unlink()


def _size(path: Path) -> int:
    return sum(each.lstat().st_size for each in (path.rglob("*") if path.is_dir() else [path]))
