"""Renders the page on which people correct projected labels."""

import logging
from itertools import islice
from pathlib import Path

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import asr_condition
from noisyfs.benchmark.review import prepare_review
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash
from noisyfs.core.outputs import Output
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
    data = {
        "benchmark": review.identity.name,
        "benchmarkId": review.identity.id,
        "condition": name,
        "firstReleaseStorage": review.first_release_storage,
        "slots": list(review.slots.items()),  # not an object, since an intent can have any name
        "revisions": review.revisions,
        "revisionsHash": content_hash(review.revisions)[:16],
        "rows": review.rows,
        "audio": {key: audio_uri(read_audio(clip)) for key, clip in clips},
    }
    output.write(render_page("review.html", title=f"Review {review.title}", data=data))
    return path
