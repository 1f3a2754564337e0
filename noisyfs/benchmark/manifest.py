"""The manifest: the one file whose replacement changes a benchmark."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from noisyfs.benchmark.edits import ReviewEdit, Revision
from noisyfs.benchmark.options import SplitMethod
from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.versioned import Document, FileFormat, validated
from noisyfs.hypotheses.rows import ErrorSummary
from noisyfs.language import language_named
from noisyfs.language.tokens import TOKENISER_VERSION
from noisyfs.version import __version__

MANIFEST = "manifest.json"
NAME = re.compile(r"[a-z0-9][a-z0-9_\-]{0,63}")
DATA_FILE = re.compile(r"data/[a-z0-9][a-z0-9_\-]*/[a-z]+-[0-9a-f]{16}\.parquet")


def _matching(pattern: re.Pattern[str], complaint: str) -> AfterValidator:
    def check(text: str) -> str:
        if not pattern.fullmatch(text):
            raise ValueError(complaint)
        return text

    return AfterValidator(check)


# Names become paths, and a manifest may come from a stranger.
_Name = Annotated[str, _matching(NAME, "is not a name of lower-case letters, digits, _ and -")]
_File = Annotated[str, _matching(DATA_FILE, "is outside data/, or is not a data file's name")]
_Version = Annotated[str, _matching(re.compile(r"\d+\.\d+\.\d+"), "is not a version like 1.0.0")]
_Language = Annotated[str, AfterValidator(lambda code: language_named(code).code)]


class Source(TypedDict):
    """A corpus that rows came from."""

    name: str | None  # the built-in corpus, if it is one
    title: str
    licence: str
    may_redistribute: bool
    credit: str
    url: str | None
    files: dict[str, str]  # SHA-256, by the name inside the corpus's folder
    set_aside: dict[str, int]  # rows by reason
    intents: list[str]


class StoredSettings(TypedDict):
    """What `build` was asked for: the fields of `BuildSettings`."""

    k_support: int | None
    k_query: int | None
    ways: int | None
    episodes: int
    seeds: list[int]
    min_examples: int | None
    language: NotRequired[str | None]
    split: SplitMethod
    split_seed: int
    pretrain_intents: list[str]
    validation_intents: list[str]
    test_intents: list[str]


class EpisodeFacts(TypedDict):
    """The sizes that episodes were drawn with."""

    k_support: int
    k_query: int
    ways: int | None  # None where an episode has all of its split's intents
    min_examples: int
    not_drawn: dict[str, int]  # rows by reason


class SplitFacts(TypedDict):
    """What one split holds."""

    utterances: int
    intents: list[str]  # those that episodes draw from
    left_out: dict[str, int]  # the others, with their distinct texts


class DataFile(TypedDict):
    """The Parquet file of one config's split."""

    file: _File
    rows: int
    sha256: str  # of the rows, so that it holds for any Parquet writer
    file_sha256: str
    withheld: NotRequired[bool]


class AsrCondition(TypedDict):
    """A condition with recognition errors."""

    kind: Literal["asr"]
    settings: dict[str, Any]  # the aligner, any `on`, and the source's own for each side heard
    calibration: dict[str, dict[str, Any]]  # by side, how a target WER was met
    sweep: NotRequired[str]  # the name that it shares with the other levels of one `--snr-db` list
    reviewed: NotRequired[int]
    stale_corrections: NotRequired[int]
    summary: NotRequired[list[ErrorSummary]]


class PerturbedCondition(TypedDict):
    """A condition with `c` support rows changed or kept, or with noise at `rate` on `side`."""

    kind: Literal["perturb", "text"]
    mode: str
    c: NotRequired[int]
    rate: NotRequired[float]
    side: NotRequired[str]
    on: NotRequired[str]  # the condition that it starts from, if not `clean`
    words_changed: NotRequired[float]  # in percent, as is the next
    rows_changed: NotRequired[float]


Condition = Annotated[AsrCondition | PerturbedCondition, Field(discriminator="kind")]


class RowCorrections(TypedDict):
    """Reviewers' edits of one row that no later edit has replaced."""

    id: str  # the row's when it was last corrected, for messages
    edits: list[ReviewEdit]


class Publication(TypedDict):
    """The last version that went to the Hub."""

    version: _Version
    hashes: dict[str, str]  # as `row_hashes` gives them
    card_sha256: NotRequired[str]


class Withheld(TypedDict):
    """Marks a public copy that lacks the text of some corpora."""

    titles: list[str]


class Manifest(TypedDict):
    """`manifest.json`."""

    format: str
    format_version: int
    noisyfs_version: str
    tokeniser: int  # the version that made every token in the folder
    language: _Language
    language_doubt: NotRequired[str]  # why it is only a guess from the text, if it is
    name: str
    version: _Version
    dataset: str | None  # the built-in benchmark, if it is one
    sources: list[Source]
    settings: StoredSettings
    episodes: EpisodeFacts
    splits: dict[str, SplitFacts]
    conditions: dict[_Name, Condition]
    configs: dict[_Name, dict[str, DataFile]]
    corrections: dict[str, dict[str, RowCorrections]]  # by condition and `correction_key`
    published: Publication | None
    withheld: NotRequired[Withheld]


def _from_version_1(document: Document) -> Document:
    """Version 1 had one tokeniser, and no ways or language. Validation names any damage."""
    for part in ("settings", "episodes"):
        if isinstance(document.get(part), dict):
            document[part]["ways"] = None
    if isinstance(document.get("settings"), dict):
        document["settings"]["language"] = None
    return document | {"tokeniser": 1}


class _HistoryOfVersion2(TypedDict):
    id: str
    reference: str
    earlier: list[Revision]


class _CorrectionsOfVersion2(TypedDict):
    corrections: dict[str, dict[str, list[str]]]
    correction_history: NotRequired[dict[str, dict[str, _HistoryOfVersion2]]]


def _from_version_2(document: Document) -> Document:
    """Version 2 could leave the language out, and held one correction of a row with its history."""
    with located("the manifest is damaged"):
        old: _CorrectionsOfVersion2 = validated(_CorrectionsOfVersion2, document)
    corrections: dict[str, dict[str, RowCorrections]] = {}
    for name, current in old["corrections"].items():
        histories = old.get("correction_history", {}).get(name, {})
        corrections[name] = {}
        for key in sorted(current.keys() | histories.keys()):
            past = histories.get(key, _HistoryOfVersion2(id="", reference="", earlier=[]))
            edit = ReviewEdit(
                revisions=[*past["earlier"], current.get(key)], reference=past["reference"]
            )
            corrections[name][key] = RowCorrections(id=past["id"], edits=[edit])
    return {"language": "en"} | document | {"corrections": corrections}


FORMAT = FileFormat(
    "noisyfs-benchmark",
    "the manifest of a noisyfs benchmark",
    Manifest,
    {1: _from_version_1, 2: _from_version_2},
)


def new_manifest() -> Manifest:
    """The manifest of an empty folder, which `build` or `pull` then completes."""
    empty: Document = {"conditions": {}, "configs": {}, "corrections": {}, "published": None}
    return cast(
        Manifest, FORMAT.header | empty | {"noisyfs_version": __version__, "version": "1.0.0"}
    )


def has_manifest(folder: Path) -> bool:
    """Whether the folder is a benchmark, even one whose manifest is damaged."""
    path = folder / MANIFEST
    return path.is_file() and f'"{FORMAT.name}"'.encode() in path.read_bytes()


def read_manifest(path: Path) -> Manifest:
    """Open a manifest of any format version, as the newest."""
    manifest = FORMAT.load(path)
    if not 1 <= manifest["tokeniser"] <= TOKENISER_VERSION:
        raise NoisyfsError(
            f"{path} needs version {manifest['tokeniser']} of the tokeniser. Upgrade noisyfs."
        )
    unreached = {name: origin(condition) for name, condition in manifest["conditions"].items()}
    while roots := [name for name, on in unreached.items() if on not in unreached]:
        unreached = {name: on for name, on in unreached.items() if name not in roots}
    if unreached:
        raise NoisyfsError(f"{path} is damaged: {listing(unreached)} start from one another")
    return manifest


def origin(condition: Condition) -> str:
    """The name of the condition that this one starts from."""
    return str(
        (condition["settings"] if condition["kind"] == "asr" else condition).get("on", "clean")
    )


def asr_conditions(manifest: Manifest) -> dict[str, AsrCondition]:
    return {name: each for name, each in manifest["conditions"].items() if each["kind"] == "asr"}


def entries(manifest: Manifest) -> list[tuple[str, str, DataFile]]:
    """The config, split and record of each data file."""
    return [
        (config, split, entry)
        for config, splits in manifest["configs"].items()
        for split, entry in splits.items()
    ]


def lineage(manifest: Manifest, name: str) -> list[Condition]:
    """A condition, then the one that it starts from, and so on; nothing for `clean`."""
    condition = manifest["conditions"].get(name)
    return [condition, *lineage(manifest, origin(condition))] if condition else []


def reference_condition(manifest: Manifest, name: str) -> str:
    """The condition whose queries hold the values that were meant in those of `name`."""
    if not (condition := manifest["conditions"].get(name)):
        return "clean"
    is_swapped = condition["kind"] == "text" and condition["mode"] == "values"
    return name if is_swapped else reference_condition(manifest, origin(condition))


def is_simulated(manifest: Manifest, name: str) -> bool:
    """Whether any of the condition's errors came from a channel and not from a recogniser."""
    settings = (each["settings"] for each in lineage(manifest, name) if each["kind"] == "asr")
    return any(s.get(side, {}).get("simulated") for s in settings for side in ("query", "support"))


def row_hashes(manifest: Manifest) -> dict[str, str]:
    """The hash of the rows of each `config/split`."""
    return {f"{config}/{split}": entry["sha256"] for config, split, entry in entries(manifest)}


def current_version(manifest: Manifest) -> str:
    """Since the last publish, added rows raise the minor number and changed rows the major one."""
    if not (published := manifest["published"]):
        return "1.0.0"
    major, minor, _ = map(int, published["version"].split("."))
    now, before = row_hashes(manifest).items(), published["hashes"].items()
    if now == before:
        return published["version"]
    return f"{major}.{minor + 1}.0" if now > before else f"{major + 1}.0.0"
