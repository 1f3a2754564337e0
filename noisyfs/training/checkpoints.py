"""Finds a baseline's checkpoint in a benchmark's folder, and trains one where there is none."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from noisyfs.benchmark.folder import Benchmark, lock
from noisyfs.benchmark.manifest import row_hashes
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash
from noisyfs.core.progress import duration
from noisyfs.models.base import BuiltInModel
from noisyfs.models.load import create_model, find_settings, is_saved
from noisyfs.models.settings import BaselineSettings, Embeddings, ScheduleName, model_options

logger = logging.getLogger(__name__)


def _checkpoint_folder(model: BuiltInModel, benchmark: Benchmark, seed: int) -> Path:
    """Where a checkpoint goes. It is named after all that training depends on, so none is stale."""
    manifest, splits = benchmark.manifest, ("pretrain", "validation")
    rows = [row_hashes(manifest).get(f"utterances/{split}") for split in splits]
    validation = row_hashes(manifest).get("clean/validation")
    sizes = {name: size for name, size in manifest["episodes"].items() if name != "not_drawn"}
    identity = content_hash(
        model.describe()["settings"] | {"noisyfs": model.revision}, rows, validation, sizes
    )
    return (
        benchmark.folder / "checkpoints" / f"{model.settings.name}-{identity[:8]}" / f"seed-{seed}"
    )


def trained(settings: BaselineSettings, benchmark: Benchmark, seed: int, device: str) -> Any:
    """Load the baseline's checkpoint for this seed, training it first if there is none."""
    from noisyfs.training.pretraining import pretrain  # it imports torch

    if "pretrain" not in benchmark.splits("clean"):
        raise NoisyfsError(
            f"{settings.method} needs a pre-train split, and {benchmark.folder} has none. Build it "
            "with `--split random` or --pretrain-intents, or name a checkpoint's folder as --model."
        )
    model = create_model(settings, benchmark.language, seed=seed, device=device)
    folder = _checkpoint_folder(model, benchmark, seed)
    with lock(benchmark.folder, f"{folder.parent.name}-{folder.name}"):
        if not is_saved(folder):
            logger.info(f"{settings.name} has no checkpoint for seed {seed}, so it is trained now.")
            resumable = folder.with_name(f"{folder.name}-unfinished.safetensors")
            history = pretrain(model, benchmark, seed, resumable)
            intents = [
                i
                for s, facts in benchmark.manifest["splits"].items()
                if s != "test"
                for i in facts["intents"]
            ]
            model.facts = {"seed": seed, "intents_seen": intents, **asdict(history)}
            model.save(folder)
            resumable.unlink()
            logger.info(f"Trained in {duration(history.seconds)}; kept epoch {history.best_epoch}.")
    return model.load_weights(folder)


def train(
    model: str | Path,
    benchmark: Benchmark | str | Path | None = None,
    *,
    seeds: Sequence[int] | None = None,
    device: str = "cpu",
    encoder: str | None = None,
    embeddings: Embeddings | None = None,
    glove: str | None = None,
    elmo: str | None = None,
    hidden_size: int | None = None,
    schedule: ScheduleName | None = None,
    epochs: int | None = None,
    episodes_per_epoch: int | None = None,
    validation_episodes: int | None = None,
) -> list[Path]:
    """Pre-train a baseline on a benchmark's pre-train split, once for each seed.

    Args:
        model: `proto`, `maml`, `finetune`, or a folder with `settings.toml`.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        seeds: Only these of the benchmark's seeds.
        device: `cpu` or `cuda`.
        encoder, embeddings, glove, elmo, hidden_size, schedule, epochs, episodes_per_epoch,
        validation_episodes: The baseline's settings, as for `load_model`.

    Returns:
        The checkpoints' folders.
    """
    settings = find_settings(model, model_options(locals()))
    benchmark = Benchmark.open(benchmark)
    if is_saved(model) or not isinstance(settings, BaselineSettings):
        raise NoisyfsError(
            f"{model} needs no pre-training. To learn your intents, use `noisyfs fit`."
        )
    return [
        _checkpoint_folder(trained(settings, benchmark, seed, device), benchmark, seed)
        for seed in seeds or benchmark.manifest["settings"]["seeds"]
    ]
