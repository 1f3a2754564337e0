"""Reads and checks a recipe, so that a slip shows before any slow work."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.plugins import is_plugin
from noisyfs.core.textfiles import read_toml
from noisyfs.corpus.builtin import is_builtin
from noisyfs.corpus.formats.huggingface import HUB_PREFIX

Table = dict[str, Any]
_KINDS = {
    "text": (str,),
    "a path": (str,),
    "a whole number": (int,),
    "a number": (int, float),
    "true or false": (bool,),
}
# By table, the keys of each kind. `[]` marks a list, for which one item may stand.
_KEYS = {
    "": {"a path": "dataset out"},
    "build": {
        "a whole number": "k_support k_query episodes seeds[] min_examples split_seed",
        "text": "split pretrain_intents[] validation_intents[] test_intents[]",
    },
    "asr": {
        "text": "name splits[] aligner tts tts_model voices[] asr preset noise codec support_asr",
        "a path": "hypotheses audio support_hypotheses asr_model support_asr_model",
        "a whole number": "speech_seed",
        "a number": "target_wer rate[] snr_db[] reverb_s[]",
        "true or false": "full_window telephone",
    },
    "perturb": {"text": "mode side on splits[]", "a whole number": "c[]", "a number": "rate[]"},
    "score": {
        "a path": "model encoder glove elmo",
        "text": "name split conditions[] embeddings schedule",
        "a whole number": "seeds[] episodes epochs episodes_per_epoch validation_episodes",
        "true or false": "label_names noise_aware",
    },
}
_REQUIRED = {"": "dataset", "perturb": "mode", "score": "model"}
_STEPS = ("asr", "perturb", "score")
_NAMED = {"model", "encoder", "asr_model", "support_asr_model"}  # a path only if it is one


@dataclass(frozen=True)
class Recipe:
    dataset: str
    out: str | None
    build: Table
    asr: list[Table]
    perturb: list[Table]
    score: list[Table]


def read_recipe(path: Path) -> Recipe:
    """Paths in a recipe are relative to it."""
    document = _folded(read_toml(path))
    with located(path):
        build = _checked("build", document.pop("build", {}), path.parent)
        steps = {}
        for step in _STEPS:
            tables = document.pop(step, [])
            tables = tables if isinstance(tables, list) else [tables]
            steps[step] = [_checked(step, t, path.parent, n) for n, t in enumerate(tables, 1)]
        top = _checked("", document, path.parent)
    return Recipe(top["dataset"], top.get("out"), build, **steps)


def _folded(table: Table) -> Table:
    """`target-wer`, as on the command line, is `target_wer`."""
    return {key.lower().replace("-", "_"): value for key, value in table.items()}


def _checked(name: str, table: Any, folder: Path, number: int | None = None) -> Table:
    with located(
        f"[[{name}]] number {number}" if number else f"[{name}]" if name else "at the top"
    ):
        if not isinstance(table, dict):
            raise NoisyfsError("expected a table")
        table = _folded(table)
        kinds = {key: kind for kind, keys in _KEYS[name].items() for key in keys.split()}
        known = [key.removesuffix("[]") for key in kinds] + ["build", *_STEPS] * (not name)
        for key in table.keys() - known:
            options = listing(get_close_matches(key, known, 1) or known, 30)
            raise NoisyfsError(f"unknown key {key!r}: did you mean {options}?")
        if name in _REQUIRED and _REQUIRED[name] not in table:
            raise NoisyfsError(f"`{_REQUIRED[name]}` is missing")
        checked = {}
        for key, value in table.items():
            if key in kinds:
                checked[key] = _value(key, value, kinds[key], folder)
            else:
                items = value if isinstance(value, list) and value else [value]
                checked[key] = [_value(key, item, kinds[f"{key}[]"], folder) for item in items]
        return checked


def _value(key: str, value: Any, kind: str, folder: Path) -> Any:
    if type(value) not in _KINDS[kind]:
        raise NoisyfsError(f"`{key}` must be {kind}, not {value!r:.60}")
    if key in ("tts", "asr", "support_asr", "model") and is_plugin(value):
        raise NoisyfsError(f"`{key}` must name a built-in, since a recipe runs no code of its own")
    if key == "dataset" and (is_builtin(value) or value.startswith(HUB_PREFIX)):
        return value
    if kind == "a path" and (key not in _NAMED or (folder / value).exists()):
        return str(folder / value)
    return float(value) if kind == "a number" else value
