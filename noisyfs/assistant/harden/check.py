"""Scores an NLU before and after hardening, on held-out texts and voices, and drops what harms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from noisyfs.assistant.acceptance import is_accepted, is_intent_right, label_of, recalled
from noisyfs.assistant.answers import Answer
from noisyfs.assistant.crossvalidation import training_sets
from noisyfs.assistant.harden.listener import Listener
from noisyfs.assistant.harden.plan import Plan
from noisyfs.assistant.harden.strengths import OFF
from noisyfs.assistant.harden.variants import Variant
from noisyfs.assistant.harden.writer import numbered
from noisyfs.assistant.nlu import NluUnderTest
from noisyfs.assistant.statistics import Change, change, share
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.core.progress import progress
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.repair.file import Repair, Strengths

# The variants that may be added, from the most to the fewest.
KINDS: dict[str, Callable[[Variant], bool]] = {
    "all": lambda variant: True,
    "with synonyms": lambda variant: bool(variant.synonyms),
    "without synonyms": lambda variant: not variant.synonyms,
    "none": lambda variant: False,
}
_CLEAR_DROP = 0.1  # as a one-sided p
_MOST_TRAINING_ROWS = 1_500  # for each of the ten or more fits


class _Form(NamedTuple):
    """A form in which the NLU is given the scored texts."""

    is_heard: bool
    strengths: Strengths


_WRITTEN, _HEARD = _Form(False, OFF), _Form(True, OFF)
_Answers = dict[_Form, list[Answer]]


class Verdict(NamedTuple):
    """What the check lets through, and its figures."""

    strengths: Strengths
    kind: str  # of variants, from `KINDS`
    scores: dict[str, Any]


@dataclass
class Check:
    """The before-and-after test on a plan's scored clips.

    Attributes:
        nlu: What the repair is scored with.
        trainable: What the variants are scored with: `nlu` itself, if that can be fitted.
        hypotheses: Every recognition of the spoken rows, from which each fold takes its variants.
    """

    corpus: Corpus
    plan: Plan
    listener: Listener
    nlu: NluUnderTest
    trainable: NluUnderTest
    hypotheses: Sequence[Hypothesis]
    choose_variants: Callable[[Sequence[Hypothesis]], list[Variant]]

    def __post_init__(self) -> None:
        self._folds = sorted(self.plan.scored)
        said = [case.said for fold in self._folds for case in self.plan.scored[fold]]
        self._labels = [label_of(row, self.corpus.catalogue) for row in said]
        self._groups = [row.group for row in said]
        self._texts: dict[int, dict[_Form, list[str]]] = {}

    def run(self, strengths: Strengths) -> Verdict:
        text_only = replace(OFF, resolve=strengths.resolve)
        tried = strengths if self.listener.can_bias else text_only
        forms = [
            _WRITTEN,
            _HEARD,
            _Form(False, text_only),
            _Form(True, text_only),
            _Form(True, tried),
        ]
        with progress("Repairing held-out speech", len(self._folds)) as advance:
            for fold in self._folds:
                self._texts[fold] = self._texts_of(fold, forms)
                advance(1)
        kind, before, with_variants = self._harmless_variants()
        after = with_variants
        if self.nlu is not self.trainable:  # an endpoint cannot be given the variants
            before = after = self._answers(self.nlu, None)
        if self._is_clear_drop(after, _Form(True, text_only), _Form(True, tried)):
            strengths = tried = text_only
        if any(self._is_clear_drop(after, f, _Form(f.is_heard, text_only)) for f in forms[:2]):
            strengths = tried = text_only = OFF
        stages = {
            "before": (before, OFF),
            "variants": (after, OFF),
            "fix": (after, text_only),
            "after": (after, tried),
        }
        scores: dict[str, Any] = {
            name: {
                "written": self._scores(answers[_Form(False, replace(OFF, resolve=own.resolve))]),
                "heard": self._scores(answers[_Form(True, own)]),
            }
            for name, (answers, own) in stages.items()
        }
        gain = self._change(before[_HEARD], after[_Form(True, tried)])
        return Verdict(strengths, kind, scores | {"gain": gain})

    def _texts_of(self, fold: int, forms: Sequence[_Form]) -> dict[_Form, list[str]]:
        """A fold's scored texts in each form. Its repair knows no value that only they hold."""
        cases = self.plan.scored[fold]
        repair = Repair.from_corpus(self.plan.training_rows(self.corpus, fold), self.corpus.listed)
        own = {(h.said, h.voice, h.preset): h.raw for h in self.hypotheses}
        texts = {}
        for form in dict.fromkeys(forms):
            used = repair.with_strengths(**vars(form.strengths))
            raw = [own[case] if form.is_heard else case.said.text for case in cases]
            if form.strengths.prompt or form.strengths.fusion:
                raw = self.listener.hear(cases, used)
            texts[form] = list(map(used.fix, raw))
        return texts

    def _harmless_variants(self) -> tuple[str, _Answers, _Answers]:
        """The first of `KINDS` that lowers acceptance in no form, and the answers around it."""
        before = self._answers(self.trainable, None)
        variants = {fold: self._variants_for(fold) for fold in self._folds}
        refused: list[dict[int, list[Variant]]] = []
        for kind, is_kept in KINDS.items():
            kept = {fold: list(filter(is_kept, own)) for fold, own in variants.items()}
            if kept in refused:
                continue
            if not any(kept.values()):
                # With none to try, the rest stand on the rules alone, unless others did harm.
                if not refused or kind == "none":
                    return kind, before, before
                continue
            after = self._answers(self.trainable, kept)
            if all(self._change(before[form], after[form])["mean"] >= 0 for form in before):
                return kind, before, after
            refused.append(kept)
        return "none", before, before

    def _variants_for(self, fold: int) -> list[Variant]:
        """Those that come from neither the fold's texts nor its voice."""
        voice = self.plan.held_out_voice(fold) if len(self.plan.voices) > 1 else None
        others = (h for h in self.hypotheses if self.plan.fold_of[h.said.group] != fold)
        return self.choose_variants([each for each in others if each.voice != voice])

    def _answers(self, nlu: NluUnderTest, variants: dict[int, list[Variant]] | None) -> _Answers:
        answers: _Answers = {}
        for fold, rows in training_sets(self.corpus, self.plan.fold_of, self._folds):
            if nlu.needs_fitting:
                added = numbered(variants[fold], "heard") if variants else []
                known = self.corpus.listed.with_rows(rows)
                nlu.fit(_bounded(rows) + [variant.heard for variant in added], known)
            nlu.answers(text for texts in self._texts[fold].values() for text in texts)  # in bulk
            for form, texts in self._texts[fold].items():
                answers.setdefault(form, []).extend(nlu.answers(texts))
        return answers

    def _accepted(self, answers: Sequence[Answer]) -> list[bool]:
        return list(map(is_accepted, self._labels, answers))

    def _change(self, before: Sequence[Answer], after: Sequence[Answer]) -> Change:
        return change(self._accepted(before), self._accepted(after), self._groups)

    def _is_clear_drop(self, answers: _Answers, without: _Form, with_step: _Form) -> bool:
        return self._change(answers[without], answers[with_step])["p_drop"] <= _CLEAR_DROP

    def _scores(self, answers: Sequence[Answer]) -> dict[str, Any]:
        """In percent. Slot F1 is over resolved values, and needs the intent to be right."""
        kept = [is_kept for each in map(recalled, self._labels, answers) for is_kept in each]
        found = sum(len(answer.values) for answer in answers)
        acceptance = share(self._accepted(answers), self._groups)
        intents = share(list(map(is_intent_right, self._labels, answers)), self._groups)
        return {
            "queries": len(answers),
            "command_acceptance": acceptance["mean"],
            "interval": acceptance["interval"],
            "intent_accuracy": intents["mean"],
            "slot_f1": round(200 * sum(kept) / (len(kept) + found), 2) if kept else None,
            "value_recall": round(100 * sum(kept) / len(kept), 2) if kept else None,
        }


def _bounded(rows: list[Utterance]) -> list[Utterance]:
    """The rows, or as many as a quick fit allows, from each intent in turn."""
    if len(rows) <= _MOST_TRAINING_ROWS:
        return rows
    by_intent = grouped(sorted(rows, key=lambda row: content_hash(row.text)), lambda r: r.intent)
    return list(islice(in_turn(by_intent.values()), _MOST_TRAINING_ROWS))
