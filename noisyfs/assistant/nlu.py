"""Puts every kind of NLU behind one call: raw texts in, intents and values out."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from noisyfs.assistant.answers import NOTHING, Answer, SlotValue, read_answer
from noisyfs.assistant.options import AssistantOptions
from noisyfs.core.errors import NoisyfsError, first_line, located
from noisyfs.core.plugins import is_plugin, load_plugin
from noisyfs.core.progress import progress
from noisyfs.core.spans import spans_of
from noisyfs.corpus.catalogue import Catalogue, entity_of
from noisyfs.corpus.corpus import NO_INTENT, Corpus
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.language.tokens import text_key, tokenise, value_range
from noisyfs.language.values import same_value
from noisyfs.scoring.rows import answers_for

_MOST_COMPARED = 500  # wordings of one slot that are tried for another spelling of a value


class NLU(Protocol):
    """What you implement to have an NLU of your own tested."""

    def parse(self, text: str) -> Any:
        """Return `{"intent": name, "slots": {slot: value}}` for the recogniser's raw text.

        A value is the one that your assistant would act on; a repeated slot has a list of them.
        """


class NluUnderTest:
    """An NLU that is used as it is. It asks about each text once.

    Attributes:
        name: What reports call it.
        kind: `endpoint`, `class` or `model`.
        needs_fitting: Whether it is cross-validated, and so needs `fit` before `answers`.
        seen: The `text_key` of each text that it was trained on; None where that is not known.
        ignored_slots: Those that it gave and the corpus never labels, such as Duckling's.
    """

    needs_fitting = False

    def __init__(
        self, name: str, kind: str, ask: Callable[[list[str]], list[Answer]], corpus: Corpus
    ) -> None:
        self.name, self.kind, self._ask = name, kind, ask
        self.slots = {entity_of(tag[2:]) for tag in {t for row in corpus for t in row.tags} - {"O"}}
        self.seen: set[str] | None = None
        self.ignored_slots: set[str] = set()
        self._answers: dict[str, Answer] = {}

    def fit(self, rows: Sequence[Utterance], listed: Catalogue | None = None) -> None:
        """Learn from these rows alone, and look values up among theirs and those `listed`."""
        raise NoisyfsError(f"{self.name} is used as it is, and cannot be fitted")

    def check(self, text: str) -> None:
        """Find out before any slow work whether it answers."""
        if self.kind != "model":
            self.answers([text])

    def answers(self, texts: Iterable[str]) -> list[Answer]:
        """The answer to each text. Where nothing was heard, nothing is asked or understood."""
        stripped = [text.strip() for text in texts]
        if new := [text for text in dict.fromkeys(stripped) if text and text not in self._answers]:
            self._answers.update(zip(new, map(self._scored, self._ask(new)), strict=True))
        return [self._answers.get(text, NOTHING) for text in stripped]

    def _scored(self, answer: Answer) -> Answer:
        unknown = {each.slot for each in answer.values if entity_of(each.slot) not in self.slots}
        self.ignored_slots |= unknown
        return Answer(answer.intent, tuple(v for v in answer.values if v.slot not in unknown))


class _Tagger(NluUnderTest):
    """A model that tags tokens. The words of a slot are looked up as written, as Rasa does it.

    They are not resolved by sound, which would hide the damage that a user's NLU suffers.
    """

    def __init__(self, name: str, model: Any, corpus: Corpus, needs_fitting: bool) -> None:
        super().__init__(name, "model", self._tag, corpus)
        self._model, self._catalogue, self.needs_fitting = model, corpus.catalogue, needs_fitting
        self._values: dict[tuple[str, str], str | int | float] = {}

    def fit(self, rows: Sequence[Utterance], listed: Catalogue | None = None) -> None:
        if not self.needs_fitting:
            super().fit(rows)
        self._model.fit(list(rows))
        self._catalogue = (listed or Catalogue()).with_rows(rows)
        self._answers, self._values = {}, {}

    def _tag(self, texts: list[str]) -> list[Answer]:
        rows = [Utterance.from_pieces([Piece(text)], NO_INTENT, repr(text)) for text in texts]
        found = []
        for row, (intent, tags) in zip(rows, answers_for(self._model, rows), strict=True):
            places = [(s, *value_range(row.text, row.tokens, a, b)) for s, a, b in spans_of(tags)]
            values = [SlotValue(s, self._look_up(s, row.text[a:b]), a, b) for s, a, b in places]
            found.append(Answer(intent, tuple(values)))
        return found

    def _look_up(self, slot: str, words: str) -> str | int | float:
        if (slot, words) not in self._values:
            value, known = self._catalogue.resolve(slot, words), self._catalogue.values(slot)
            if value is None and len(known) <= _MOST_COMPARED:
                tokens = tokenise(words)
                alike = (v for v in known for w in known[v] if same_value(tokens, tokenise(w)))
                value = next(alike, None)
            self._values[slot, words] = words if value is None else value
        return self._values[slot, words]


def open_nlu(
    options: AssistantOptions, corpus: Corpus, device: str = "cpu", refit: bool = False
) -> NluUnderTest:
    """The NLU that `--endpoint` or `--model` names. The caller's own object is never changed.

    Args:
        options: Names it.
        corpus: Says which slots are scored, and holds their known values.
        device: Where a built-in model runs.
        refit: Whether a model that has been fitted is cross-validated all the same.
    """
    named = options.model
    if options.endpoint is not None:
        from noisyfs.assistant.endpoint import Endpoint

        if named != AssistantOptions.model:
            raise NoisyfsError("give --endpoint or --model, not both")
        endpoint = Endpoint(options.endpoint, options.timeout, options.concurrency)
        return NluUnderTest(endpoint.name, "endpoint", endpoint.answers, corpus)
    if not isinstance(named, (str, Path)):
        model, name = named, type(named).__name__
    elif isinstance(named, str) and is_plugin(named):
        model, name = load_plugin(named), named
    elif "://" in str(named):
        raise NoisyfsError("--model names a model; give an address with --endpoint")
    else:
        from noisyfs.training.load import load_model

        model, name = load_model(named, device), Path(named).name
    if hasattr(model, "predict"):
        return _open_model(model, name, corpus, refit, is_callers=model is named)
    if not callable(getattr(model, "parse", None)):
        raise NoisyfsError(f"{name} is not a model: it has no parse(text), and no predict")
    return NluUnderTest(name, "class", partial(_ask_class, model, name), corpus)


def _open_model(
    model: Any, name: str, corpus: Corpus, refit: bool, is_callers: bool
) -> NluUnderTest:
    from noisyfs.models.base import BuiltInModel
    from noisyfs.models.parse import parse

    if isinstance(model, BuiltInModel) and model.support and not refit:

        def ask(texts: list[str]) -> list[Answer]:
            return list(map(read_answer, parse(model, texts)))

        fitted = NluUnderTest(name, "model", ask, corpus)
        fitted.seen = {key for row in model.support for key in (text_key(row.text), row.group)}
        return fitted
    if not hasattr(model, "fit"):
        return _Tagger(name, model, corpus, needs_fitting=False)
    try:
        own = copy.deepcopy(model) if is_callers else model
    except (TypeError, RuntimeError, copy.Error) as error:
        raise NoisyfsError(
            f"cross-validation fits a copy of your {name}, which cannot be copied "
            f"({first_line(error)}). Name it as 'module:{name}', or give it `__deepcopy__`."
        ) from None
    return _Tagger(name, own, corpus, needs_fitting=True)


def _ask_class(nlu: NLU, name: str, texts: list[str]) -> list[Answer]:
    """One text at a time, since a user's class need not be safe in threads."""
    found = []
    with progress("Asking the NLU", len(texts), is_shown=len(texts) > 1) as advance:
        for text in texts:
            place = f"{name} failed on {text!r}, so nothing was scored"
            try:
                given = nlu.parse(text)
            except Exception as error:
                raise NoisyfsError(
                    f"{place}: {type(error).__name__}: {first_line(error)}"
                ) from error
            with located(place):
                found.append(read_answer(given))
            advance(1)
    return found
