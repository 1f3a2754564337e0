"""Chooses how hard each step of a repair pulls, by trying it on speech that it was not made from.

A strength is judged by the text that comes out, so that the choice holds for any NLU: are the
values that were said there, and no others? An NLU that is used as it is, such as an endpoint, is
asked as well.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import NamedTuple

from typing_extensions import TypedDict

from noisyfs.assistant.acceptance import is_accepted, label_of
from noisyfs.assistant.harden.listener import LOUD, Case, Listener
from noisyfs.assistant.harden.plan import OFF_TOPIC, Plan
from noisyfs.assistant.nlu import NluUnderTest
from noisyfs.core.hashing import content_hash
from noisyfs.core.progress import progress
from noisyfs.corpus.catalogue import Catalogue, Value, entity_of
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import join_tokens, tokenise
from noisyfs.language.wer import error_counts
from noisyfs.repair.file import Repair, Strengths

OFF = Strengths(resolve=0, prompt=0, fusion=0)
_RESOLVE_FACTORS = (1, 0.7, 1.4)  # of the default
_STRONGER_FUSION, _WEAKER_FUSION = 1.4, 0.6  # times the default
_BIASED_TRIALS = 4
_LONGEST_WORDING = 8  # tokens
_UNKNOWN_SHARE = 0.25  # of the texts with slots
_UNKNOWN_WEIGHTS = (1 / 3, 4)
_COST_OF_WRONG_VALUE = 2  # acting on a value that nobody said is worse than asking again
_MOST_OFF_TOPIC_HARM = 0.1
# The defaults were set on people's speech, so another strength must beat them by two commands.
_MARGIN = 2.0

Meaning = tuple[str, Value]  # a slot's entity, and one of its values


class Trial(TypedDict):
    """How some strengths did. Each count is of clips."""

    strengths: dict[str, float]
    score: float
    requests: int
    requests_right: int
    unknown: int  # requests with a value that the repair was not given
    unknown_replaced: int  # and that came out with a value that was not said
    off_topic: int
    off_topic_harmed: int  # came out with a value that was not said, or with most words wrong


class _Outcome(NamedTuple):
    is_right: bool
    has_wrong_value: bool
    words_right: float  # from 0 to 1


class StrengthSearch:
    """Tries strengths on a plan's tuning clips.

    Attributes:
        trials: All that were tried, in order.
    """

    def __init__(self, corpus: Corpus, plan: Plan, listener: Listener, nlu: NluUnderTest) -> None:
        self._catalogue, self._plan, self._listener = corpus.catalogue, plan, listener
        self._nlu = None if nlu.needs_fitting else nlu
        self._meanings_in = cache(self._find_meanings)
        self._repairs: dict[int, Repair] = {}
        self._unknown: dict[Utterance, float] = {}  # with the weight of each
        for fold, cases in plan.tuning.items():
            repair = Repair.from_corpus(plan.training_rows(corpus, fold), corpus.listed)
            self._repairs[fold] = self._with_values_hidden(repair, {case.said for case in cases})
        self.trials: list[Trial] = []

    def choose(self) -> Strengths:
        """The strengths to use. Those that this recogniser cannot show keep their defaults."""
        passes = 1 + _BIASED_TRIALS * self._listener.can_bias  # of the recogniser
        with progress("Choosing strengths", passes * len(self._plan.tuning)) as self._advance:
            for cases in self._plan.tuning.values():
                self._listener.hear(cases)
                self._advance(1)
            return self._choose()

    def _choose(self) -> Strengths:
        default = Strengths()
        # On unbiased text first, since that is what `fix` gets from any other recogniser.
        steps = [replace(OFF, resolve=default.resolve * factor) for factor in _RESOLVE_FACTORS]
        scores = {step: self._try(step, is_loud_only=False) for step in (OFF, *steps)}
        text_only = _best(scores, OFF, steps[0])
        if not self._listener.can_bias:
            return replace(default, resolve=text_only.resolve)
        return self._choose_bias(text_only, replace(default, resolve=text_only.resolve))

    def _choose_bias(self, unbiased: Strengths, both: Strengths) -> Strengths:
        scores = {unbiased: self._try(unbiased)}
        alone = {"prompt": replace(both, fusion=0), "fusion": replace(both, prompt=0)}
        scores |= {strengths: self._try(strengths) for strengths in (both, *alone.values())}
        fusion_helps = scores[both] > max(scores[alone["prompt"]], scores[unbiased])
        factor = _STRONGER_FUSION if fusion_helps else _WEAKER_FUSION
        other = replace(both, fusion=round(both.fusion * factor, 2))
        scores[other] = self._try(other)
        best = _best(scores, unbiased, both)
        for step, own in alone.items():
            without = replace(best, **{step: 0})
            helps_alone = scores[own] > scores[unbiased]
            if not helps_alone and scores.get(without, -float("inf")) >= scores[best]:
                best = without
        return best

    def _try(self, strengths: Strengths, is_loud_only: bool = True) -> float:
        """The score of some strengths, in commands; minus infinity if they harm other speech."""
        said, plain, mended = list[Utterance](), list[str](), list[str]()
        for fold, planned in self._plan.tuning.items():
            cases: Sequence[Case] = [c for c in planned if c.preset == LOUD or not is_loud_only]
            repair = self._repairs[fold].with_strengths(**vars(strengths))
            said += [case.said for case in cases]
            plain += self._listener.hear(cases)
            mended += map(repair.fix, self._listener.hear(cases, repair))
            self._advance(bool(strengths.prompt or strengths.fusion))
        outcomes = self._outcomes(said, mended)
        trial = self._trial(strengths, said, outcomes)
        self.trials.append(trial)
        harmed_anyway = self._trial(OFF, said, self._outcomes(said, plain))["off_topic_harmed"]
        harm = trial["off_topic_harmed"] - harmed_anyway
        return -float("inf") if harm > _MOST_OFF_TOPIC_HARM * trial["off_topic"] else trial["score"]

    def _trial(
        self, strengths: Strengths, said: list[Utterance], outcomes: list[_Outcome]
    ) -> Trial:
        pairs = list(zip(said, outcomes, strict=True))
        requests = [outcome for row, outcome in pairs if row.intent != OFF_TOPIC]
        others = [outcome for row, outcome in pairs if row.intent == OFF_TOPIC]
        unknown = [outcome for row, outcome in pairs if row in self._unknown]
        score = sum(
            self._unknown.get(row, 1) * (is_right + words - _COST_OF_WRONG_VALUE * is_wrong)
            for row, (is_right, is_wrong, words) in pairs
        )
        return Trial(
            strengths=dict(vars(strengths)),
            score=round(score, 2),
            requests=len(requests),
            requests_right=sum(outcome.is_right for outcome in requests),
            unknown=len(unknown),
            unknown_replaced=sum(outcome.has_wrong_value for outcome in unknown),
            off_topic=len(others),
            off_topic_harmed=sum(o.has_wrong_value or o.words_right < 0.5 for o in others),
        )

    def _outcomes(self, said: Sequence[Utterance], texts: Sequence[str]) -> list[_Outcome]:
        if self._nlu:  # all at once, so that they are sent side by side
            self._nlu.answers(
                t for row, t in zip(said, texts, strict=True) if row.intent != OFF_TOPIC
            )
        return list(map(self._outcome, said, texts))

    def _outcome(self, said: Utterance, text: str) -> _Outcome:
        meant, found = self._meanings_in(said.text), self._meanings_in(text)
        errors = error_counts(said.text, said.tokens, text)
        words_right = max(0, 1 - errors["normalised_errors"] / max(errors["normalised_words"], 1))
        if said.intent == OFF_TOPIC:
            is_right = False
        elif self._nlu:
            is_right = is_accepted(label_of(said, self._catalogue), self._nlu.answers([text])[0])
        elif said.spans:
            is_right = self._labelled(said) & meant <= found <= meant
        else:
            is_right = words_right == 1
        return _Outcome(is_right, not found <= meant, words_right)

    def _find_meanings(self, text: str) -> frozenset[Meaning]:
        """Every value that some stretch of the text names exactly."""
        tokens = tokenise(text)
        return frozenset(
            meaning
            for start in range(len(tokens))
            for end in range(start + 1, min(start + _LONGEST_WORDING, len(tokens)) + 1)
            for meaning in self._catalogue.meanings(join_tokens(tokens[start:end]))
        )

    def _labelled(self, row: Utterance) -> set[Meaning]:
        return {(entity_of(v.slot), v.value) for v in label_of(row, self._catalogue).values}

    def _with_values_hidden(self, repair: Repair, rows: Iterable[Utterance]) -> Repair:
        """The repair with every value of the assistant, but for some that these rows hold.

        A row with a hidden value is weighted by how often its slot will meet an unknown one.
        """
        values = {row: self._labelled(row) for row in rows if row.spans}
        quota, hidden = round(_UNKNOWN_SHARE * len(values)), set[Meaning]()
        for value in sorted(set().union(*values.values()), key=content_hash):
            if sum(bool(own & {value, *hidden}) for own in values.values()) <= quota:
                hidden.add(value)
        lightest, heaviest = _UNKNOWN_WEIGHTS
        for row, own in values.items():
            if own & hidden:
                novelty = fmean(repair.novelty.get(slot, 0.5) for slot, _ in own & hidden)
                weight = novelty / (1 - novelty) * (1 - _UNKNOWN_SHARE) / _UNKNOWN_SHARE
                self._unknown[row] = min(max(weight, lightest), heaviest)
        return replace(repair, catalogue=_without(self._catalogue, hidden))


def _without(catalogue: Catalogue, hidden: set[Meaning]) -> Catalogue:
    rest = Catalogue()
    for slot in catalogue.slots:
        rest.describe(slot, catalogue.is_closed(slot), catalogue.built_in_type(slot))
        for value, wordings in catalogue.values(slot).items():
            if (slot, value) not in hidden:
                rest.add(slot, value, wordings)
    return rest


def _best(scores: dict[Strengths, float], off: Strengths, default: Strengths) -> Strengths:
    """The default, unless another is clearly better; or `off`, unless any is better than that."""
    helpful = [strengths for strengths, score in scores.items() if score > scores[off]]
    return max(helpful, key=lambda s: scores[s] + _MARGIN * (s == default), default=off)
