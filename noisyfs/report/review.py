"""The page on which people correct projected labels."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

from noisyfs.benchmark.card import title_of
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import asr_condition, audio_folder, correction_key, heard_rows
from noisyfs.benchmark.manifest import asr_conditions, is_simulated
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash
from noisyfs.hypotheses.clips import clip_name
from noisyfs.hypotheses.rows import HypothesisRow
from noisyfs.projection.differences import line_up
from noisyfs.projection.project import FLAGS
from noisyfs.report.pages import audio_uri, write_page
from noisyfs.speech.audio import read_audio

logger = logging.getLogger(__name__)

MAX_CLIPS = 1_000  # about 20 MB of page


def _doubt(row: HypothesisRow) -> tuple[int, int, str]:
    rank = min(map(FLAGS.index, row["flags"]), default=len(FLAGS))
    return rank, -row["normalised_errors"], row["id"]


def write_review(
    benchmark: Benchmark | str | Path | None = None,
    name: str | None = None,
    page: str | Path | None = None,
) -> Path:
    """Write the page for correcting an ASR condition's labels, with the most doubtful rows first.

    Args:
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        name: The condition; by default `asr`, or the only one.
        page: The file; by default `review-NAME.html` in the benchmark.

    Returns:
        The page's path.
    """
    benchmark = Benchmark.open(benchmark)
    name = asr_condition(benchmark, name)
    page = Path(page or benchmark.folder / f"review-{name}.html")
    if page.suffix.lower() not in (".html", ".htm"):
        raise NoisyfsError(f"{page}: the page's name must end in .html")
    said = {row.id: row for rows in benchmark.utterances().values() for row in rows}
    slots: dict[str, set[str]] = defaultdict(set)
    for utterance in said.values():
        slots[utterance.intent] |= {span.label for span in utterance.spans}
    stored = benchmark.manifest["corrections"].get(name, {})
    clips = audio_folder(benchmark, name, asr_conditions(benchmark.manifest)[name]["settings"])
    distinct = {correction_key(row): row for row in sorted(heard_rows(benchmark, name), key=_doubt)}
    rows: list[dict[str, Any]] = []
    for key, row in distinct.items():
        reference, clip = said[row["id"]], clips / row["side"] / clip_name(row["id"])
        has_audio = len(rows) < MAX_CLIPS and clip.is_file()
        rows.append(
            {
                column: dict(row)[column]
                for column in ("id", "intent", "text", "reference", "tokens", "tags", "flags")
            }
            | {
                "key": key,
                "said": reference.tokens,
                "saidTags": reference.tags,
                "stretches": line_up(reference.tokens, row["tokens"]),
                "applied": key in stored,
                "audio": audio_uri(read_audio(clip)) if has_audio else None,
            }
        )
    if clips.is_dir() and len(rows) > MAX_CLIPS:
        logger.info(f"The page holds audio for the {MAX_CLIPS:,} most doubtful rows.")
    data = {
        "condition": name,
        # Saved work is kept apart by corpus and condition, and outlives a rebuild of the page.
        "storage": content_hash(benchmark.entry("utterances", "test")["sha256"], name)[:16],
        "slots": {intent: sorted(labels) for intent, labels in slots.items()},
        "rows": rows,
    }
    title = f"Review {title_of(benchmark.manifest)}: {name}"
    title += " (simulated)" * is_simulated(benchmark.manifest, name)
    write_page(page, "review.html", title=title, data=data)
    return page
