"""Gives any model that a user can name, ready to fit or to predict."""

from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.plugins import is_plugin
from noisyfs.language import language_named
from noisyfs.models.base import is_built_in
from noisyfs.models.load import find_settings, is_saved, open_model
from noisyfs.models.settings import BaselineSettings, Embeddings, ScheduleName, model_options


def load_model(
    model: str | Path = "recommended",
    device: str = "cpu",
    *,
    language: str | None = None,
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
) -> Any:
    """Load a model by its name or from a folder.

    Args:
        model: `recommended`, `module:Class`, or a folder with a saved model or `settings.toml`.
            A baseline's name gives it as pre-trained on the only benchmark under `noisyfs-out/`.
        device: `cpu` or `cuda`.
        language: Such as `de`. By default, that of the corpus that it is fitted to, or English.
        encoder: `small`, for a quicker recommended model; or an encoder's name or folder.
        label_names: Whether the recommended model reads the names of intents and slots.
        noise_aware: Whether it prepares for recognition errors.
        embeddings: A baseline's frozen word vectors.
        glove: GloVe's file.
        elmo: A folder of ELMo's options and weights.
        hidden_size: The size of each direction of a baseline's BiLSTM.
        schedule: How long a baseline is pre-trained.
        epochs, episodes_per_epoch, validation_episodes: Override the schedule's.

    Returns:
        An object with `fit`, `predict` and, if it is built in, `save`.
    """
    options = model_options(locals())
    is_ready = is_saved(model) or is_plugin(str(model))
    if is_ready or not isinstance(settings := find_settings(model, options), BaselineSettings):
        named = language_named(language or "en")
        found = open_model(model, named, device, options)
        if language and is_built_in(found):
            found.keeps_language = True
        if language and (own := getattr(found, "language", named)) != named:
            raise NoisyfsError(f"{model} is for {language_named(own).name}, not {named.name}")
        return found

    from noisyfs.benchmark.folder import Benchmark  # slow to import, and `predict` needs none
    from noisyfs.training.checkpoints import trained

    with located(f"{settings.method} needs a benchmark to pre-train on, or a checkpoint's folder"):
        benchmark = Benchmark.open()
    return trained(settings, benchmark, benchmark.manifest["settings"]["seeds"][0], device)
