"""Opens the NLU that `audit` or `harden` is to score."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from noisyfs.assistant.acceptance import is_same_value
from noisyfs.assistant.asking import ask, is_tagger, load_nlu
from noisyfs.assistant.options import ENDPOINT_TIMEOUT_S, AssistantOptions
from noisyfs.assistant.pipeline import Pipeline
from noisyfs.assistant.slots import Heard
from noisyfs.core.errors import NoisyfsError, first_line
from noisyfs.corpus.catalogue import Catalogue, Value, entity_of
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.read import read_corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.models.answers import NOTHING, Answer
from noisyfs.repair.file import Repair
from noisyfs.speech.budget import Budget, Estimate

_MOST_COMPARED = 500  # values of one slot that are tried for another spelling


class NluUnderTest:
    """An NLU that is used as it is. It asks about each text once.

    Attributes:
        name: What reports call it.
        kind: `endpoint`, `llm`, `class` or `model`. Only a `model` is known to repeat itself.
        needs_fitting: Whether it is cross-validated, and so needs `fit` before `answers`.
        slots: Those that are scored; None for all that it gives.
        ignored_slots: The others that it gave, such as Duckling's.
        catalogue: The values that it brings with it, such as the enums of its tools.
        seen: The `text_key` of each text that it was trained on; None where that is not known.
        doubted_rows: The training rows that its fits took for mislabelled.
    """

    needs_fitting = False

    def __init__(self, name: str, kind: str, nlu: Any, corpus: Corpus) -> None:
        self.name, self.kind, self._nlu, self._language = name, kind, nlu, corpus.language
        tags = {tag for row in corpus for tag in row.tags} - {"O"}
        self.slots: set[str] | None = {entity_of(tag[2:]) for tag in tags}
        self.ignored_slots: set[str] = set()
        self.catalogue: Catalogue = nlu.catalogue if kind == "llm" else Catalogue()
        self.seen: set[str] | None = None
        self._answers: dict[str, Answer] = {}

    @property
    def doubted_rows(self) -> Sequence[Any]:
        return getattr(self._nlu, "doubted_rows", ())

    def fit(self, rows: Sequence[Utterance], listed: Catalogue | None = None) -> None:
        """Learn from these rows alone, and look values up among theirs and those `listed`."""
        raise NoisyfsError(f"{self.name} is used as it is, and cannot be fitted")

    def estimate(self, texts: int) -> Estimate:
        """What to approve before it is asked about so many texts."""
        return self._nlu.estimate(texts) if self.kind == "llm" else Estimate()

    def check(self, text: str) -> None:
        """Find out before any slow work whether it answers."""
        if self.kind != "model":
            self.answers([text])

    def answers(self, texts: Iterable[str]) -> list[Answer]:
        """The answer to each text. Where nothing was heard, nothing is asked or understood."""
        stripped = [text.strip() for text in texts]
        if new := [text for text in dict.fromkeys(stripped) if text and text not in self._answers]:
            self._answers.update(zip(new, self.ask_again(new), strict=True))
        return [self._answers.get(text, NOTHING) for text in stripped]

    def answers_to(self, heard: Sequence[Hypothesis], repair: Repair | None) -> list[Answer]:
        """Its answers in a pipeline with this repair, which has already mended the hypotheses."""
        return self.answers(each.raw for each in heard)

    def ask_again(self, texts: Sequence[str]) -> list[Answer]:
        """A fresh answer to each text, even to one that is repeated."""
        return list(map(self._scored, ask(self._nlu, texts, self._language)))

    def _scored(self, answer: Answer) -> Answer:
        if self.slots is None:
            return answer
        unknown = {each.slot for each in answer.values if entity_of(each.slot) not in self.slots}
        self.ignored_slots |= unknown
        return replace(answer, values=tuple(v for v in answer.values if v.slot not in unknown))


class _FittedModel(NluUnderTest):
    """A built-in model that has been fitted. It is run as `predict` and `serve` run it."""

    def __init__(self, name: str, model: Any, corpus: Corpus) -> None:
        super().__init__(name, "model", model, corpus)
        self.seen = {k for r in model.support for k in (r.language.text_key(r.text), r.group)}

    def ask_again(self, texts: Sequence[str]) -> list[Answer]:
        pipeline = Pipeline(nlu=self._nlu)
        return list(map(self._scored, pipeline.answers(list(map(pipeline.hear, texts)))))

    def answers_to(self, heard: Sequence[Hypothesis], repair: Repair | None) -> list[Answer]:
        if repair is None:
            return super().answers_to(heard, repair)
        keys = [(each.recognised, each.raw, each.listened) for each in heard]
        distinct = {
            key: Heard(each.recognised, each.rewriting, each.listened)
            for key, each in zip(keys, heard, strict=True)
            if each.rewriting and each.raw.strip()
        }
        answers = Pipeline(repair=repair, nlu=self._nlu).answers(list(distinct.values()))
        by_key = dict(zip(distinct, map(self._scored, answers), strict=True))
        return [by_key.get(key, NOTHING) for key in keys]


class _StandInModel(NluUnderTest):
    """A tagger in place of the user's NLU. It looks a slot's words up as written, as Rasa does.

    They are not resolved by sound, which would hide the damage that the user's NLU suffers.
    """

    def __init__(self, name: str, model: Any, corpus: Corpus, needs_fitting: bool) -> None:
        super().__init__(name, "model", model, corpus)
        self._known, self.needs_fitting = corpus.catalogue, needs_fitting
        self._values: dict[tuple[str, str], Value] = {}
        self._doubted: dict[Utterance, Any] = {}

    @property
    def doubted_rows(self) -> Sequence[Any]:
        return list(self._doubted.values())

    def fit(self, rows: Sequence[Utterance], listed: Catalogue | None = None) -> None:
        if not self.needs_fitting:
            super().fit(rows)
        self._nlu.fit(list(rows))
        self._known = (listed or Catalogue()).with_rows(rows)
        self._answers, self._values = {}, {}
        self._doubted |= {each.row: each for each in super().doubted_rows}

    def ask_again(self, texts: Sequence[str]) -> list[Answer]:
        return [
            Answer(
                answer.intent,
                tuple(v._replace(value=self._look_up(v.slot, str(v.value))) for v in answer.values),
            )
            for answer in super().ask_again(texts)
        ]

    def _look_up(self, slot: str, words: str) -> Value:
        if (slot, words) not in self._values:
            value, known = self._known.resolve(slot, words), self._known.values(slot)
            if value is None and len(known) <= _MOST_COMPARED:
                pairs = ((each, wording) for each in known for wording in known[each])
                value = next(
                    (v for v, w in pairs if is_same_value(w, words, self._language, slot)), None
                )
            self._values[slot, words] = words if value is None else value
        return self._values[slot, words]


def open_nlu(
    options: AssistantOptions,
    corpus: Corpus,
    device: str = "cpu",
    refit: bool = False,
    budget: Budget | None = None,
) -> NluUnderTest:
    """The NLU that the options name. The caller's own object is never changed.

    Args:
        options: `--model`, `--endpoint` or `--llm`.
        corpus: Says which slots are scored, and holds their known values.
        device: Where a built-in model runs.
        refit: Whether a model that has been fitted is cross-validated all the same.
        budget: Asks for consent to the requests of a hosted language model.
    """
    named = "recommended" if options.model is None else options.model
    is_llm = any((options.llm, options.llm_model, options.tools, options.system_prompt))
    if (options.model is not None) + (options.endpoint is not None) + is_llm > 1:
        raise NoisyfsError(
            "give --endpoint or --model, not both"
            if not is_llm
            else "give --llm in place of --endpoint and --model, not beside them"
        )
    if is_llm:
        from noisyfs.assistant.llm import ToolCaller

        llm = ToolCaller(options, budget or Budget(), options.timeout, options.concurrency, corpus)
        return NluUnderTest(llm.name, "llm", llm, corpus)
    if options.endpoint is not None:
        from noisyfs.assistant.endpoint import Endpoint

        timeout_s = options.timeout or ENDPOINT_TIMEOUT_S
        endpoint = Endpoint(options.endpoint, timeout_s, options.concurrency)
        return NluUnderTest(endpoint.name, "endpoint", endpoint, corpus)
    if isinstance(named, str) and "://" in named:
        raise NoisyfsError("--model names a model; give an address with --endpoint")
    if named == "hassil" or (corpus.matcher and options.model is None):
        return NluUnderTest("hassil", "class", corpus.matcher or _built_in_matcher(corpus), corpus)
    model = load_nlu(named, device)
    name = Path(named).name if isinstance(named, str | Path) else type(named).__name__
    if not is_tagger(model):
        return NluUnderTest(name, "class", model, corpus)
    return _open_tagger(model, name, corpus, refit, is_callers=model is named)


def _built_in_matcher(corpus: Corpus) -> Any:
    """hassil on Home Assistant's own sentences, with the names that the corpus lists."""
    if not corpus.listed:
        raise NoisyfsError(
            "--model hassil needs Home Assistant's sentences as the corpus, or your names and "
            "areas as --catalogue"
        )
    built_in = read_corpus("home-assistant", catalogue=corpus.catalogue, language=corpus.language)
    return built_in.matcher


def _open_tagger(
    model: Any, name: str, corpus: Corpus, refit: bool, is_callers: bool
) -> NluUnderTest:
    from noisyfs.models.base import BuiltInModel

    if isinstance(model, BuiltInModel) and model.support and not refit:
        return _FittedModel(name, model, corpus)
    if not hasattr(model, "fit"):
        return _StandInModel(name, model, corpus, needs_fitting=False)
    try:
        own = copy.deepcopy(model) if is_callers else model
    except (TypeError, RuntimeError, copy.Error) as error:
        raise NoisyfsError(
            f"cross-validation fits a copy of your {name}, which cannot be copied "
            f"({first_line(error)}). Name it as 'module:{name}', or give it `__deepcopy__`."
        ) from None
    return _StandInModel(name, own, corpus, needs_fitting=True)
