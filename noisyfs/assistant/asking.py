"""Puts every kind of NLU behind one call: raw texts in, answers out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from noisyfs.assistant.options import ENDPOINT_TIMEOUT_S, AssistantOptions
from noisyfs.core.errors import NoisyfsError, first_line, located
from noisyfs.core.plugins import is_plugin, load_plugin
from noisyfs.core.progress import progress
from noisyfs.core.spans import check_lengths, spans_of
from noisyfs.language import Language
from noisyfs.models.answers import Answer, SlotValue, read_answer


class NLU(Protocol):
    """What you implement to put an NLU of your own in a pipeline, or to have it tested."""

    def parse(self, text: str) -> Any:
        """Return `{"intent": name, "slots": {slot: value}}` for the recogniser's raw text.

        A value is the one that your assistant would act on; a repeated slot has a list of them.
        """


def load_nlu(named: Any, device: str = "cpu") -> Any:
    """The NLU that a folder, a model's name, `module:Class` or a URL names, or the object given."""
    nlu = named
    if isinstance(named, str) and "://" in named:
        from noisyfs.assistant.endpoint import Endpoint

        nlu = Endpoint(named, ENDPOINT_TIMEOUT_S, AssistantOptions.concurrency)
    elif isinstance(named, str) and is_plugin(named):
        nlu = load_plugin(named)
    elif isinstance(named, str | Path):
        from noisyfs.training.load import load_model

        nlu = load_model(named, device)
    if not any(callable(getattr(nlu, name, None)) for name in ("predict", "parse", "answers")):
        name = named if isinstance(named, str) else type(nlu).__name__
        raise NoisyfsError(f"{name} is not a model: it has no parse(text), and no predict")
    return nlu


def is_tagger(nlu: Any) -> bool:
    """Whether it marks the words of each slot, and leaves it to others to find their values."""
    return callable(getattr(nlu, "predict", None))


def ask(nlu: Any, texts: Sequence[str], language: Language) -> list[Answer]:
    """The answer to each text, from a tagger, one of noisyfs's clients, or a user's `NLU`."""
    if is_tagger(nlu):
        return _tag(nlu, texts, language)
    if callable(getattr(nlu, "parse", None)):
        return _parse_each(nlu, texts)
    return list(nlu.answers(list(texts)))


def _tag(model: Any, texts: Sequence[str], language: Language) -> list[Answer]:
    queries = [tuple(language.tokenise(text)) for text in texts]
    predictions = list(model.predict(queries))
    if len(predictions) != len(queries):
        raise NoisyfsError(f"the model gave {len(predictions)} answers to {len(queries)} queries")
    answers = []
    for text, tokens, found in zip(texts, queries, predictions, strict=True):
        check_lengths(tokens, found.tags)
        values = tuple(
            SlotValue(slot, text[start:end], start, end)
            for slot, first, last in spans_of(found.tags)
            for start, end in [language.value_range(text, tokens, first, last)]
        )
        confidence, in_scope = getattr(found, "confidence", None), getattr(found, "in_scope", True)
        answers.append(Answer(found.intent, values, confidence, in_scope))
    return answers


def _parse_each(nlu: NLU, texts: Sequence[str]) -> list[Answer]:
    """One text at a time, since a user's class need not be safe in threads."""
    found = []
    with progress("Asking the NLU", len(texts), is_shown=len(texts) > 1) as advance:
        for text in texts:
            place = f"{type(nlu).__name__} failed on {text!r}, so nothing was scored"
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
