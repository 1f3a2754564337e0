"""Gathers what a reviewer needs of an ASR condition: its rows, the most doubtful first."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from typing_extensions import TypedDict

from noisyfs.benchmark.card import title_of
from noisyfs.benchmark.correction_log import CorrectionLog, former_key, heard_rows
from noisyfs.benchmark.edits import ReviewEdit
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import SIDES, audio_folder, projected_tags
from noisyfs.benchmark.manifest import asr_conditions, is_simulated
from noisyfs.core.hashing import content_hash
from noisyfs.hypotheses.clips import saved_clips
from noisyfs.hypotheses.rows import HypothesisRow
from noisyfs.projection.differences import Stretch, line_up
from noisyfs.projection.project import FLAGS


class ReviewRow(TypedDict):
    """One distinct hypothesis, beside its reference."""

    key: str
    former_key: str
    id: str
    intent: str
    flags: list[str]
    text: str
    tokens: list[str]
    projected: list[str]  # its tags with no correction
    reference: str
    reference_tokens: tuple[str, ...]
    reference_tags: tuple[str, ...]
    reference_hash: str
    stretches: list[Stretch]


@dataclass(frozen=True)
class Review:
    """An ASR condition, ready to be reviewed."""

    title: str
    rows: list[ReviewRow]
    slots: dict[str, list[str]]  # by intent, the commonest first
    edits: dict[str, list[ReviewEdit]]  # by key, also of rows that are gone
    clips: dict[str, Path]  # by key
    first_release_storage: dict[str, str]  # by condition, where noisyfs 0.1.0's page saved work


def _doubt(row: HypothesisRow) -> tuple[int, int, str]:
    """Sorts by the worst flag, and then by the number of errors."""
    rank = min(map(FLAGS.index, row["flags"]), default=len(FLAGS))
    return rank, -row["normalised_errors"], row["id"]


def prepare_review(benchmark: Benchmark, name: str) -> Review:
    """Gather the ASR condition `name`. A row that several episodes hold is listed once."""
    manifest = benchmark.manifest
    log = CorrectionLog(benchmark, name, sorted(heard_rows(benchmark, name), key=_doubt))
    settings = asr_conditions(manifest)[name]["settings"]
    saved = {
        (side, text): clip
        for side in SIDES
        for (_, text), clip in saved_clips(audio_folder(benchmark, name, settings) / side).items()
    }
    rows, clips = [], {}
    for key, row in log.rows.items():
        reference = log.reference(key)
        if clip := saved.get((row["side"], reference.text)):
            clips[key] = clip
        rows.append(
            ReviewRow(
                key=key,
                former_key=former_key(row),
                id=row["id"],
                intent=row["intent"],
                flags=row["flags"],
                text=row["text"],
                tokens=row["tokens"],
                projected=projected_tags(row, reference, settings["aligner"]),
                reference=row["reference"],
                reference_tokens=reference.tokens,
                reference_tags=reference.tags,
                reference_hash=log.reference_hash(key),
                stretches=line_up(reference.tokens, row["tokens"], reference.language),
            )
        )
    stale = set(log.stale())
    rows.sort(key=lambda row: row["key"] not in stale)
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for reference in log.corpus:
        uses[reference.intent].update(span.label for span in reference.spans)
    folder_name, title = benchmark.folder.resolve().name, title_of(manifest)
    title += f" in {folder_name}" * (folder_name != manifest["name"])
    corpus_hash = benchmark.entry("utterances", "test")["sha256"]
    return Review(
        title=f"{title}: {name}" + " (simulated)" * is_simulated(manifest, name),
        rows=rows,
        slots={intent: [slot for slot, _ in used.most_common()] for intent, used in uses.items()},
        edits={key: log.edits(key) for key in sorted(log.stored)},
        clips=clips,
        first_release_storage={
            each: content_hash(corpus_hash, each)[:16] for each in asr_conditions(manifest)
        },
    )
