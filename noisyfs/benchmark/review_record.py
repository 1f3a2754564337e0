"""Gives a benchmark an identity for review, and remembers the pages that were written for it."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict

from noisyfs.benchmark.folder import Benchmark, lock, own_folder
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_json
from noisyfs.core.textfiles import read_json
from noisyfs.core.versioned import validated


class ReviewRecord(TypedDict):
    """`.noisyfs/review.json`. A rebuild or a move keeps the id, and a copy gets its own."""

    id: str  # random
    folder: str  # where it was last seen, which tells a copy from a move
    copy_of: NotRequired[str]  # the id that it had before it was found to be a copy
    pages: NotRequired[dict[str, str]]  # conditions, by the page's path from the folder
    first_pages: NotRequired[dict[str, str]]  # by condition, where its first page was written


def review_record(benchmark: Benchmark, page: Path | None = None, name: str = "") -> ReviewRecord:
    """The benchmark's record, after noting any `page` that is written for the condition `name`."""
    folder = benchmark.folder.resolve()
    record = _read(folder)
    try:
        with lock(folder, "review-lock"):
            record = _as_found_in(folder)
            if page:
                page = page.resolve()
                inside = page.relative_to(folder) if page.is_relative_to(folder) else page
                record.setdefault("pages", {})[str(inside)] = name
                record.setdefault("first_pages", {}).setdefault(name, str(page))
            write_json(own_folder(folder) / "review.json", record)
    except OSError:  # a folder that cannot be written can still be reviewed
        corpus_hash = benchmark.entry("utterances", "test")["sha256"]
        return record or ReviewRecord(id=corpus_hash[:16], folder=str(folder))
    return record


def _as_found_in(folder: Path) -> ReviewRecord:
    new = ReviewRecord(id=secrets.token_hex(8), folder=str(folder))
    if not (record := _read(folder)):
        return new
    original = _read(Path(record["folder"])) if record["folder"] != str(folder) else None
    if not original or original["id"] != record["id"]:
        return record | {"folder": str(folder)}
    pages = record.get("pages", {}).items()
    own_pages = {path: name for path, name in pages if not Path(path).is_absolute()}
    return new | {"copy_of": record["id"], "pages": own_pages}


def _read(folder: Path) -> ReviewRecord | None:
    record: ReviewRecord | None = None
    with suppress(OSError, NoisyfsError):
        record = validated(ReviewRecord, read_json(own_folder(folder, False) / "review.json"))
    return record
