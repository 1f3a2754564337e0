"""What the built-in models share: settings, an embedder, and a folder to be saved in."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar, Self, TypeGuard

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.languages import with_language
from noisyfs.corpus.utterance import Utterance, language_of_rows
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.language.tokens import locate
from noisyfs.models.embeddings.base import Embedder, Tokens
from noisyfs.models.interface import Prediction, Queries, Support, as_queries, as_support
from noisyfs.models.saved import (
    MODEL_FILE,
    REPAIR,
    new_header,
    read_header,
    read_state,
    write_model,
)
from noisyfs.models.settings import Settings
from noisyfs.repair.file import Repair
from noisyfs.version import __version__

_SUPPORT = "support.json"


class BuiltInModel(ABC):
    """A model that ships with noisyfs: it can be fitted, described, saved and loaded.

    Attributes:
        uses_catalogue: Whether it was fitted with a catalogue, and so takes it as evidence.
        language: That of the rows that it was last fitted to, or the one that it was made for.
        keeps_language: Whether the user named that, so that no corpus changes it.
    """

    revision: ClassVar[int] = 1  # raise it whenever answers would change, since it keys stored ones

    def __init__(self, settings: Settings, embedder: Embedder, language: Language) -> None:
        self.settings, self.embedder = settings, embedder
        self.support: list[Utterance] = []
        self.facts: dict[str, Any] = {}  # how it was pre-trained, if it was
        self.language, self.keeps_language = language, False
        self.uses_catalogue = False
        self._repair: Repair | None = None

    @abstractmethod
    def _fit(self) -> None:
        """Learn from `self.support`."""

    @abstractmethod
    def _predict(self, queries: list[Tokens]) -> list[Prediction]: ...

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Load what `state` gave. `self.support` is already set."""

    def follow_language(self, language: Language) -> None:
        """Switch to the language of some rows, unless the user named another."""
        if language == self.language or not self.keeps_language:
            self.language = language

    def prepare(self, support: Iterable[Utterance], queries: Iterable[Utterance]) -> None:
        """Embed in bulk what many episodes will need, and keep it for later runs."""
        self.embedder.prepare(row.tokens for rows in (support, queries) for row in rows)

    def fit(self, support: Support, catalogue: Catalogue | None = None) -> Self:
        """Learn from some labelled rows, and forget any earlier fit.

        Args:
            support: Utterances, or dicts with tokens, tags and intent. A `Corpus` brings its
                catalogue with it; a plain list, such as a benchmark's episode, has none.
            catalogue: More known slot values.
        """
        rows = as_support(support, language_named(self.language))
        if not self.keeps_language:
            self.follow_language(language_of_rows(rows, "the support"))
        if isinstance(support, Corpus):
            if support.language != self.language:
                support = with_language(support, self.language, "the corpus")
            self.support, self._repair = list(support), Repair.from_corpus(support, catalogue)
        else:
            self.support = [
                row if row.language is self.language else replace(row, language=self.language)
                for row in rows
            ]
            spelt = map(_spelt, self.support)
            self._repair = None if catalogue is None else Repair.from_corpus(spelt, catalogue)
        self.uses_catalogue = self._repair is not None
        self._fit()
        return self

    @property
    def repair(self) -> Repair:
        """The slot values that it knows. With no catalogue, they are the support's own."""
        self._repair = self._repair or Repair.from_corpus(map(_spelt, self.support))
        return self._repair

    def predict(self, queries: Queries) -> list[Prediction]:
        """Give the intent and the tags of each query, which is a list of tokens or a string."""
        if not self.support:
            raise NoisyfsError("this model has no examples yet: call `fit`, or use `noisyfs fit`")
        utterances = as_queries(queries, self.language)
        return self._predict(utterances) if utterances else []

    def describe(self) -> dict[str, Any]:
        """Give the settings and fingerprint that a result file records."""
        settings = asdict(self.settings) | self.embedder.settings | {"noisyfs": __version__}
        settings = {name: value for name, value in settings.items() if name != "elmo"}
        settings |= {"language": self.language.code} if self.language != ENGLISH else {}
        return {
            "settings": settings,
            "reads_label_names": settings.get("label_names", False),
            "fingerprint": content_hash(settings, self.revision, self.facts.get("weights"))[:16],
        }

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Save the model, with its support rows and its catalogue, for `load_model`.

        Args:
            folder: A new or empty folder, or one that holds an earlier model.
            overwrite: Save there whatever the folder holds.
        """
        settings, found = asdict(self.settings), self.embedder.settings
        if "revision" in found:  # so that the same encoder is loaded, wherever and whenever
            local = Path(settings["encoder"])
            pinned = f"{found['encoder']}@{found['revision']}"
            settings["encoder"] = str(local.resolve()) if local.is_dir() else pinned
        facts = {name: value for name, value in self.facts.items() if name != "weights"}
        header = new_header(settings, facts, self.language)
        state = self.state() | {_SUPPORT: [row.to_row() for row in self.support]}
        if self.uses_catalogue:
            state[REPAIR] = self.repair.to_json()
        write_model(Path(folder), header, state, overwrite)

    def load_weights(self, folder: Path) -> Self:
        """Load a saved model's weights, support rows and catalogue into this one."""
        header, state = read_header(folder), read_state(folder)
        self.facts = header["facts"] | {"weights": file_hash(folder / MODEL_FILE)}
        self.uses_catalogue = REPAIR in state
        self._repair = Repair.from_json(state.pop(REPAIR), folder) if REPAIR in state else None
        self.support = [Utterance(**row, language=self.language) for row in state.pop(_SUPPORT)]
        self.restore(state)
        return self


def _spelt(row: Utterance) -> Utterance:
    """Make a row's text match its tokens, if it does not: a dict may give the two separately."""
    return row if locate(row.text, row.tokens) else replace(row, text=" ".join(row.tokens))


def is_built_in(model: object) -> TypeGuard[BuiltInModel]:
    """Whether this is one of our classes. A user's subclass is not: its answers may differ."""
    return isinstance(model, BuiltInModel) and type(model).__module__.startswith("noisyfs.")
