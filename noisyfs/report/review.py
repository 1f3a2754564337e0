"""Renders the page on which people correct projected labels."""

import logging
from functools import reduce
from itertools import islice
from pathlib import Path
from urllib.parse import unquote, urlsplit

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import asr_condition
from noisyfs.benchmark.review import prepare_review
from noisyfs.benchmark.review_record import review_record
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash
from noisyfs.core.outputs import Output, is_unedited
from noisyfs.report.pages import audio_uri, render_page
from noisyfs.speech.audio import read_audio

logger = logging.getLogger(__name__)

MAX_CLIPS = 1_000  # about 20 MB of page


def default_page(benchmark: Benchmark, name: str) -> Path:
    """Where the page of the condition `name` goes unless the user says otherwise."""
    return benchmark.folder / f"review-{name}.html"


def write_review(
    benchmark: Benchmark | str | Path | None = None,
    name: str | None = None,
    page: str | Path | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write the page for correcting an ASR condition's labels, with the most doubtful rows first.

    Args:
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        name: The condition; by default `asr`, or the only one.
        page: The file; by default `review-NAME.html` in the benchmark.
        overwrite: Replaces a file that noisyfs did not write, or that was edited.

    Returns:
        The page's path.
    """
    benchmark = Benchmark.open(benchmark)
    name = asr_condition(benchmark, name)
    path = Path(page or default_page(benchmark, name))
    if path.suffix.lower() not in (".html", ".htm"):
        raise NoisyfsError(f"{path}: the page's name must end in .html")
    output = Output(path, overwrite, option="--page")
    review = prepare_review(benchmark, name)
    if len(review.clips) > MAX_CLIPS:
        logger.info(f"The page holds audio for the {MAX_CLIPS:,} most doubtful rows.")
    clips = islice(review.clips.items(), MAX_CLIPS)
    record, folder = review_record(benchmark, path, name), benchmark.folder.resolve()
    first_page = record.get("first_pages", {}).get(name)
    data = {
        # A page in the folder reads the name from its own address, which is right in a copy too.
        "benchmark": None if path.resolve().parent == folder else folder.name,
        "benchmarkId": record["id"],
        "copyOf": record.get("copy_of"),
        "firstPlace": place_hash(Path(first_page or path.resolve())),
        "condition": name,
        "firstReleaseStorage": review.first_release_storage,
        "slots": list(review.slots.items()),  # not an object, since an intent can have any name
        "edits": review.edits,
        "editsHash": content_hash(review.edits)[:16],
        "rows": review.rows,
        "audio": {key: audio_uri(read_audio(clip)) for key, clip in clips},
    }
    output.write(render_page("review.html", title=f"Review {review.title}", data=data))
    return path


def place_hash(page: Path) -> int:
    """What `review-storage.js` makes of a page's address, so that the page need hold no path."""
    letters = map(ord, unquote(urlsplit(page.absolute().as_uri()).path))
    return reduce(lambda total, letter: (total * 131 + letter) % (2**45 - 55), letters, 0)


def refresh_pages(benchmark: Benchmark, name: str, also: Path | None = None) -> list[Path]:
    """Rewrite each page of the condition `name`, and return them. One that was edited is named."""
    record = review_record(benchmark)
    pages = [default_page(benchmark, name), *filter(None, [also])]
    for path, condition in record.get("pages", {}).items():
        page = benchmark.folder / path
        # Outside the folder, another benchmark's page may have taken its place.
        is_own = not Path(path).is_absolute() or (
            page.is_file() and record["id"].encode() in page.read_bytes()
        )
        pages += [page] * (is_own and condition == name)
    rewritten = []
    for page in {page.resolve(): page for page in reversed(pages) if page.is_file()}.values():
        if is_unedited(page):
            rewritten.append(write_review(benchmark, name, page))
        else:
            logger.warning(
                f"{page} is out of date, but is not as noisyfs wrote it, so it was left alone. "
                f"Replace it with `noisyfs review --name {name} --page {page} --overwrite`."
            )
    return rewritten
