"""Compares pipelines with and without a repair on held-out speech, and turns off what harms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from noisyfs.assistant.acceptance import has_wrong_value, is_accepted, wrong_value_shares
from noisyfs.assistant.audit.cases import Case
from noisyfs.assistant.audit.commands import Take
from noisyfs.assistant.audit.examiner import Examiner
from noisyfs.assistant.audit.scores import heard_scores, written_scores
from noisyfs.assistant.crossvalidation import assign_folds
from noisyfs.assistant.harden.harm import Harm, is_clear_harm
from noisyfs.assistant.harden.speaking import SpeechToCheck
from noisyfs.assistant.nlu import NluUnderTest
from noisyfs.assistant.statistics import PairedChange, change, share
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.corpus import Corpus
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.mending import mend_all
from noisyfs.repair.file import Repair
from noisyfs.repair.strengths import Strengths
from noisyfs.speech.interfaces import unload_models

_CLEAR_DROP = 0.1  # as a one-sided p
_MOST_FITTED_ROWS = 1_875  # so that each fold's fit has about 1,500, and is quick
_LISTENING_STEPS = (("fusion",), ("prompt",), ("fusion", "prompt"))  # in the order that they go
# One clip can reach the NLU as written and as heard, each before and after the repair; and then
# as the repair leaves it with audio, for two strengths of `resolve` and three more of the rest.
MOST_TEXTS_PER_CLIP = 9


class Deployment(NamedTuple):
    """One way to put the repair in a pipeline."""

    strengths: Strengths
    listens: bool = False  # whether it is given the audio


class Check:
    """Scores pipelines in folds: a repair, and any NLU that is fitted, never see a scored text.

    Args:
        corpus: The assistant. A bare list has no rows.
        listed: A repair that knows only its lists.
        nlu: Ends each pipeline.
        selection: The takes, with a test for harm.
        heard: What the recogniser wrote for each.
    """

    def __init__(
        self,
        corpus: Corpus,
        listed: Repair,
        nlu: NluUnderTest,
        selection: SpeechToCheck,
        heard: Mapping[Take, Hypothesis],
    ) -> None:
        self._nlu, self._selection, self._heard = nlu, selection, heard
        self._fitted, self._clips = _bounded(corpus, selection.scored), selection.hearing.clips
        fold_of = assign_folds(corpus) if corpus else {}
        self._fitted_folds = fold_of if nlu.needs_fitting else {}
        self._folds = grouped(selection.scored, lambda take: fold_of.get(take.command.group))
        self._repairs = {
            fold: listed.with_examples([r for r in corpus if fold_of.get(r.group) != fold])
            for fold in self._folds
        }
        self._cases: dict[Deployment | None, list[Case]] = {}  # None has no repair
        self._harm = cache(self._count_harm)

    def choose(self) -> Strengths:
        """The default strengths, less any step that does clear harm."""
        chosen = Strengths()
        self._examine(chosen)
        if self._harms_writing(Deployment(chosen)) or self._is_worse(Deployment(chosen), None):
            self._examine(chosen := replace(chosen, resolve=0))
        text, audio = Deployment(chosen), Deployment(chosen, listens=True)
        if not self._clips or not self._is_worse(audio, text):
            return chosen
        fewer = [replace(chosen, **dict.fromkeys(steps, 0)) for steps in _LISTENING_STEPS]
        self._examine(*fewer)
        for strengths in fewer:
            if not self._is_worse(Deployment(strengths, listens=True), text):
                return strengths
        # Listening gains less than the text whichever step is off, so they go only if it harms.
        return fewer[-1] if self._is_worse(audio, None) else chosen

    def figures(self, strengths: Strengths) -> dict[str, Any]:
        """The scores `before`, with `fix` on the text, and with `audio`; `after` is the better."""
        text, audio = Deployment(strengths), Deployment(strengths, listens=True)
        stages, best = {"before": self._stage(None), "fix": self._stage(text)}, "fix"
        if self._clips:
            stages["audio"] = self._stage(audio)
            best = "fix" if self._is_worse(audio, text) else "audio"
        return stages | {"recommended": best, "after": stages[best], "gain": stages[best]["gain"]}

    def _examine(self, *strengths: Strengths) -> None:
        """Score each way to deploy these strengths, which must agree in `resolve`."""
        ways = [Deployment(s, listens) for s in strengths for listens in {False, bool(self._clips)}]
        folds = []
        for fold, takes in self._folds.items():
            repair = self._repairs[fold].with_strengths(resolve=strengths[0].resolve)
            plain = [self._heard[take] for take in takes]
            folds.append((takes, repair, [plain, *(self._mend(plain, repair, w) for w in ways)]))
        for deployment in ways:
            self._harm(deployment)  # kept for later
        unload_models()  # all the listening is done, so Whisper can make room for the NLU
        found = defaultdict[Deployment | None, list[Case]](list)
        for takes, repair, hypotheses in folds:
            examiner = Examiner(self._fitted, self._nlu, repair, self._fitted_folds, {})
            sides = examiner.examine(takes, *hypotheses)
            for way, cases in zip([None, *ways], sides, strict=True):
                found[way] += cases
        self._cases |= found

    def _mend(self, plain: list[Hypothesis], repair: Repair, way: Deployment) -> list[Hypothesis]:
        clips = self._clips if way.listens else None
        return mend_all(plain, repair.with_strengths(**asdict(way.strengths)), clips)

    def _count_harm(self, way: Deployment) -> Harm:
        takes, test = self._selection.tempting, self._selection.harm_test
        assert test
        mended = self._mend([self._heard[take] for take in takes], test.repair, way)
        return test.count(mended, [[v.value for v in t.command.label.values] for t in takes])

    def _is_worse(self, way: Deployment, other: Deployment | None) -> bool:
        """Whether it clearly accepts fewer commands, gives more wrong values, or does harm."""
        sound = ([not has_wrong_value(c.judged) for c in self._cases[w]] for w in (other, way))
        changes = self._gain(way, other), self._change(*sound)
        return any(c["p_drop"] <= _CLEAR_DROP for c in changes) or is_clear_harm(self._harm(way))

    def _harms_writing(self, way: Deployment) -> bool:
        accepted = (list(map(_is_accepted_in_writing, self._cases[w])) for w in (None, way))
        return self._change(*accepted)["p_drop"] <= _CLEAR_DROP

    def _gain(self, way: Deployment, other: Deployment | None) -> PairedChange:
        return self._change(*([case.accepted for case in self._cases[w]] for w in (other, way)))

    def _change(self, *before_and_after: Sequence[bool]) -> PairedChange:
        before, after = before_and_after
        return change(before, after, [case.command.group for case in self._cases[None]])

    def _stage(self, way: Deployment | None) -> dict[str, Any]:
        cases = self._cases[way]
        acceptance = share([c.accepted for c in cases], [c.command.group for c in cases])
        heard = {
            "queries": len(cases),
            **heard_scores(cases),
            "interval": acceptance["interval"],
            "wrong_value_by_slot": wrong_value_shares([case.judged for case in cases])["by_slot"],
        }
        stage = {"written": written_scores(cases), "heard": heard}
        return stage | {"gain": self._gain(way, None), "harm": self._harm(way)} if way else stage


def _is_accepted_in_writing(case: Case) -> bool:
    return bool(case.written and is_accepted(case.expected, case.written, case.command.language))


def _bounded(corpus: Corpus, scored: Sequence[Take]) -> Corpus:
    """The corpus with the scored rows, and as many others as a quick fit allows."""
    if len(corpus) <= _MOST_FITTED_ROWS:
        return corpus
    by_intent = grouped(sorted(corpus, key=lambda row: content_hash(row.text)), lambda r: r.intent)
    own = [take.command.row for take in scored if take.command.row]
    rows = dict.fromkeys([*own, *in_turn(by_intent.values())])
    return replace(corpus, utterances=list(islice(rows, _MOST_FITTED_ROWS)))
