"""Gathers what a reviewer needs of an ASR condition: its rows, the most doubtful first."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from typing_extensions import TypedDict

from noisyfs.benchmark.card import title_of
from noisyfs.benchmark.correction_log import (
    CorrectionLog,
    Revision,
    correction_key,
    heard_rows,
    reference_hash,
)
from noisyfs.benchmark.folder import Benchmark, own_folder
from noisyfs.benchmark.heard import SIDES, audio_folder, projected_tags
from noisyfs.benchmark.manifest import asr_conditions, has_manifest, is_simulated
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_json
from noisyfs.core.hashing import content_hash
from noisyfs.core.textfiles import read_json
from noisyfs.core.versioned import validated
from noisyfs.hypotheses.clips import saved_clips
from noisyfs.hypotheses.rows import HypothesisRow
from noisyfs.projection.differences import Stretch, line_up
from noisyfs.projection.project import FLAGS


class ReviewIdentity(NamedTuple):
    """Which benchmark a page, the work saved in a browser and an export belong to."""

    name: str  # the folder's
    id: str


class ReviewRow(TypedDict):
    """One distinct hypothesis, beside its reference."""

    key: str
    id: str
    intent: str
    flags: list[str]
    text: str
    tokens: list[str]
    projected: list[str]  # its tags with no correction
    is_stale: bool  # it has a correction that no longer holds
    reference: str
    reference_tokens: tuple[str, ...]
    reference_tags: tuple[str, ...]
    reference_hash: str
    stretches: list[Stretch]


@dataclass(frozen=True)
class Review:
    """An ASR condition, ready to be reviewed."""

    title: str
    identity: ReviewIdentity
    condition: str
    rows: list[ReviewRow]
    slots: dict[str, list[str]]  # by intent, the commonest first
    revisions: dict[str, list[Revision]]  # by key, also of rows that are gone
    clips: dict[str, Path]  # by key
    first_release_storage: dict[str, str]  # by condition, where noisyfs 0.1.0's page saved work


class _IdentityFile(TypedDict):
    id: str
    folder: str


def review_identity(benchmark: Benchmark) -> ReviewIdentity:
    """A benchmark is known by its place: a rebuild or a move keeps its id, and a copy does not."""
    folder = benchmark.folder.resolve()
    id = content_hash(str(folder))[:16]
    with suppress(OSError):  # a folder that cannot be written can still be reviewed
        file = own_folder(folder) / "review.json"
        with suppress(FileNotFoundError, NoisyfsError):
            before = validated(_IdentityFile, read_json(file))
            if before["folder"] == str(folder) or not has_manifest(Path(before["folder"])):
                id = before["id"]
        write_json(file, _IdentityFile(id=id, folder=str(folder)))
    return ReviewIdentity(folder.name, id)


def _doubt(row: HypothesisRow) -> tuple[int, int, str]:
    """Sorts by the worst flag, and then by the number of errors."""
    rank = min(map(FLAGS.index, row["flags"]), default=len(FLAGS))
    return rank, -row["normalised_errors"], row["id"]


def prepare_review(benchmark: Benchmark, name: str) -> Review:
    """Gather the ASR condition `name`. A row that several episodes hold is listed once."""
    manifest, log = benchmark.manifest, CorrectionLog(benchmark, name)
    settings = asr_conditions(manifest)[name]["settings"]
    saved = {side: saved_clips(audio_folder(benchmark, name, settings) / side) for side in SIDES}
    distinct = {correction_key(row): row for row in sorted(heard_rows(benchmark, name), key=_doubt)}
    rows, clips = [], {}
    for key, row in distinct.items():
        reference = log.references[row["id"]]
        if clip := saved[row["side"]].get((reference.id, reference.text)):
            clips[key] = clip
        rows.append(
            ReviewRow(
                key=key,
                id=row["id"],
                intent=row["intent"],
                flags=row["flags"],
                text=row["text"],
                tokens=row["tokens"],
                projected=projected_tags(row, reference, settings["aligner"]),
                is_stale=key in log.current and log.valid_tags(row) is None,
                reference=row["reference"],
                reference_tokens=reference.tokens,
                reference_tags=reference.tags,
                reference_hash=reference_hash(reference),
                stretches=line_up(reference.tokens, row["tokens"], reference.language),
            )
        )
    rows.sort(key=lambda row: not row["is_stale"])
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for reference in log.references.values():
        uses[reference.intent].update(span.label for span in reference.spans)
    identity, title = review_identity(benchmark), title_of(manifest)
    title += f" in {identity.name}" * (identity.name != manifest["name"])
    corpus_hash = benchmark.entry("utterances", "test")["sha256"]
    return Review(
        title=f"{title}: {name}" + " (simulated)" * is_simulated(manifest, name),
        identity=identity,
        condition=name,
        rows=rows,
        slots={intent: [slot for slot, _ in used.most_common()] for intent, used in uses.items()},
        revisions={key: log.revisions(key) for key in log.current | log.histories},
        clips=clips,
        first_release_storage={
            each: content_hash(corpus_hash, each)[:16] for each in asr_conditions(manifest)
        },
    )
