"""What the built-in models share: settings, an embedder, and a folder to be saved in."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self, TypeGuard

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.interface import Prediction, Queries, Support, as_queries, as_support
from noisyfs.models.saved import MODEL_FILE, read_header, read_state, write_model
from noisyfs.models.settings import Settings
from noisyfs.version import __version__

_SUPPORT = "support.json"


class BuiltInModel(ABC):
    revision: ClassVar[int] = 1  # raise it whenever answers would change, since it keys stored ones

    def __init__(self, settings: Settings, embedder: Embedder) -> None:
        self.settings, self.embedder = settings, embedder
        self.support: list[Utterance] = []
        self.facts: dict[str, Any] = {}  # how it was pre-trained, if it was

    @abstractmethod
    def _fit(self) -> None:
        """Learn from `self.support`."""

    @abstractmethod
    def _predict(self, queries: list[Tokens]) -> list[Prediction]: ...

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Take up a saved state. `self.support` is already set."""

    def prepare(self, support: Iterable[Utterance], queries: Iterable[Utterance]) -> None:
        """Embed in bulk what many episodes will need, and keep it for later runs."""
        self.embedder.prepare(row.tokens for rows in (support, queries) for row in rows)

    def fit(self, support: Support) -> Self:
        """Learn from Utterances or dicts with tokens, tags and intent; forget any earlier fit."""
        self.support = as_support(support)
        self._fit()
        return self

    def predict(self, queries: Queries) -> list[Prediction]:
        if not self.support:
            raise NoisyfsError("this model has no examples yet: call `fit`, or use `noisyfs fit`")
        utterances = as_queries(queries)
        return self._predict(utterances) if utterances else []

    def describe(self) -> dict[str, Any]:
        """For a result file."""
        settings = asdict(self.settings) | self.embedder.settings | {"noisyfs": __version__}
        settings = {name: value for name, value in settings.items() if name != "elmo"}
        return {
            "settings": settings,
            "reads_label_names": settings.get("label_names", False),
            "fingerprint": content_hash(settings, self.revision, self.facts.get("weights"))[:16],
        }

    def save(self, folder: str | Path) -> None:
        """The file holds the support rows too."""
        settings, found = asdict(self.settings), self.embedder.settings
        if "revision" in found:  # so that the same encoder is loaded, wherever and whenever
            local = Path(settings["encoder"])
            pinned = f"{found['encoder']}@{found['revision']}"
            settings["encoder"] = str(local.resolve()) if local.is_dir() else pinned
        facts = {name: value for name, value in self.facts.items() if name != "weights"}
        rows = {_SUPPORT: [row.to_row() for row in self.support]}
        write_model(Path(folder), settings, facts, self.state() | rows)

    def load_weights(self, folder: Path) -> Self:
        self.facts = read_header(folder)["facts"] | {"weights": file_hash(folder / MODEL_FILE)}
        state = read_state(folder)
        self.support = [Utterance(**row) for row in state.pop(_SUPPORT)]
        self.restore(state)
        return self


def is_built_in(model: object) -> TypeGuard[BuiltInModel]:
    """A user's subclass is not: its settings do not tell what it will answer."""
    return isinstance(model, BuiltInModel) and type(model).__module__.startswith("noisyfs.")
