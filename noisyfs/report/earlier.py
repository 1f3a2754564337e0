"""Clears the way where noisyfs 0.1.0 left a page, since it kept no list of what it wrote."""

import logging
from collections.abc import Iterable
from pathlib import Path

from noisyfs.core.hashing import file_hash
from noisyfs.core.outputs import was_written

logger = logging.getLogger(__name__)


def is_unlisted_page(page: Path) -> bool:
    """Whether that release wrote this page."""
    if not page.is_file() or was_written(page):
        return False
    with page.open("rb") as file:
        return b'<meta name="generator" content="noisyfs 0.1.0">' in file.read(1024)


def move_unlisted_aside(page: Path, beside: Iterable[str] = ()) -> None:
    """Move such a page, and the files named `beside` it, to `earlier/`: they may hold edits."""
    if not is_unlisted_page(page):
        return
    earlier = page.parent / "earlier" / f"{page.stem}-{file_hash(page)[:8]}"
    earlier.mkdir(parents=True, exist_ok=True)
    for path in (*map(page.with_name, beside), page):  # the page last, so that a rerun resumes
        if path.is_file() and not was_written(path):
            path.replace(earlier / path.name)
    logger.info(f"Moved what an earlier release wrote to {earlier}.")
