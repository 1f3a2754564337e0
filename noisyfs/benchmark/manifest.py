"""The manifest: the one file whose replacement changes a benchmark."""

import re
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import read_json
from noisyfs.version import __version__

MANIFEST = "manifest.json"
FORMAT, FORMAT_VERSION = "noisyfs-benchmark", 1
NAME = re.compile(r"[a-z0-9][a-z0-9_\-]{0,63}")
DATA_FILE = re.compile(r"data/[a-z0-9][a-z0-9_\-]*/[a-z]+-[0-9a-f]{16}\.parquet")

Manifest = dict[str, Any]


def new_manifest() -> Manifest:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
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
    """A damaged manifest counts too, so that its error is the one that is shown."""
    path = folder / MANIFEST
    return path.is_file() and f'"{FORMAT}"'.encode() in path.read_bytes()


def read_manifest(path: Path) -> Manifest:
    manifest = read_json(path)
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise NoisyfsError(f"{path} is not the manifest of a noisyfs benchmark")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise NoisyfsError(
            f"{path} has format version {manifest.get('format_version')}, and this noisyfs reads "
            f"version {FORMAT_VERSION}. Upgrade noisyfs."
        )
    try:
        # Names become paths, and a manifest may come from a stranger.
        is_sound = (
            manifest.keys() >= new_manifest().keys()
            and all(map(NAME.fullmatch, [*manifest["configs"], *manifest["conditions"]]))
            and all(
                name.startswith(f"{condition['on']}_")  # so that none starts from itself
                for name, condition in manifest["conditions"].items()
                if "on" in condition
            )
            and all(DATA_FILE.fullmatch(entry["file"]) for _, _, entry in entries(manifest))
        )
    except (KeyError, TypeError, AttributeError):
        is_sound = False
    if not is_sound:
        raise NoisyfsError(f"{path} is damaged: it lacks fields, or names files outside data/")
    return manifest


def entries(manifest: Manifest) -> list[tuple[str, str, dict[str, Any]]]:
    """The config, split and record of each data file."""
    return [
        (config, split, entry)
        for config, splits in manifest["configs"].items()
        for split, entry in splits.items()
    ]


def lineage(manifest: Manifest, name: str) -> list[dict[str, Any]]:
    """A condition, then the one that it starts from, and so on; nothing for `clean`."""
    condition = manifest["conditions"].get(name)
    return [condition, *lineage(manifest, condition.get("on", "clean"))] if condition else []


def is_simulated(manifest: Manifest, name: str) -> bool:
    """Whether any of the condition's errors came from a channel and not from a recogniser."""
    settings = (condition.get("settings", {}) for condition in lineage(manifest, name))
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
