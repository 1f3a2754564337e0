"""The settings of the built-in models, as a folder's `settings.toml` gives them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.options import Options, option

if TYPE_CHECKING:
    from noisyfs.language import Language
    from noisyfs.models.embeddings.base import Embedder

BASELINES = ("proto", "maml", "finetune")
Embeddings = Literal["bert", "glove", "elmo"]
ScheduleName = Literal["short", "paper"]
ADAPTED = "adapted"
_SHORT_NAMES = {"small": "sentence-transformers/all-MiniLM-L6-v2"}
# The encoder that is used outside English, in place of each English one.
_MULTILINGUAL = {
    "google-bert/bert-base-uncased": "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-mpnet-base-v2": (
        "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
    ),
    _SHORT_NAMES["small"]: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
System = Literal[
    "adapted", "tied", "separate", "transcripts", "projected", "oracle-asr", "oracle-both"
]
Reconstruction = Literal["blm", "s2s", "w2w"]


def encoder_for(encoder: str, language: "Language") -> str:
    """Give the name or folder of the encoder that a setting stands for, in this language."""
    encoder = _SHORT_NAMES.get(encoder, encoder)
    return encoder if language == "en" else _MULTILINGUAL.get(encoder, encoder)


@dataclass(frozen=True)
class Schedule:
    """How long a baseline is pre-trained."""

    epochs: int
    episodes_per_epoch: int
    validation_episodes: int
    patience: int  # epochs without a better validation loss
    rows_per_intent: int | None  # embedding all of a large intent would take most of the time


SCHEDULES = {"short": Schedule(2, 60, 4, 2, 300), "paper": Schedule(30, 100, 100, 30, None)}
_SHORT_FOR_MAML = Schedule(2, 15, 2, 2, 300)  # each of its episodes takes nine passes


@dataclass(frozen=True)
class Rates:
    """Adam's learning rates for a baseline, and how it adapts to a support set."""

    learning_rate: float  # in pre-training
    head_rate: float = 0.0  # of the output layers, in adapting
    encoder_rate: float = 0.0  # of the BiLSTM, in adapting
    adaptation_steps: int = 10
    row_by_row: bool = False  # whether a step is a pass of single rows, and not one batch


# Those of `short` had the least validation loss in benchmarks/baseline_grid.py.
RATES = {
    "short": {
        "proto": Rates(0.0001),
        "maml": Rates(0.0003, 0.01, 0.001),
        "finetune": Rates(0.0001, 0.01, adaptation_steps=100),
    },
    "paper": {
        "proto": Rates(0.001),
        "maml": Rates(0.003, 0.01, 0.01),
        "finetune": Rates(0.001, 0.001, row_by_row=True),
    },
}


@dataclass(frozen=True)
class BaselineSettings(Options):
    """The settings of Proto, MAML and Finetune."""

    topic = "Baselines"
    method: str
    embeddings: Embeddings = option("bert", "The frozen word vectors.")
    encoder: str = "google-bert/bert-base-uncased"
    glove: str | None = option(None, "GloVe's file.", shown="from the Hub", path="always")
    elmo: str | None = option(None, "A folder of ELMo's options and weights.", path="always")
    hidden_size: int = option(256, "Of each direction of the BiLSTM.", ge=1)
    schedule: ScheduleName = option("short", "How long to pre-train.")
    epochs: int | None = option(None, "In place of the schedule's.", ge=1)
    episodes_per_epoch: int | None = option(None, "In place of the schedule's.", ge=1)
    validation_episodes: int | None = option(None, "In place of the schedule's.", ge=1)
    # The rest are set in `settings.toml` only.
    layer: int = 8  # of the encoder, or its last if it has fewer
    rates: Rates | None = None  # by default, the schedule's
    slots_by_intent: bool = False  # each intent has its own slot classes, and its own O

    def __post_init__(self) -> None:
        super().__post_init__()
        # Filled in here, so that a saved model keeps its rates when the defaults change.
        object.__setattr__(self, "rates", self.rates_in_force)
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
        schedule = SCHEDULES[self.schedule]
        if (self.method, self.schedule) == ("maml", "short"):
            schedule = _SHORT_FOR_MAML
        return replace(schedule, **self._overrides)

    @property
    def rates_in_force(self) -> Rates:
        return self.rates or RATES[self.schedule][self.method]

    @property
    def name(self) -> str:
        return self.method if self.embeddings == "bert" else f"{self.method}-{self.embeddings}"

    def embedder(self, language: "Language", device: str) -> "Embedder":
        if self.embeddings == "bert":
            from noisyfs.models.embeddings.transformer import TransformerEmbedder

            return TransformerEmbedder(encoder_for(self.encoder, language), [self.layer], device)
        from noisyfs.models.embeddings.elmo import ElmoWithGloVe
        from noisyfs.models.embeddings.glove import GloVe

        return (
            ElmoWithGloVe(self.elmo, self.glove) if self.embeddings == "elmo" else GloVe(self.glove)
        )


@dataclass(frozen=True)
class RecommendedSettings(Options):
    """The settings of the recommended model."""

    topic = "The model"
    method: str = "recommended"
    encoder: str = option(
        "sentence-transformers/all-mpnet-base-v2",
        "`small`, or an encoder's name or folder.",
        shown="the model's own",
        path="if it exists",
    )
    label_names: bool = option(True, "Whether the recommended model reads them.")
    noise_aware: bool = option(True, "Whether it prepares for recognition errors.")

    @property
    def name(self) -> str:
        return self.method if self.noise_aware else f"{self.method}-plain"


@dataclass(frozen=True)
class AdaptSettings(Options):
    """The settings of `adapt`. Zhu et al. give no sizes; these suit SNIPS's validation split."""

    topic = "The tagger"
    system: System = option("adapted", "Zhu et al.'s method, or one that they compare it with.")
    reconstruction: Reconstruction = option("blm", "How unlabelled text is reconstructed.")
    adversarial: bool | None = option(None, "Use a task classifier.", shown="for adapted")
    size: int = option(64, "Of the embeddings, and of each LSTM.", ge=2, le=2_048)
    epochs: int = option(10, "Passes over the data.", ge=1)
    reconstruction_weight: float = option(0.3, "Of that loss.", ge=0, le=1e6)
    adversarial_weight: float = option(0.1, "Of that loss.", ge=0, le=1e6)
    seed: int = option(0, "Seeds the training.", ge=0, le=2**32 - 1)
    method: str = ADAPTED

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.adversarial and not self.reconstructs:
            raise NoisyfsError(f"the system {self.system!r} has one task, so it has no adversary")

    @property
    def reconstructs(self) -> bool:
        return self.system in ("adapted", "tied", "separate")

    @property
    def is_adversarial(self) -> bool:
        return self.system == "adapted" if self.adversarial is None else self.adversarial


Settings = BaselineSettings | RecommendedSettings


def from_first_format(settings: dict[str, Any]) -> dict[str, Any]:
    """A model's settings in format version 1, with what its baselines then took for granted."""
    if settings.get("method") not in BASELINES:
        return settings
    rates = asdict(RATES["paper"][settings["method"]])
    return {"layer": -1, "rates": rates, "slots_by_intent": True} | settings


def model_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that change a built-in model's settings."""
    return RecommendedSettings.given(arguments) | BaselineSettings.given(arguments)
