"""The settings of the built-in models, as a folder's `settings.toml` gives them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from noisyfs.core.errors import NoisyfsError, listing

if TYPE_CHECKING:
    from noisyfs.models.embeddings.base import Embedder

BASELINES = ("proto", "maml", "finetune")
EMBEDDINGS = ("bert", "glove", "elmo")
ADAPTED = "adapted"
SYSTEMS = ("adapted", "tied", "separate", "transcripts", "projected", "oracle-asr", "oracle-both")
RECONSTRUCTIONS = ("blm", "s2s", "w2w")
_LARGEST_SIZE = 2_048


@dataclass(frozen=True)
class Schedule:
    epochs: int
    episodes_per_epoch: int
    validation_episodes: int
    patience: int  # epochs without a better validation loss
    rows_per_intent: int | None  # embedding all of a large intent would take most of the time


SCHEDULES = {"short": Schedule(4, 100, 8, 2, 500), "paper": Schedule(30, 100, 100, 30, None)}


@dataclass(frozen=True)
class BaselineSettings:
    method: str
    embeddings: str = "bert"
    encoder: str = "google-bert/bert-base-uncased"
    glove: str | None = None
    elmo: str | None = None
    hidden_size: int = 256
    schedule: str = "short"
    epochs: int | None = None
    episodes_per_epoch: int | None = None
    validation_episodes: int | None = None

    def __post_init__(self) -> None:
        if self.embeddings not in EMBEDDINGS:
            raise NoisyfsError(f"embeddings must be one of {listing(EMBEDDINGS)}")
        if self.schedule not in SCHEDULES:
            raise NoisyfsError(f"schedule must be one of {listing(SCHEDULES)}")
        for name, value in (self._overrides | {"hidden_size": self.hidden_size}).items():
            if not isinstance(value, int) or value < 1:
                raise NoisyfsError(f"{name} must be a whole number of at least 1")
        if self.embeddings == "bert" and (self.glove or self.elmo):
            object.__setattr__(self, "embeddings", "elmo" if self.elmo else "glove")
        for name in ("glove", "elmo"):  # a saved model may be loaded from another directory
            if path := getattr(self, name):
                object.__setattr__(self, name, str(Path(path).resolve()))

    @property
    def _overrides(self) -> dict[str, int]:
        names = ("epochs", "episodes_per_epoch", "validation_episodes")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def schedule_in_force(self) -> Schedule:
        return replace(SCHEDULES[self.schedule], **self._overrides)

    @property
    def name(self) -> str:
        return self.method if self.embeddings == "bert" else f"{self.method}-{self.embeddings}"

    def embedder(self, device: str) -> "Embedder":
        if self.embeddings == "bert":
            from noisyfs.models.embeddings.transformer import TransformerEmbedder

            return TransformerEmbedder(self.encoder, device=device)
        from noisyfs.models.embeddings.elmo import ElmoWithGloVe
        from noisyfs.models.embeddings.glove import GloVe

        return (
            ElmoWithGloVe(self.elmo, self.glove) if self.embeddings == "elmo" else GloVe(self.glove)
        )


@dataclass(frozen=True)
class RecommendedSettings:
    method: str = "recommended"
    encoder: str = "sentence-transformers/all-mpnet-base-v2"
    label_names: bool = True
    noise_aware: bool = True

    @property
    def name(self) -> str:
        return self.method if self.noise_aware else f"{self.method}-plain"


@dataclass(frozen=True)
class AdaptSettings:
    """The sizes and weights were chosen on SNIPS's validation split; the poster gives none."""

    system: str = "adapted"
    reconstruction: str = "blm"
    adversarial: bool | None = None  # by default, only for the poster's own system
    size: int = 64  # of the embeddings, and of each direction of each BiLSTM
    epochs: int = 10
    reconstruction_weight: float = 0.3
    adversarial_weight: float = 0.1
    seed: int = 0
    method: str = ADAPTED

    def __post_init__(self) -> None:
        if self.system not in SYSTEMS:
            raise NoisyfsError(f"system must be one of {listing(SYSTEMS)}")
        if self.reconstruction not in RECONSTRUCTIONS:
            raise NoisyfsError(f"reconstruction must be one of {listing(RECONSTRUCTIONS)}")
        if self.adversarial and not self.reconstructs:
            raise NoisyfsError(f"the system {self.system!r} has one task, so it has no adversary")
        if not 2 <= self.size <= _LARGEST_SIZE or self.epochs < 1:
            raise NoisyfsError(f"size must be from 2 to {_LARGEST_SIZE:,}, and epochs at least 1")
        if not all(0 <= w < 1e6 for w in (self.reconstruction_weight, self.adversarial_weight)):
            raise NoisyfsError("the weight of a loss must be a number, and not negative")

    @property
    def reconstructs(self) -> bool:
        return self.system in ("adapted", "tied", "separate")

    @property
    def is_adversarial(self) -> bool:
        return self.system == "adapted" if self.adversarial is None else self.adversarial


Settings = BaselineSettings | RecommendedSettings
