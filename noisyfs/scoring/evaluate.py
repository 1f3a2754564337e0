"""Runs a model over a benchmark's conditions."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from noisyfs.benchmark.folder import Benchmark
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash
from noisyfs.core.plugins import is_plugin
from noisyfs.models.base import is_built_in
from noisyfs.models.interface import Model, checked_model
from noisyfs.models.load import find_settings, is_saved, open_model
from noisyfs.models.settings import (
    BaselineSettings,
    Embeddings,
    ScheduleName,
    Settings,
    model_options,
)
from noisyfs.scoring.answers import Answers, answer_seed
from noisyfs.scoring.naming import changed_settings, settings_name, suffix_for
from noisyfs.scoring.result import Result
from noisyfs.scoring.selection import Selection
from noisyfs.scoring.stored import free_name, keep_result, result_path, scored_before
from noisyfs.training.checkpoints import trained

logger = logging.getLogger(__name__)


def evaluate(
    model: Model | str | Path = "recommended",
    benchmark: Benchmark | str | Path | None = None,
    *,
    conditions: Sequence[str] | None = None,
    split: str = "test",
    seeds: Sequence[int] | None = None,
    episodes: int | None = None,
    name: str | None = None,
    device: str = "cpu",
    encoder: str | None = None,
    label_names: bool | None = None,
    noise_aware: bool | None = None,
    embeddings: Embeddings | None = None,
    glove: str | None = None,
    elmo: str | None = None,
    hidden_size: int | None = None,
    schedule: ScheduleName | None = None,
    epochs: int | None = None,
    episodes_per_epoch: int | None = None,
    validation_episodes: int | None = None,
) -> Result:
    """Score a model on a benchmark's episodes, and keep the result in its `results/`.

    Args:
        model: An object with `fit` and `predict`, a built-in's name, a folder or `module:Class`.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        conditions: Only these; by default all.
        split: `test` or `validation`.
        seeds: Only these of the benchmark's seeds.
        episodes: Only the first few of each seed.
        name: The result's name; by default the model's, with any settings that you changed.
        device: `cpu` or `cuda`.
        encoder, label_names, noise_aware, embeddings, glove, elmo, hidden_size, schedule, epochs,
        episodes_per_epoch, validation_episodes: A built-in model's settings, as for `load_model`.

    Returns:
        The scores, with their intervals.
    """
    options = model_options(locals())
    selection = Selection(Benchmark.open(benchmark), split, seeds, episodes)
    return _evaluate(selection, model, selection.checked(conditions), name, device, options)


def _evaluate(
    selection: Selection,
    model: Any,
    wanted: list[str],
    name: str | None,
    device: str,
    options: dict[str, Any],
) -> Result:
    split = selection.split
    found = _resolve(model, selection.benchmark, device, options)
    models = {seed: found.for_seed(seed) for seed in selection.seeds}
    for each in filter(is_built_in, models.values()):
        each.follow_language(selection.benchmark.language)
    identity = content_hash(repr(found.identity))[:16]
    described = _describe(list(models.values()), selection) | {"identity": identity}
    name = name or free_name(selection.benchmark, found.name, identity, split)
    result = selection.result(name, described, {})
    stored = scored_before(result, selection.benchmark)
    if missing := [condition for condition in wanted if condition not in stored]:
        answers: Answers = {}
        for seed in selection.seeds:
            answers |= answer_seed(models.pop(seed), selection, missing, seed)
        ordered = {c: [answers[c, e.episode_id] for e in selection.episodes(c)] for c in missing}
        result = selection.result(result.name, described, ordered)
    result.conditions = {c: result.conditions.get(c) or stored[c] for c in wanted}
    if not missing:
        logger.info(f"The result of {result.name} is up to date.")
        result.path = result_path(selection.benchmark, result.name, split)
        return result
    keep_result(result, selection.benchmark)
    return result


class _Resolved(NamedTuple):
    """The model that the user named."""

    name: str  # for its result
    identity: tuple[object, ...]  # what the user chose; retraining or an upgrade leaves it alone
    for_seed: Callable[[int], Any]


def _resolve(model: Any, benchmark: Benchmark, device: str, options: dict[str, Any]) -> _Resolved:
    if isinstance(model, (str, Path)) and not is_plugin(str(model)):
        settings = find_settings(model, options)
        name, identity = _name_and_identity(model, settings, options, benchmark)
        if isinstance(settings, BaselineSettings) and not is_saved(model):
            return _Resolved(
                name, identity, lambda seed: trained(settings, benchmark, seed, device)
            )
        instance = open_model(model, benchmark.language, device, options)
        return _Resolved(name, identity, lambda _: instance)
    if options:
        raise NoisyfsError(f"{listing(options)} can be set for built-in models only")
    own = checked_model(open_model(model, benchmark.language) if isinstance(model, str) else model)
    if is_built_in(own):
        name, identity = _name_and_identity(own.settings.method, own.settings, {}, benchmark)
        return _Resolved(name, identity, lambda _: own)
    return _Resolved(type(own).__name__, (_class_path(own),), lambda _: own)


def _name_and_identity(
    model: str | Path, settings: Settings, options: dict[str, Any], benchmark: Benchmark
) -> tuple[str, tuple[object, ...]]:
    """For a built-in model, given by its method's name or by a folder."""
    if model == settings.method:
        return settings_name(settings), (settings.method, changed_settings(settings))
    folder, written = Path(model).resolve(), find_settings(model)
    changed = {
        name: getattr(settings, name)
        for name in sorted(options)
        if getattr(settings, name) != getattr(written, name)
    }
    name = f"{settings.name}-" * folder.name.startswith("seed-") + folder.name + suffix_for(changed)
    # A folder that only spells out a method's defaults is that method.
    if name == settings_name(settings) and not is_saved(model):
        return name, (settings.method, changed_settings(settings))
    return name, (os.path.relpath(folder, benchmark.folder.resolve()), changed_settings(settings))


def _class_path(model: object) -> str:
    return f"{type(model).__module__}:{type(model).__name__}"


def _describe(models: list[Any], selection: Selection) -> dict[str, Any]:
    """What the result records of the model. `models` holds one for each seed."""
    first = models[0]
    if not is_built_in(first):
        reads_label_names = getattr(first, "reads_label_names", None)
        return {"class": _class_path(first), "reads_label_names": reads_label_names}
    test_intents = selection.benchmark.manifest["splits"]["test"]["intents"]
    if seen := set(first.facts.get("intents_seen", ())) & set(test_intents):
        logger.warning(
            f"Not a few-shot score: this model was pre-trained on {listing(sorted(seen))}."
        )
    fingerprints = [model.describe()["fingerprint"] for model in models]
    return first.describe() | {"fingerprint": content_hash(fingerprints)[:16]}
