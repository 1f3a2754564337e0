"""Reads the built-in corpora, whose files are downloaded once and checked against pinned hashes."""

import hashlib
import logging
import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import cache_dir, write_file
from noisyfs.corpus.corpus import Corpus, collect
from noisyfs.corpus.formats.documents import read_document
from noisyfs.corpus.formats.rasa import read_rasa
from noisyfs.corpus.formats.sequences import read_seq
from noisyfs.corpus.formats.top import read_top

logger = logging.getLogger(__name__)

NAMES = ("snips", "atis", "top", "demo")
DEMO_FILE = Path(__file__).with_name("demo.yml")
_READERS = {".json": read_document, ".in": read_seq, ".tsv": read_top, ".yml": read_rasa}
_TIMEOUT_S = 10


@cache
def builtin_corpora() -> dict[str, Any]:
    """The table in `builtin.toml`: each corpus's address, files, licence and intent splits."""
    return tomllib.loads(Path(__file__).with_name("builtin.toml").read_text(encoding="utf-8"))


def is_builtin(name: object) -> bool:
    """Whether this names a built-in corpus. A Path, or a string like `./snips`, never does."""
    return isinstance(name, str) and name.lower() in NAMES


def read_builtin(name: str) -> Corpus:
    """Read a built-in corpus by name, downloading the files that are missing."""
    root, files = (
        (DEMO_FILE.parent, [DEMO_FILE]) if name.lower() == "demo" else _files(name.lower())
    )
    parts = [(file.name, _READERS[file.suffix](file)) for file in files if file.suffix in _READERS]
    return collect(parts, files, root)


def _files(name: str) -> tuple[Path, list[Path]]:
    """The root folder and the checked files of a corpus, from NOISYFS_DATA_DIR or the cache."""
    data_dir = os.environ.get("NOISYFS_DATA_DIR")
    root = Path(data_dir).expanduser() if data_dir else cache_dir("corpora")
    files = []
    for filename, (path, pin) in _expected(name, root).items():
        if not _is_intact(path, pin):
            if data_dir:
                problem = "differs from the pinned file" if path.is_file() else "is missing"
                raise NoisyfsError(f"{path} {problem}. {_instructions(root)}")
            _download(builtin_corpora()[name], filename, path)
        files.append(path)
    return root, files


def _expected(name: str, root: Path) -> dict[str, tuple[Path, str]]:
    """Each file's path and pinned hash, or those of its substitute where only that is there."""
    entry, expected = builtin_corpora()[name], {}
    for filename, pin in entry.get("files", {}).items():
        path = root / entry["folder"] / filename
        stand_in = path.with_name(entry.get("stand_ins", {}).get(filename, path.name))
        if not path.is_file() and stand_in.is_file():
            path, pin = stand_in, entry["stand_in_files"][stand_in.name]
        expected[filename] = path, pin
    return expected


def _is_intact(path: Path, pin: str) -> bool:
    return path.is_file() and _matches(path.read_bytes(), pin)


def _matches(content: bytes, pin: str) -> bool:
    """Whether the content has the pinned SHA-256 or, after `git:`, the pinned git blob id."""
    if pin.startswith("git:"):
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == pin[4:]
    return hashlib.sha256(content).hexdigest() == pin


def _download(entry: dict[str, Any], filename: str, path: Path) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    url = f"{entry['url']}/{filename}"
    logger.info(f"Downloading {entry['title']}: {filename}")
    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response:
            content = response.read(64 * 2**20)
    except (OSError, HTTPException) as error:
        raise NoisyfsError(
            f"cannot download {url} ({error}). {_instructions(Path('DIR'))}\n"
            "Then set NOISYFS_DATA_DIR=DIR. `noisyfs demo` needs no corpus."
        ) from None
    if not _matches(content, entry["files"][filename]):
        raise NoisyfsError(f"{url} does not have the pinned hash, so it was not kept")
    write_file(path, content)


def _instructions(root: Path) -> str:
    """Tell an offline user what to fetch: for all corpora, since they lend each other intents."""
    lines = ["The built-in benchmarks need these files, with their folders."]
    for name in NAMES:
        entry = builtin_corpora()[name]
        if missing := [f for f, found in _expected(name, root).items() if not _is_intact(*found)]:
            lines.append(f"From {entry['url']}/ into {root / entry['folder']}:")
            lines += [f"  {filename}" for filename in missing]
    return "\n".join(lines)
