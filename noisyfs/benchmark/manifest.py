"""The manifest: the one file whose replacement changes a benchmark."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.versioned import FileFormat
from noisyfs.hypotheses.rows import ErrorSummary
from noisyfs.version import __version__

MANIFEST = "manifest.json"
NAME = re.compile(r"[a-z0-9][a-z0-9_\-]{0,63}")
DATA_FILE = re.compile(r"data/[a-z0-9][a-z0-9_\-]*/[a-z]+-[0-9a-f]{16}\.parquet")
# Names become paths, and a manifest may come from a stranger.
_Name = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]


class DataFile(TypedDict):
    """The Parquet file of one config's split."""

    file: Annotated[str, Field(pattern=f"^{DATA_FILE.pattern}$")]
    rows: int
    sha256: str  # of the rows, so that it holds for any Parquet writer
    file_sha256: str
    withheld: NotRequired[bool]


class AsrCondition(TypedDict):
    """A condition with recognition errors."""

    kind: Literal["asr"]
    settings: dict[str, Any]  # the aligner, and those of the source of each side that is heard
    calibration: dict[str, dict[str, Any]]  # by side, how a target WER was met
    reviewed: NotRequired[int]
    stale_corrections: NotRequired[int]
    summary: NotRequired[list[ErrorSummary]]


class PerturbedCondition(TypedDict):
    """A condition with `c` support rows changed, or with text noise at `rate` on `side`."""

    kind: Literal["perturb", "text"]
    mode: str
    c: NotRequired[int]
    rate: NotRequired[float]
    side: NotRequired[str]
    on: NotRequired[str]  # the condition that it starts from, if not `clean`
    words_changed: NotRequired[float]


Condition = Annotated[AsrCondition | PerturbedCondition, Field(discriminator="kind")]


class Manifest(TypedDict):
    """`manifest.json`."""

    format: str
    format_version: int
    noisyfs_version: str
    name: str
    version: str
    dataset: str | None  # the built-in benchmark, if it is one
    sources: list[dict[str, Any]]
    settings: dict[str, Any]  # the fields of `BuildSettings`
    episodes: dict[str, Any]
    splits: dict[str, dict[str, Any]]
    conditions: dict[_Name, Condition]
    configs: dict[_Name, dict[str, DataFile]]
    corrections: dict[str, dict[str, list[str]]]  # tags, by condition and `correction_key`
    published: dict[str, Any] | None
    withheld: NotRequired[dict[str, list[str]]]


FORMAT = FileFormat("noisyfs-benchmark", "the manifest of a noisyfs benchmark", Manifest)


def new_manifest() -> Manifest:
    return {
        "format": str(FORMAT.name),
        "format_version": FORMAT.version,
        "noisyfs_version": __version__,
        "name": "",
        "version": "1.0.0",
        "dataset": None,
        "sources": [],
        "settings": {},
        "episodes": {},
        "splits": {},
        "conditions": {},
        "configs": {},
        "corrections": {},
        "published": None,
    }


def has_manifest(folder: Path) -> bool:
    """Whether the folder is a benchmark, even one whose manifest is damaged."""
    path = folder / MANIFEST
    return path.is_file() and f'"{FORMAT.name}"'.encode() in path.read_bytes()


def read_manifest(path: Path) -> Manifest:
    manifest = FORMAT.load(path)
    for name, condition in manifest["conditions"].items():
        if origin(condition) != "clean" and not name.startswith(f"{origin(condition)}_"):
            raise NoisyfsError(f"{path} is damaged: {name} is not named after its origin")
    return manifest


def origin(condition: Condition) -> str:
    """The name of the condition that this one starts from."""
    return "clean" if condition["kind"] == "asr" else condition.get("on", "clean")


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


def is_simulated(manifest: Manifest, name: str) -> bool:
    """Whether any of the condition's errors came from a channel and not from a recogniser."""
    settings = (each["settings"] for each in lineage(manifest, name) if each["kind"] == "asr")
    return any(s.get(side, {}).get("simulated") for s in settings for side in ("query", "support"))


def row_hashes(manifest: Manifest) -> dict[str, str]:
    return {f"{config}/{split}": entry["sha256"] for config, split, entry in entries(manifest)}


def current_version(manifest: Manifest) -> str:
    """Since the last publish, added rows raise the minor number and changed rows the major one."""
    if not (published := manifest["published"]):
        return "1.0.0"
    major, minor, _ = map(int, published["version"].split("."))
    now, before = row_hashes(manifest).items(), published["hashes"].items()
    if now == before:
        return str(published["version"])
    return f"{major}.{minor + 1}.0" if now > before else f"{major + 1}.0.0"
