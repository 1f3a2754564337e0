"""A *case*: one take as it was heard, with the NLU's answer and the judgement of each value."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from noisyfs.assistant.acceptance import Judged, is_intent_right, judge
from noisyfs.assistant.audit.commands import Command, Take
from noisyfs.assistant.audit.conversions import is_converted, without_drift
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.hypotheses.hypothesis import HeardValue, Hypothesis
from noisyfs.models.answers import Answer

RECOGNISER, REPAIR, NLU = CULPRITS = ("recogniser", "repair", "NLU")


class Damage(NamedTuple):
    """What recognition did to a command, whatever the NLU makes of it."""

    errors: dict[str, int] | None  # the counts behind the word error rate, given a transcript
    tokens: tuple[str, ...]  # of what was heard
    tags: tuple[str, ...]  # the slots projected onto them; none without a marked transcript
    values: list[HeardValue]  # one for each value of the label that has words
    harms: list[str]  # for each of those, a key of `harm.HARMS`, or "" if it came through


@dataclass(frozen=True, eq=False)
class Case:
    """A take, with the NLU's answers to what was heard and to the command as written."""

    take: Take
    heard: Hypothesis
    damage: Damage
    expected: Answer  # the label, with the values that the NLU converts as it converts them
    answer: Answer
    written: Answer | None
    catalogue: Catalogue
    unrepaired: "Case | None" = None  # the same take with no repair, if this one had one

    @property
    def command(self) -> Command:
        return self.take.command

    @cached_property
    def judged(self) -> list[Judged]:
        """Each expected value, in order, and then the invented ones."""
        survived = [not harm for harm in self.damage.harms]
        answer = without_drift(self.answer, self.expected, survived)
        language, suggested = self.command.language, self.heard.suggested
        judged = judge(self.expected, answer, language, self.catalogue, suggested)
        return [
            each._replace(outcome="missing") if self._is_unusable(each, place) else each
            for place, each in enumerate(judged)
        ]

    def _is_unusable(self, judged: Judged, place: int) -> bool:
        """Whether a wrong value is none that the assistant could act on."""
        if judged.outcome != "wrong":
            return False
        if self.command.kind == "neighbour":  # there to see whether a listed value takes its place
            return not self.is_listed(judged)
        labelled = self.command.label.values[place].value
        return judged.expected != labelled and not is_converted(judged.got)

    def is_listed(self, judged: Judged) -> bool:
        """Whether the NLU gave one of the slot's known values."""
        got = judged.got
        return got is not None and self.catalogue.resolve(judged.slot, str(got)) is not None

    def is_plausible(self, judged: Judged) -> bool:
        """Whether a value that the NLU gave would pass a check: a known one, or a number."""
        language = self.command.language
        return self.is_listed(judged) or language.has_quantity(language.tokenise(str(judged.got)))

    @cached_property
    def intent_right(self) -> bool:
        return is_intent_right(self.expected, self.answer)

    @cached_property
    def accepted(self) -> bool:
        return self.intent_right and not self.faults

    @cached_property
    def recalled(self) -> list[bool]:
        """For each expected value, whether the answer has it, under the right intent."""
        own = self.judged[: len(self.expected.values)]
        return [self.intent_right and each.outcome == "right" for each in own]

    @property
    def intent_broke(self) -> bool:
        """Whether the intent is wrong as heard, and is not known to be wrong in writing too."""
        written = self.written
        return not self.intent_right and (
            written is None or is_intent_right(self.expected, written)
        )

    @cached_property
    def faults(self) -> list[tuple[Judged, str]]:
        """Each value that is not right, with the one of `CULPRITS` that is to blame."""
        return [
            (each, self._culprit(each, place))
            for place, each in enumerate(self.judged)
            if each.outcome != "right"
        ]

    def _was_misheard(self, place: int) -> bool:
        return place < len(self.damage.harms) and bool(self.damage.harms[place])

    def _culprit(self, judged: Judged, place: int) -> str:
        plain = self.unrepaired or self
        if plain.heard.raw != self.heard.raw and self._is_worse_than(plain, judged, place):
            return REPAIR
        if self._was_misheard(place):
            return RECOGNISER
        # Other misheard words may have misled an NLU that is right in writing.
        has_errors = self.damage.errors and self.damage.errors["normalised_errors"]
        if not (has_errors and self.written):
            return NLU
        in_writing = judge(self.expected, self.written, self.command.language, self.catalogue)
        if judged.outcome == "invented":
            return NLU if judged in in_writing else RECOGNISER
        return RECOGNISER if in_writing[place].outcome == "right" else NLU

    def _is_worse_than(self, plain: "Case", judged: Judged, place: int) -> bool:
        if judged.outcome == "invented":
            return judged not in plain.judged
        before = plain.judged[place]
        is_spoilt = self._was_misheard(place) and not plain._was_misheard(place)
        is_newly_wrong = judged.is_harmful and self.is_plausible(judged) and before != judged
        return before.outcome == "right" or is_spoilt or is_newly_wrong
