"""Finds a model by its name or folder."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.extras import require_extra
from noisyfs.core.plugins import is_plugin, load_plugin
from noisyfs.core.textfiles import read_toml
from noisyfs.core.versioned import validated
from noisyfs.language import Language
from noisyfs.models.saved import MODEL_FILE, language_of, read_header
from noisyfs.models.settings import (
    ADAPTED,
    BASELINES,
    BaselineSettings,
    RecommendedSettings,
    Settings,
)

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


def find_settings(model: str | Path, options: Mapping[str, Any] = {}) -> Settings:
    """The settings of a name, a saved model or a folder's `settings.toml`, with `options`."""
    path = Path(model, SETTINGS_FILE)
    if model in _CLASSES:
        return _settings({"method": model, **options})
    if is_saved(model):
        if options:
            raise NoisyfsError(f"{model} is a saved model, so {listing(options)} cannot change")
        if _is_adapted(model):
            raise NoisyfsError(f"{model} was trained by `noisyfs adapt`, and cannot fit an episode")
        return _settings(read_header(Path(model))["settings"])
    if not path.is_file():
        raise NoisyfsError(
            f"{model} is not a model. Use {listing(_CLASSES)}, module:Class, "
            f"or a folder with {MODEL_FILE} or {SETTINGS_FILE}."
        )
    written = read_toml(path)
    with located(path):
        return _settings({**written, **options})


def _settings(values: dict[str, Any]) -> Settings:
    if (method := values.get("method")) not in list(_CLASSES):
        raise NoisyfsError(f"`method` must be one of {listing(_CLASSES)}")
    if method in BASELINES:
        require_extra("torch", f"the baseline {method}")
    kind = BaselineSettings if method in BASELINES else RecommendedSettings
    known = [field.name for field in fields(kind)]
    if unknown := values.keys() - set(known):
        raise NoisyfsError(f"{method} has no setting {listing(unknown)}; it has {listing(known)}")
    return validated(kind, values)


def create_model(settings: Settings, language: Language, **arguments: Any) -> Any:
    module, _, name = _CLASSES[settings.method].rpartition(".")
    return getattr(import_module(module), name)(settings, language, **arguments)


def open_model(
    model: str | Path, language: Language, device: str = "cpu", options: Mapping[str, Any] = {}
) -> Any:
    """The model that a name, `module:Class` or folder stands for, with no pre-training added.

    `language` is for a new built-in model. A saved one keeps its own.
    """
    if isinstance(model, str) and is_plugin(model):
        return load_plugin(model)
    if _is_adapted(model):
        require_extra("torch", f"{model}, which `noisyfs adapt` trained,")
        from noisyfs.models.adaptation.model import AdaptedTagger

        return AdaptedTagger.load(Path(model), device)
    settings = find_settings(model, options)
    if not is_saved(model):
        return create_model(settings, language, device=device)
    language = language_of(read_header(Path(model)))
    return create_model(settings, language, device=device).load_weights(Path(model))
