"""Runs a model over a benchmark's conditions."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from noisyfs.benchmark.folder import Benchmark
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.files import write_file
from noisyfs.core.hashing import content_hash
from noisyfs.core.plugins import is_plugin
from noisyfs.models.base import is_built_in
from noisyfs.models.chat.client import ChatClient, system_messages
from noisyfs.models.chat.few_shot import FewShotChat
from noisyfs.models.interface import Model, checked_model
from noisyfs.models.load import find_settings, is_saved, open_model
from noisyfs.models.settings import (
    BaselineSettings,
    Embeddings,
    ScheduleName,
    Settings,
    model_options,
)
from noisyfs.scoring.answers import Answering, EpisodeError
from noisyfs.scoring.naming import changed_settings, settings_name, suffix_for
from noisyfs.scoring.result import Result
from noisyfs.scoring.selection import Selection
from noisyfs.scoring.stored import free_name, keep_result, result_path, scored_before
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.training.checkpoints import trained

logger = logging.getLogger(__name__)

_UNFINISHED = "-unfinished"  # ends the name of a result of the episodes before a failure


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
    llm: str | None = None,
    llm_model: str | None = None,
    system_prompt: str | Path | None = None,
    timeout: float | None = None,
    concurrency: int = 4,
    confirm: Callable[[Estimate], bool] | None = None,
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
        model: A built-in's name, a folder, `module:Class`, or an object with `fit` and either
            `predict` or `parse`.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        conditions: Only these; by default all.
        split: `test` or `validation`.
        seeds: Only these of the benchmark's seeds.
        episodes: Only the first few of each seed.
        name: The result's name; by default the model's, with any settings that you changed.
        device: `cpu` or `cuda`.
        llm: The URL of a chat API, ending in `/v1`, whose model is scored in place of `model`.
        llm_model: The model's name at that URL.
        system_prompt: A text file whose text goes before our instructions to it.
        timeout: The seconds that one of its answers may take.
        concurrency: Requests to it at once.
        confirm: Is asked to agree to those requests, unless the URL is on this machine.
        encoder, label_names, noise_aware, embeddings, glove, elmo, hidden_size, schedule, epochs,
        episodes_per_epoch, validation_episodes: A built-in model's settings, as for `load_model`.

    Returns:
        The scores, with their intervals.
    """
    options = model_options(locals())
    selection = Selection(Benchmark.open(benchmark), split, seeds, episodes)
    wanted, budget = selection.checked(conditions), Budget(confirm=confirm)
    if llm is None:
        if llm_model or system_prompt:
            raise NoisyfsError("--llm-model and --system-prompt need --llm URL")
        found = _resolve(model, selection.benchmark, device, options)
    elif model != "recommended" or options:
        raise NoisyfsError("give --llm in place of --model and its settings, not beside them")
    else:
        client = ChatClient(llm, llm_model, budget, timeout, concurrency)
        chat = FewShotChat(client, system_messages(system_prompt))
        found = _Resolved(llm_model or "llm", (chat.describe()["fingerprint"],), lambda _: chat)
    return _evaluate(selection, found, wanted, name, budget)


def _evaluate(
    selection: Selection, found: "_Resolved", wanted: list[str], name: str | None, budget: Budget
) -> Result:
    benchmark, split = selection.benchmark, selection.split
    models = {seed: found.for_seed(seed) for seed in selection.seeds}
    for each in filter(is_built_in, models.values()):
        each.follow_language(benchmark.language)
    identity = content_hash(repr(found.identity))[:16]
    described = _describe(list(models.values()), selection) | {"identity": identity}
    name = name or free_name(benchmark, found.name, identity, split)
    result = selection.result(name, described, {})
    stored = scored_before(result, benchmark)
    if not (missing := [condition for condition in wanted if condition not in stored]):
        logger.info(f"The result of {name} is up to date.")
        result.conditions = {condition: stored[condition] for condition in wanted}
        result.path = result_path(benchmark, name, split)
        return result
    run = Answering(selection, missing)

    def scored(chosen: Selection, title: str) -> Result:
        answers = {c: [run.answers[c, e.episode_id] for e in chosen.episodes(c)] for c in missing}
        return chosen.result(title, described, answers)

    if isinstance(chat := models[selection.seeds[0]], FewShotChat):
        budget.approve(chat.client.estimate(run.count_requests(chat)))
    unfinished = result_path(benchmark, name + _UNFINISHED, split)
    try:
        for seed in selection.seeds:
            run.answer_seed(models.pop(seed), seed)
    except EpisodeError as error:
        if not (done := {episode_id for _, episode_id in run.answers}):
            raise
        so_far = scored(Selection(benchmark, split, ids=done), name + _UNFINISHED)
        write_file(unfinished, so_far.to_json())
        raise NoisyfsError(
            f"{error}\nThe {len(done):,} episodes that it finished are scored in {unfinished}. "
            "The same command goes on from there."
        ) from error.__cause__
    result = scored(selection, name)
    result.conditions = {c: result.conditions.get(c) or stored[c] for c in wanted}
    keep_result(result, benchmark)
    run.finish()
    unfinished.unlink(missing_ok=True)
    return result


class _Resolved(NamedTuple):
    """The model that the user named, with a way to get it for each seed."""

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
    own = open_model(model, benchmark.language) if isinstance(model, str) else model
    checked_model(own, ("fit", "parse" if hasattr(own, "parse") else "predict"))
    if is_built_in(own):
        name, identity = _name_and_identity(own.settings.method, own.settings, {}, benchmark)
        return _Resolved(name, identity, lambda _: own)
    return _Resolved(type(own).__name__, (_class_path(own),), lambda _: own)


def _name_and_identity(
    model: str | Path, settings: Settings, options: dict[str, Any], benchmark: Benchmark
) -> tuple[str, tuple[object, ...]]:
    """Name and identify a built-in model, which the user gave by its method or as a folder."""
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
    if isinstance(first, FewShotChat):
        return first.describe()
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
