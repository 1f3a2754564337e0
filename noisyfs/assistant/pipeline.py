"""The path from a text or a recording to an answer: a recogniser, a repair and an NLU."""

import copy
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisyfs.assistant.asking import ask, is_tagger, load_nlu
from noisyfs.assistant.slots import Heard, slots_of_answer, slots_of_repair
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.corpus.utterance import MAX_CHARACTERS
from noisyfs.hypotheses.mending import Preferences, mend
from noisyfs.language import ENGLISH, Language, check_same_language, language_named
from noisyfs.models.answers import Answer, SlotValue
from noisyfs.repair.file import Repair, load_repair
from noisyfs.speech.audio import SAMPLE_RATE, Audio, as_samples
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.interfaces import Clip, Recogniser, loaded_once
from noisyfs.speech.options import Speech

if TYPE_CHECKING:
    import numpy as np


class Pipeline:
    """A recogniser, a repair and an NLU, any of which may be left out. Nothing is cached.

    Args:
        recogniser: What `--asr` takes, such as `whisper` or a URL; a `Recogniser`; or a `Speech`
            with more options. By default, Whisper is loaded when the first recording comes.
        repair: A repair or its file. By default, a model that was fitted with a catalogue mends
            the text by that.
        nlu: A fitted model or its folder, `module:Class`, the URL of Rasa's `/model/parse`, or any
            object with `parse(text)`. With none, the slots are those that the repair finds.
        language: Such as `de`. By default that of the model or the repair, or else English.
        device: Where a model that is given by name runs: `cpu` or `cuda`.
    """

    def __init__(
        self,
        recogniser: str | Recogniser | Speech | None = None,
        repair: Repair | str | Path | None = None,
        nlu: Any = None,
        *,
        language: str | None = None,
        device: str = "cpu",
    ) -> None:
        named = recogniser or Speech.asr
        speech = named if isinstance(named, Speech) else Speech(asr=named)
        repair = speech.repair if repair is None else repair
        self.repair = None if repair is None else load_repair(repair)
        self.nlu = None if nlu is None else load_nlu(nlu, device)
        self.language = _shared_language(language, self.repair, self.nlu)
        self.budget = Budget(speech.max_cost, speech.confirm)
        self._recognising, self._spending = threading.Lock(), threading.Lock()
        self._open_recogniser = loaded_once(partial(_open_recogniser, speech, self.language))
        if recogniser is not None:
            self._open_recogniser()  # so that a wrong name fails here

    @property
    def recogniser(self) -> Recogniser:
        """The engine that recordings go to."""
        return self._open_recogniser()

    def with_repair(self, repair: Repair | str | Path | None) -> "Pipeline":
        """Give a copy with another repair. It shares the recogniser and the NLU."""
        changed = copy.copy(self)
        changed.repair = None if repair is None else load_repair(repair)
        _shared_language(self.language, changed.repair, None)
        return changed

    def parse(
        self,
        text: str | None = None,
        alternatives: Sequence[str] = (),
        *,
        audio: Audio | None = None,
        slot: str | None = None,
        prefer: Preferences | None = None,
    ) -> dict[str, Any]:
        """Find the intent and the slots of one request.

        Args:
            text: What was typed, or what a recogniser of yours wrote.
            alternatives: That recogniser's lower-ranked hypotheses, best first.
            audio: A path, a file's bytes, or 16 kHz samples. Alone, it is recognised; with `text`,
                the repair checks its changes against it.
            slot: The slot that the assistant has just asked for.
            prefer: By slot, the values that are likelier for this caller.

        Returns:
            A dict of `text`, `intent`, `in_scope`, `confidence` and `slots`, and with a repair the
            mended text as `repaired`. `in_scope` is false for a request that belongs to no intent;
            `intent` is then the nearest. A slot has its name as `slot`, its `value` as written,
            its `start` and `end` in `text`, and `resolved`: the canonical value if one is safe to
            act on, or None. Its `candidates` are the values to ask about, likeliest first, each
            with `value` and `probability`.
        """
        heard = self.hear(text, alternatives, audio=audio, slot=slot, prefer=prefer)
        return self.understand([heard])[0]

    def parse_all(
        self, texts: Sequence[str], alternatives: Sequence[Sequence[str]] | None = None
    ) -> list[dict[str, Any]]:
        """Do `parse` for each text, with one call of the NLU."""
        if isinstance(texts, str):
            raise NoisyfsError("parse takes a list of texts")
        if alternatives is not None and len(alternatives) != len(texts):
            raise NoisyfsError("`alternatives` needs a list of hypotheses for each text")
        heard = []
        for number, text in enumerate(texts):
            with located(f"text {number + 1}"):
                heard.append(self.hear(text, alternatives[number] if alternatives else ()))
        return self.understand(heard)

    def hear(
        self,
        text: str | None = None,
        alternatives: Sequence[str] = (),
        *,
        audio: Audio | None = None,
        slot: str | None = None,
        prefer: Preferences | None = None,
    ) -> Heard:
        """The first half of `parse`: recognise and mend. Several threads may call it at once."""
        samples = None if audio is None else as_samples(audio)
        if text is None:
            if samples is None:
                raise NoisyfsError("give a text, or a recording as `audio=`")
            text, *alternatives = self._recognise(samples)
        text = checked_text(text)
        mender = self.repair
        if mender is None and getattr(self.nlu, "uses_catalogue", False):
            mender = self._models_repair()
        rewriting = mend(mender, text, alternatives, samples, slot, prefer)
        return Heard(text, rewriting, listened=samples is not None and mender is not None)

    def _recognise(self, samples: "np.ndarray") -> list[str]:
        engine = self.recogniser
        cost, unpriced = engine.cost_usd(len(samples) / SAMPLE_RATE), engine.unpriced(1)
        with self._spending:
            self.budget.approve(Estimate(0, 1, cost, unpriced=unpriced))
            self.budget.spend(cost, unpriced)
        with nullcontext() if engine.thread_safe else self._recognising, engine.running():
            if engine.n_best == 1:
                return [engine.recognise(Clip(samples)).strip()]
            return [each.text.strip() for each in engine.rank(Clip(samples))] or [""]

    def understand(self, heard: Sequence[Heard]) -> list[dict[str, Any]]:
        """The second half of `parse`, for a batch: ask the NLU, and resolve its slots."""
        if self.nlu is None:
            return [self._row(each, None, slots_of_repair(each)) for each in heard]
        answers = ask(self.nlu, [each.rewriting.text for each in heard], self.language)
        return [
            self._row(each, answer, self._slots(each, answer))
            for each, answer in zip(heard, answers, strict=True)
        ]

    def answers(self, heard: Sequence[Heard]) -> list[Answer]:
        """What an assistant would act on, to be scored. Places are in the mended texts.

        A tagger's words are resolved as in `parse`. Any other NLU is taken at its own values.
        """
        answers = ask(self.nlu, [each.rewriting.text for each in heard], self.language)
        if not is_tagger(self.nlu):
            return answers
        return [
            Answer(answer.intent, tuple(self._resolved(each, answer)))
            for each, answer in zip(heard, answers, strict=True)
        ]

    def _resolved(self, heard: Heard, answer: Answer) -> Iterable[SlotValue]:
        for value in answer.values:
            for slot in self._slots(heard, Answer(answer.intent, (value,))):
                yield value._replace(
                    value=value.value if slot["resolved"] is None else slot["resolved"],
                    candidates=tuple(each["value"] for each in slot["candidates"]),
                )

    def _models_repair(self) -> Repair | None:
        own = getattr(self.nlu, "repair", None)
        return own if isinstance(own, Repair) else None

    def _slots(self, heard: Heard, answer: Answer) -> list[dict[str, Any]]:
        # Only one repair goes by sound. Beside a given one, the model's values are looked up.
        own = self._models_repair() if answer.values else None
        repair, more = (self.repair, own) if self.repair else (own, None)
        return slots_of_answer(heard, answer, repair, more.catalogue if more else None)

    def _row(
        self, heard: Heard, answer: Answer | None, slots: list[dict[str, Any]]
    ) -> dict[str, Any]:
        return {
            "text": heard.text,
            **({"repaired": heard.rewriting.text} if self.repair else {}),
            "intent": answer.intent if answer and answer.has_intent else None,
            "in_scope": answer is None or (answer.in_scope and answer.has_intent),
            "confidence": answer.confidence if answer else None,
            "slots": slots,
        }


def _open_recogniser(speech: Speech, language: Language) -> Recogniser:
    from noisyfs.speech.engines import recogniser  # slow to import, and text needs none

    return recogniser(speech, language)


def _shared_language(named: str | None, repair: Repair | None, nlu: Any) -> Language:
    """The language of the parts that have one, which must agree."""
    given = {
        "the model": getattr(nlu, "language", None),
        "the repair": repair.language if repair else None,
        "the pipeline": named,
    }
    known = [
        (part, code if isinstance(code, Language) else language_named(code))
        for part, code in given.items()
        if isinstance(code, str)
    ]
    for other in known[1:]:
        check_same_language(*other, *known[0])
    return known[0][1] if known else ENGLISH


def checked_text(text: str) -> str:
    """Tidy a request as a corpus's text is, and refuse one that is too long or not text."""
    if not isinstance(text, str):
        raise NoisyfsError("a request's text must be a string; give a recording as `audio=`")
    text = unicodedata.normalize("NFC", text).strip()
    if len(text) > MAX_CHARACTERS:
        raise NoisyfsError(
            f"the utterance has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
        )
    try:
        text.encode()
    except UnicodeEncodeError:
        raise NoisyfsError("the request must be valid text") from None
    return text


def parse(
    model: Any,
    texts: Sequence[str],
    repair: Repair | str | Path | None = None,
    alternatives: Sequence[Sequence[str]] | None = None,
) -> list[dict[str, Any]]:
    """Find the intent and the slots of each text.

    Args:
        model: A fitted model.
        texts: Requests as plain text.
        repair: A repair or its file, to mend each text before the model reads it. By default, a
            model that was fitted with a catalogue mends the text by that.
        alternatives: For each text, the recogniser's lower-ranked hypotheses, best first.

    Returns:
        A dict for each text, as `Pipeline.parse` gives it.
    """
    return Pipeline(repair=repair, nlu=model).parse_all(texts, alternatives)
