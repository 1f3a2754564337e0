"""The dataset card, which also tells `datasets` where each config's files are."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import yaml

from noisyfs.benchmark.manifest import Manifest, entries, is_simulated, origin
from noisyfs.core import markdown
from noisyfs.core.textfiles import read_text
from noisyfs.language import language_named

CARD = "README.md"
_TITLES = {"snips": "SNIPS-fs", "atis": "ATIS-fs", "top": "TOP-fs", "slurp": "SLURP-fs"}


def title_of(manifest: Manifest) -> str:
    """The benchmark's name in cards, tables and pages."""
    return _TITLES.get(manifest["dataset"] or "") or manifest["name"]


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
    """Whether the card points `datasets` at the manifest's files."""
    try:
        header = ("\n" + read_text(folder / CARD)).split("\n---\n")[1]
        return bool(yaml.load(header, yaml.CSafeLoader)["configs"] == _configs(manifest))
    except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
        return False


def flatten(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting that has a value, under a dotted name."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{name}.")
        elif isinstance(value, (list, tuple)) and value:
            yield prefix + name, ", ".join(map(str, value))
        elif value is not None and not isinstance(value, (list, tuple)):
            yield prefix + name, value


def render_card(manifest: Manifest) -> str:
    """The card that the manifest gives, before anyone's notes."""
    has_simulated = any(is_simulated(manifest, name) for name in manifest["conditions"])
    language = language_named(manifest["language"])
    header = {
        "pretty_name": title_of(manifest),
        "license": "other",
        "language": [language.iso],
        "task_categories": ["text-classification", "token-classification"],
        "tags": ["noisyfs", "few-shot", "intent-classification", "slot-filling"]
        + ["simulated-asr"] * has_simulated,
        "configs": _configs(manifest),
    }
    return _template().render(
        manifest,
        header=yaml.safe_dump(header, sort_keys=False),
        title=title_of(manifest),
        rate=language.error_rate,
        files=entries(manifest),
        withheld=manifest.get("withheld"),
        table=markdown.table,
        flatten=flatten,
        origin_of=origin,
        is_simulated=lambda name: is_simulated(manifest, name),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["md"] = markdown.escape
    return environment.get_template("card.md.jinja")
