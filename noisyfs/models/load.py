"""Finds a model by its name or folder, and trains the baselines that need it."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, fields
from importlib import import_module
from pathlib import Path
from typing import Any

from noisyfs.benchmark.folder import Benchmark, lock
from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.hashing import content_hash
from noisyfs.core.plugins import is_plugin, load_plugin
from noisyfs.core.progress import duration
from noisyfs.core.textfiles import read_toml
from noisyfs.models.base import BuiltInModel
from noisyfs.models.saved import MODEL_FILE, read_header
from noisyfs.models.settings import (
    ADAPTED,
    BASELINES,
    BaselineSettings,
    RecommendedSettings,
    Settings,
)

logger = logging.getLogger(__name__)

_CLASSES = {
    "recommended": "noisyfs.models.recommended.model.Recommended",
    "proto": "noisyfs.models.baselines.proto.Proto",
    "maml": "noisyfs.models.baselines.maml.MAML",
    "finetune": "noisyfs.models.baselines.finetune.Finetune",
}
SETTINGS_FILE = "settings.toml"


def is_saved(model: object) -> bool:
    is_path = isinstance(model, Path) or (isinstance(model, str) and model not in _CLASSES)
    return is_path and Path(str(model), MODEL_FILE).is_file()


def _is_adapted(model: str | Path) -> bool:
    return is_saved(model) and read_header(Path(model))["settings"].get("method") == ADAPTED


def find_settings(model: str | Path, **options: Any) -> Settings:
    """Those of a name, a saved model or a folder with `settings.toml`, changed by `options`."""
    options = {name: value for name, value in options.items() if value is not None}
    path = Path(model, SETTINGS_FILE)
    if model in _CLASSES:
        return _settings({"method": model} | options)
    if is_saved(model):
        if options:
            raise NoisyfsError(f"{model} is a saved model, so {listing(options)} cannot change")
        if _is_adapted(model):
            raise NoisyfsError(f"{model} was trained by `noisyfs adapt`, and cannot fit an episode")
        saved = read_header(Path(model))["settings"]
        is_recommended = saved.get("method") == RecommendedSettings.method
        return _settings({"noise_aware": False} | saved if is_recommended else saved)
    if not path.is_file():
        raise NoisyfsError(
            f"{model} is not a model. Use {listing(_CLASSES)}, module:Class, "
            f"or a folder with {MODEL_FILE} or {SETTINGS_FILE}."
        )
    written = read_toml(path)
    with located(path):
        return _settings(written | options)


def _settings(values: dict[str, Any]) -> Settings:
    if (method := values.get("method")) not in list(_CLASSES):
        raise NoisyfsError(f"`method` must be one of {listing(_CLASSES)}")
    kind = BaselineSettings if method in BASELINES else RecommendedSettings
    known = [field.name for field in fields(kind)]
    if unknown := values.keys() - set(known):
        raise NoisyfsError(f"{method} has no setting {listing(unknown)}; it has {listing(known)}")
    return kind(**values)


def _create(settings: Settings, **arguments: Any) -> Any:
    module, _, name = _CLASSES[settings.method].rpartition(".")
    return getattr(import_module(module), name)(settings, **arguments)


def load_model(model: str | Path = "recommended", device: str = "cpu", **options: Any) -> Any:
    """The recommended model; or a name, `module:Class`, or a folder of settings or weights.

    A baseline's name gives it with the pre-training of the only benchmark under `noisyfs-out/`.
    """
    if isinstance(model, str) and is_plugin(model):
        return load_plugin(model)
    if _is_adapted(model):
        from noisyfs.models.adaptation.model import AdaptedTagger

        return AdaptedTagger.load(Path(model), device)
    settings = find_settings(model, **options)
    if is_saved(model):
        return _create(settings, device=device).load_weights(Path(model))
    if isinstance(settings, RecommendedSettings):
        return _create(settings, device=device)
    with located(
        f"{settings.method} needs a benchmark to pre-train on, or its checkpoint's folder"
    ):
        benchmark = Benchmark.open()
    return trained(settings, benchmark, benchmark.manifest["settings"]["seeds"][0], device)


def _checkpoint_folder(model: BuiltInModel, benchmark: Benchmark, seed: int) -> Path:
    """Named after all that training depends on, so that stale weights are never picked up."""
    manifest, splits = benchmark.manifest, ("pretrain", "validation")
    rows = [manifest["configs"]["utterances"].get(split, {}).get("sha256") for split in splits]
    validation = manifest["configs"]["clean"].get("validation", {}).get("sha256")
    sizes = [manifest["episodes"][name] for name in ("k_support", "k_query", "min_examples")]
    identity = content_hash(
        model.describe()["settings"] | {"noisyfs": model.revision}, rows, validation, sizes
    )
    return (
        benchmark.folder / "checkpoints" / f"{model.settings.name}-{identity[:8]}" / f"seed-{seed}"
    )


def trained(settings: BaselineSettings, benchmark: Benchmark, seed: int, device: str) -> Any:
    """Load the baseline's checkpoint for this seed, training it first if there is none."""
    from noisyfs.models.baselines.training import pretrain

    if "pretrain" not in benchmark.splits("clean"):
        raise NoisyfsError(
            f"{settings.method} needs a pre-train split, and {benchmark.folder} has none. Build it "
            "with `--split random` or --pretrain-intents, or name a checkpoint's folder as --model."
        )
    model = _create(settings, seed=seed, device=device)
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
    **options: Any,
) -> list[Path]:
    """Pre-train a baseline once per seed, and return the checkpoints' folders."""
    benchmark = Benchmark.open(benchmark)
    settings = find_settings(model, **options)
    if is_saved(model) or not isinstance(settings, BaselineSettings):
        raise NoisyfsError(
            f"{model} needs no pre-training. To learn your intents, use `noisyfs fit`."
        )
    return [
        _checkpoint_folder(trained(settings, benchmark, seed, device), benchmark, seed)
        for seed in seeds or benchmark.manifest["settings"]["seeds"]
    ]
