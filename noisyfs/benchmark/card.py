"""The dataset card, which also tells `datasets` where each config's files are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import yaml

from noisyfs.benchmark.manifest import Manifest, entries, is_simulated
from noisyfs.core import markdown

CARD = "README.md"
_TITLES = {"snips": "SNIPS-fs", "atis": "ATIS-fs", "top": "TOP-fs"}


def title_of(manifest: Manifest) -> str:
    return _TITLES.get(manifest["dataset"] or "") or str(manifest["name"])


def _configs(manifest: Manifest) -> list[dict[str, Any]]:
    """Files are listed by their hashed names: behind a glob, `datasets` would serve old rows."""
    return [
        {
            "config_name": config,
            **({"default": True} if config == "clean" else {}),
            "data_files": [{"split": split, "path": e["file"]} for split, e in splits.items()],
        }
        for config, splits in manifest["configs"].items()
    ]


def card_is_current(folder: Path, manifest: Manifest) -> bool:
    try:
        header = (folder / CARD).read_text(encoding="utf-8").split("---\n")[1]
        return bool(yaml.load(header, yaml.CSafeLoader)["configs"] == _configs(manifest))
    except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
        return False


def _flatten(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, (list, tuple)) and value:
            yield prefix + name, ", ".join(map(str, value))
        elif value is not None and not isinstance(value, (list, tuple)):
            yield prefix + name, value


def render_card(manifest: Manifest) -> str:
    has_simulated = any(is_simulated(manifest, name) for name in manifest["conditions"])
    header = {
        "pretty_name": title_of(manifest),
        "license": "other",
        "language": ["en"],
        "task_categories": ["text-classification", "token-classification"],
        "tags": ["noisyfs", "few-shot", "intent-classification", "slot-filling"]
        + ["simulated-asr"] * has_simulated,
        "configs": _configs(manifest),
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["md"] = markdown.escape
    return environment.get_template("card.md.jinja").render(
        manifest,
        header=yaml.safe_dump(header, sort_keys=False),
        title=title_of(manifest),
        files=entries(manifest),
        withheld=manifest.get("withheld"),
        table=markdown.table,
        flatten=_flatten,
        is_simulated=lambda name: is_simulated(manifest, name),
    )
