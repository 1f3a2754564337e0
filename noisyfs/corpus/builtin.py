"""Reads the built-in corpora, whose files are downloaded once and checked against pinned hashes."""

import hashlib
import logging
import os
import tomllib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from noisyfs.core.downloads import download
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import cache_dir
from noisyfs.corpus.corpus import Corpus, Rows, collect
from noisyfs.corpus.formats.documents import read_document
from noisyfs.corpus.formats.rasa import read_rasa
from noisyfs.corpus.formats.sequences import read_seq
from noisyfs.corpus.formats.slurp import read_spoken_slurp
from noisyfs.corpus.formats.top import read_top

logger = logging.getLogger(__name__)

NAMES = ("snips", "atis", "top", "slurp", "demo")
DEMO_FILE = Path(__file__).with_name("demo.yml")
_MAX_FILE_BYTES = 64 * 2**20
_READERS: dict[str, Callable[[Path], Rows]] = {
    ".json": read_document,
    ".in": read_seq,
    ".tsv": read_top,
    ".jsonl": read_spoken_slurp,
    ".yml": read_rasa,
}


@cache
def builtin_corpora() -> dict[str, Any]:
    """The table in `builtin.toml`: each corpus's address, files, licence and intent splits."""
    return tomllib.loads(Path(__file__).with_name("builtin.toml").read_text(encoding="utf-8"))


def is_builtin(name: object) -> bool:
    """Whether this names a built-in corpus. A Path, or a string like `./snips`, never does."""
    return isinstance(name, str) and name.lower() in NAMES


def read_builtin(name: str) -> Corpus:
    """Read a built-in corpus by name, downloading the files that are missing."""
    name = name.lower()
    root, files = (DEMO_FILE.parent, [DEMO_FILE]) if name == "demo" else pinned_files(name)
    parts = [(file.name, _READERS[file.suffix](file)) for file in files if file.suffix in _READERS]
    return collect(parts, files, root)


def pinned_files(name: str, table: str = "files") -> tuple[Path, list[Path]]:
    """The root folder and the checked files of a corpus, from NOISYFS_DATA_DIR or the cache."""
    data_dir, entry = os.environ.get("NOISYFS_DATA_DIR"), builtin_corpora()[name]
    root = Path(data_dir).expanduser() if data_dir else cache_dir("corpora")
    expected = _expected(name, table, root)
    for filename, (path, pin) in expected.items():
        if _is_intact(path, pin):
            continue
        if data_dir:
            problem = "differs from the pinned file" if path.is_file() else "is missing"
            raise NoisyfsError(f"{path} {problem}. {_instructions(name, root)}")
        logger.info(f"Downloading {entry['title']}: {filename}")
        try:
            url = f"{entry['url']}/{_upstream(name, filename)}"
            download(url, path, partial(_is_intact, pin=pin), most_bytes=_MAX_FILE_BYTES)
        except NoisyfsError as error:
            raise NoisyfsError(
                f"{str(error).rstrip('.')}. Offline, set NOISYFS_DATA_DIR to a folder, and rerun "
                "to see which files to put there. `noisyfs demo` needs no corpus."
            ) from None
    return root, [path for path, _ in expected.values()]


def _is_intact(path: Path, pin: str) -> bool:
    """Whether a file has the pinned SHA-256 or, after `git:`, the pinned git blob id."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    if pin.startswith("git:"):
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == pin[4:]
    return hashlib.sha256(content).hexdigest() == pin


def _upstream(name: str, filename: str) -> str:
    """A file's path below the corpus's address."""
    return builtin_corpora()[name].get("upstream_paths", {}).get(filename, filename)


def _expected(name: str, table: str, root: Path) -> dict[str, tuple[Path, str]]:
    """Each file's path and pinned hash, or those of its substitute where only that is there."""
    entry, expected = builtin_corpora()[name], {}
    for filename, pin in entry.get(table, {}).items():
        path = root / entry["folder"] / filename
        stand_in = path.with_name(entry.get("stand_ins", {}).get(filename, path.name))
        if not path.is_file() and stand_in.is_file():
            path, pin = stand_in, entry["stand_in_files"][stand_in.name]
        expected[filename] = path, pin
    return expected


def _instructions(name: str, root: Path) -> str:
    """Tell an offline user what to fetch, for this corpus and those that its benchmark uses."""
    lines = ["The corpus and its benchmark need these files."]
    needed = {
        lender for split in builtin_corpora()["benchmarks"][name].values() for lender in split
    }
    for corpus in (corpus for corpus in NAMES if corpus in needed):
        entry = builtin_corpora()[corpus]
        expected = _expected(corpus, "files", root) | _expected(corpus, "hypotheses", root)
        if missing := [filename for filename, found in expected.items() if not _is_intact(*found)]:
            lines.append(f"From {entry['url']}/ into {root / entry['folder']}:")
            for filename in missing:
                upstream = _upstream(corpus, filename)
                lines.append(f"  {upstream}" + f" as {filename}" * (upstream != filename))
    return "\n".join(lines)
