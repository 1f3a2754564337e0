"""Compares pipelines with and without a repair on held-out speech, and turns off what harms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import Any, NamedTuple

from noisyfs.assistant.acceptance import (
    Judged,
    has_wrong_value,
    is_accepted,
    is_intent_right,
    judge,
    recalled,
    wrong_value_shares,
)
from noisyfs.assistant.crossvalidation import assign_folds, training_sets
from noisyfs.assistant.harden.harm import Harm, HarmTest, is_clear_harm
from noisyfs.assistant.harden.speaking import Hypotheses, Labelled
from noisyfs.assistant.nlu import NluUnderTest
from noisyfs.assistant.statistics import Change, change, share
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.mending import Clips, mend_all
from noisyfs.models.answers import Answer
from noisyfs.repair.file import Repair, Strengths

_CLEAR_DROP = 0.1  # as a one-sided p
_MOST_TRAINING_ROWS = 1_500  # for each fold's fit
_LISTENING_STEPS = (("fusion",), ("prompt",), ("fusion", "prompt"))  # in the order that they go
MOST_PIPELINES = 9  # that a check scores, so the most texts that the NLU gets for one clip


class Setup(NamedTuple):
    """One pipeline: its repair's strengths, if it has a repair, and what it is given."""

    strengths: Strengths | None
    given: str  # `writing`, `text` from the recogniser, or that and its `audio`


_WRITTEN, _HEARD = Setup(None, "writing"), Setup(None, "text")


class _Result(NamedTuple):
    """What one pipeline made of one command."""

    group: str
    accepted: bool
    intent_right: bool
    recalled: list[bool]
    judged: list[Judged]


class Check:
    """Scores pipelines in folds: a repair, and any NLU that is fitted, never see a scored text.

    Args:
        corpus: The examples.
        listed: A repair that knows only the corpus's lists, and no example.
        nlu: Ends each pipeline.
        heard: The speech.
        clips: Gives its audio, if it has any.
        harm_test: Judges the tempting speech.
        has_examples: False for a bare list, whose rows teach the repair nothing.
    """

    def __init__(
        self,
        corpus: Corpus,
        listed: Repair,
        nlu: NluUnderTest,
        heard: Hypotheses,
        clips: Clips | None,
        harm_test: HarmTest,
        has_examples: bool,
    ) -> None:
        self._corpus, self._listed, self._nlu, self._has_examples = (
            corpus,
            listed,
            nlu,
            has_examples,
        )
        self._tempting, self._clips, self._harm_test = heard.tempting, clips, harm_test
        self._fold_of = assign_folds(corpus) if has_examples else {}
        self._folds = grouped(heard.scored, lambda each: self._fold_of.get(each.command.group))
        self._results: dict[Setup, list[_Result]] = {}
        self._harms: dict[Setup, Harm] = {}

    def choose(self) -> Strengths:
        """The default strengths, less any step that does clear harm."""
        chosen = Strengths()
        self._run([_WRITTEN, _HEARD, *self._setups(chosen)])
        written, text, *_ = self._setups(chosen)
        if self._is_worse(written, _WRITTEN) or self._is_worse(text, _HEARD):
            chosen = replace(chosen, resolve=0)
            self._run(self._setups(chosen))
        text, audio = Setup(chosen, "text"), Setup(chosen, "audio")
        if not self._clips or not self._is_worse(audio, text):
            return chosen
        fewer = [replace(chosen, **dict.fromkeys(steps, 0)) for steps in _LISTENING_STEPS]
        self._run([Setup(strengths, "audio") for strengths in fewer])
        for strengths in fewer:
            if not self._is_worse(Setup(strengths, "audio"), text):
                return strengths
        # Listening gains less than the text whichever step is off, so they go only if it harms.
        return fewer[-1] if self._is_worse(audio, _HEARD) else chosen

    def figures(self, strengths: Strengths) -> dict[str, Any]:
        """The scores `before`, with `fix` on the text, and with `audio`; `after` is the better."""
        # Without audio, only `resolve` counts.
        written, text, *_ = self._setups(replace(Strengths(), resolve=strengths.resolve))
        stages = {
            "before": {"written": self._scores(_WRITTEN), "heard": self._scores(_HEARD)},
            "fix": {"written": self._scores(written), **self._stage(text)},
        }
        best, audio = "fix", Setup(strengths, "audio")
        if self._clips:
            stages["audio"] = self._stage(audio)
            best = "fix" if self._is_worse(audio, text) else "audio"
        after = stages["fix"] | stages[best]
        return stages | {"recommended": best, "after": after, "gain": after["gain"]}

    def _setups(self, strengths: Strengths) -> list[Setup]:
        return [
            Setup(strengths, given)
            for given in ("writing", "text", "audio")[: 2 + bool(self._clips)]
        ]

    def _run(self, setups: Sequence[Setup]) -> None:
        """Score these pipelines, with one fit of the NLU for each fold."""
        corpus, nlu, results = self._corpus, self._nlu, defaultdict(list)
        folds: Iterable[tuple[int | None, list[Utterance]]] = [(None, [])]
        if self._has_examples:
            folds = training_sets(corpus, self._fold_of, list(self._folds))
        for fold, rows in folds:
            repair = self._listed.with_examples(rows)
            if nlu.needs_fitting:
                nlu.fit(_bounded(rows), corpus.listed)
            for setup in setups:
                clips = self._folds[fold]
                clips = _in_writing(clips) if setup.given == "writing" else clips
                mended = self._mend(clips, repair, setup)
                answers = nlu.answers(each.raw for each in mended)
                results[setup] += map(self._result, clips, mended, answers)
        self._results |= {setup: results[setup] for setup in setups}

    def _mend(self, clips: Sequence[Labelled], repair: Repair, setup: Setup) -> list[Hypothesis]:
        used = setup.strengths and repair.with_strengths(**asdict(setup.strengths))
        audio = self._clips if setup.given == "audio" else None
        return mend_all([each.hypothesis for each in clips], used, audio)

    def _result(self, clip: Labelled, mended: Hypothesis, answer: Answer) -> _Result:
        label, language = clip.command.label, self._corpus.language
        return _Result(
            clip.command.group,
            is_accepted(label, answer, language),
            is_intent_right(label, answer),
            recalled(label, answer, language),
            judge(label, answer, language, self._corpus.catalogue, mended.suggested),
        )

    def _harm(self, setup: Setup) -> Harm:
        if setup not in self._harms:
            mended = self._mend(self._tempting, self._harm_test.repair, setup)
            labels = [[v.value for v in each.command.label.values] for each in self._tempting]
            self._harms[setup] = self._harm_test.count(mended, labels)
        return self._harms[setup]

    def _is_worse(self, setup: Setup, other: Setup) -> bool:
        """Whether it clearly accepts fewer commands, gives more wrong values, or does harm."""
        if not (results := self._results[setup]):
            return False
        sound = ([not has_wrong_value(r.judged) for r in self._results[s]] for s in (other, setup))
        changes = self._gain(setup, other), change(*sound, [result.group for result in results])
        return any(each["p_drop"] <= _CLEAR_DROP for each in changes) or (
            setup.given != "writing" and is_clear_harm(self._harm(setup))
        )

    def _gain(self, setup: Setup, other: Setup) -> Change:
        before, after = ([r.accepted for r in self._results[each]] for each in (other, setup))
        return change(before, after, [result.group for result in self._results[setup]])

    def _stage(self, setup: Setup) -> dict[str, Any]:
        gain = self._gain(setup, _HEARD)
        return {"heard": self._scores(setup), "gain": gain, "harm": self._harm(setup)}

    def _scores(self, setup: Setup) -> dict[str, Any] | None:
        """In percent; None for the writing of recordings that have no transcripts."""
        if not (results := self._results[setup]):
            return None
        groups = [result.group for result in results]
        acceptance = share([result.accepted for result in results], groups)
        values = [is_kept for result in results for is_kept in result.recalled]
        return {
            "queries": len(results),
            "command_acceptance": acceptance["mean"],
            "interval": acceptance["interval"],
            "wrong_values": wrong_value_shares([result.judged for result in results]),
            "intent_accuracy": share([result.intent_right for result in results], groups)["mean"],
            "value_recall": round(100 * sum(values) / len(values), 2) if values else None,
        }


def _in_writing(clips: Sequence[Labelled]) -> list[Labelled]:
    return [
        Labelled(command, Hypothesis(heard.said, command.text, "given"))
        for command, heard in clips
        if command.text
    ]


def _bounded(rows: list[Utterance]) -> list[Utterance]:
    """The rows, or as many as a quick fit allows, from each intent in turn."""
    if len(rows) <= _MOST_TRAINING_ROWS:
        return rows
    by_intent = grouped(sorted(rows, key=lambda row: content_hash(row.text)), lambda r: r.intent)
    return list(islice(in_turn(by_intent.values()), _MOST_TRAINING_ROWS))
