"""What a few-shot model is. Any object with `fit` and `predict` will do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import Language

Support = Iterable[Utterance | Mapping[str, Any]]
Queries = Iterable[Sequence[str]]


@dataclass(frozen=True)
class Prediction:
    """A model's answer for one query: its intent, and a BIO tag for each token."""

    intent: str
    tags: list[str]
    confidence: float | None = None  # in the intent, from 0 to 1
    in_scope: bool = True  # false if the query belongs to no intent


class Model(Protocol):
    """A few-shot model: it learns from a support set, and then labels queries."""

    def fit(self, support: Sequence[Utterance]) -> Any:
        """Learn from these rows alone, forgetting any earlier fit."""

    def predict(self, queries: Sequence[Sequence[str]]) -> Sequence[Prediction]:
        """Give one prediction per list of tokens, whatever the other queries are.

        To be given n-best lists in `evaluate`, add a parameter `nbest`. For each query it holds
        dicts of `text` and `score`, best first and starting with the query itself.
        """


def checked_model(model: Any, needs: Sequence[str] = ("fit", "predict")) -> Any:
    """Return `model`, having checked that it has the methods named in `needs`."""
    if missing := [method for method in needs if not callable(getattr(model, method, None))]:
        raise NoisyfsError(f"{type(model).__name__} is not a model: it has no {listing(missing)}")
    return model


def as_support(rows: Support, language: Language) -> list[Utterance]:
    """Turn the rows given to `fit` into Utterances, naming any bad one. Dicts get `language`."""
    support = []
    for number, row in enumerate(rows, 1):
        with located(f"support row {number}"):
            support.append(Utterance.coerce(row, language))
    if not support:
        raise NoisyfsError("a model needs at least one example to fit")
    return support


def as_queries(queries: Queries, language: Language) -> list[tuple[str, ...]]:
    """Turn the queries given to `predict` into tuples of tokens; a string is tokenised."""
    if isinstance(queries, str):
        raise NoisyfsError("predict takes a list of queries, each a list of tokens")
    return [tuple(language.tokenise(q) if isinstance(q, str) else q) for q in queries]
