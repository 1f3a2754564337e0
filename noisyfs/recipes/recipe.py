"""Reads and checks a recipe, so that a slip shows before any slow work."""

from collections.abc import Sequence
from dataclasses import Field, dataclass, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from noisyfs.benchmark.asr import AsrStep
from noisyfs.benchmark.options import AsrOptions, BuildSettings, PerturbOptions
from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.http.address import Address, is_loopback
from noisyfs.core.options import Options, option, value_type
from noisyfs.core.plugins import is_plugin
from noisyfs.core.textfiles import read_toml
from noisyfs.core.versioned import validated
from noisyfs.corpus.builtin import is_builtin
from noisyfs.corpus.formats.huggingface import HUB_PREFIX
from noisyfs.models.settings import BaselineSettings, RecommendedSettings, model_options
from noisyfs.scoring.options import ScoringOptions
from noisyfs.speech.options import AcousticOptions, EngineOptions, Range, RepairOptions, Speech


@dataclass(frozen=True)
class _Top(Options):
    dataset: str = option(None, "The corpus.", required=True, path="always")
    out: str | None = option(None, "The benchmark's folder.", path="always")


_TABLES: dict[str, list[type[Options]]] = {
    "build": [BuildSettings],
    "asr": [EngineOptions, AcousticOptions, RepairOptions, AsrOptions],
    "perturb": [PerturbOptions],
    "score": [ScoringOptions, BaselineSettings, RecommendedSettings],
}


@dataclass(frozen=True)
class Recipe:
    """A recipe's steps. A dict holds only the settings that the recipe changes."""

    dataset: str
    out: str | None
    build: dict[str, Any]
    asr: list[AsrStep]
    perturb: list[PerturbOptions]
    score: list[tuple[ScoringOptions, dict[str, Any]]]


def read_recipe(path: Path, running: Speech) -> Recipe:
    """Read a recipe, whose paths are relative to it. `running` says where its speech will run."""
    document = _folded(read_toml(path))

    def steps(name: str) -> list[dict[str, Any]]:
        tables = document.pop(name, [])
        numbered = enumerate(tables if isinstance(tables, list) else [tables], 1)
        return [_checked(t, _TABLES[name], path, f"[[{name}]] number {n}") for n, t in numbered]

    with located(path):
        build = _checked(document.pop("build", {}), _TABLES["build"], path, "[build]")
        asr = [_asr_step(table, running) for table in steps("asr")]
        perturb = list(map(PerturbOptions.pick, steps("perturb")))
        score = [(ScoringOptions.pick(table), model_options(table)) for table in steps("score")]
        top = _Top.pick(_checked(document, [_Top], path, "at the top", list(_TABLES)))
    return Recipe(top.dataset, top.out, build, asr, perturb, score)


def _asr_step(table: dict[str, Any], running: Speech) -> AsrStep:
    levels = table.pop("snr_db", ())
    return AsrStep(replace(running, **Speech.given(table)), AsrOptions.pick(table), levels)


def _folded(table: dict[str, Any]) -> dict[str, Any]:
    """The table with its keys as fields are named: `target-wer` is `target_wer`."""
    return {key.lower().replace("-", "_"): value for key, value in table.items()}


def _checked(
    table: Any, kinds: list[type[Options]], recipe: Path, place: str, also: Sequence[str] = ()
) -> dict[str, Any]:
    """The table's values, as the options of these classes."""
    declared = {field.name: field for kind in kinds for field in fields(kind) if field.metadata}
    with located(place):
        if not isinstance(table, dict):
            raise NoisyfsError("expected a table")
        table, known = _folded(table), [*declared, *also]
        for key in table.keys() - known:
            options = listing(get_close_matches(key, known, 1) or known, 30)
            raise NoisyfsError(f"unknown key {key!r}: did you mean {options}?")
        for key in declared.keys() - table.keys():
            if declared[key].metadata.get("required"):
                raise NoisyfsError(f"`{key}` is missing")
        return {key: _value(declared[key], value, recipe.parent) for key, value in table.items()}


def _value(field: Field[Any], value: Any, folder: Path) -> Any:
    key, kind = field.name, value_type(field)
    items = value if isinstance(value, list) else [value]
    with located(f"`{key}`"):
        if key == "snr_db":  # a plain list of two is a range, as for every other key
            is_range = len(items) <= 2 and not any(isinstance(item, list) for item in items)
            return list(map(_range, [items] if is_range else items))
        if kind == Range:
            return _range(value)
        if get_origin(kind) is Sequence:
            return [validated(get_args(kind)[0], item, strict=True) for item in items]
        value = validated(str if field.metadata.get("path") else kind, value, strict=True)
    if key in ("tts", "asr", "support_asr", "model") and is_plugin(value):
        raise NoisyfsError(f"`{key}` must name a built-in, since a recipe runs no code of its own")
    if key in ("asr", "support_asr") and _is_remote(value):
        raise NoisyfsError(
            f"`{key}` can only be an address on this machine, so that a stranger's recipe sends "
            "no key or recording away. Use `noisyfs build-asr` for any other."
        )
    is_named = key == "dataset" and (is_builtin(value) or value.startswith(HUB_PREFIX))
    when = None if is_named else field.metadata.get("path")
    return (
        str(folder / value) if when and (when == "always" or (folder / value).exists()) else value
    )


def _is_remote(engine: str) -> bool:
    example = "http://127.0.0.1:8000/v1"
    return "://" in engine and not is_loopback(Address.parse(engine, "a URL", example).host)


def _range(value: Any) -> Range:
    numbers = validated(list[float], value if isinstance(value, list) else [value], strict=True)
    if len(numbers) not in (1, 2):
        raise NoisyfsError("must be a number, or a range of two")
    return numbers[0], numbers[-1]
