"""Turns takes into cases: mends what was heard, asks the NLU, and compares with what was said."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from noisyfs.assistant.audit.cases import Case, Damage
from noisyfs.assistant.audit.commands import Command, Take
from noisyfs.assistant.audit.conversions import expected_answer, is_date
from noisyfs.assistant.audit.damage import assess
from noisyfs.assistant.crossvalidation import training_sets
from noisyfs.assistant.nlu import NluUnderTest
from noisyfs.core.groups import grouped
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.mending import mend_all
from noisyfs.models.answers import Answer
from noisyfs.repair.file import Repair


class Examiner:
    """Scores one NLU, with and without one repair.

    Args:
        corpus: What a cross-validated NLU is fitted on.
        nlu: The NLU.
        repair: What the mended hypotheses went through.
        folds: The fold of each group of commands, if the NLU is cross-validated.
        converted: The answers that a baseline expected. Its conversions still hold, but for dates.
    """

    def __init__(
        self,
        corpus: Corpus,
        nlu: NluUnderTest,
        repair: Repair | None,
        folds: Mapping[str, int],
        converted: Mapping[Command, Answer],
    ) -> None:
        self._corpus, self._nlu, self._repair = corpus, nlu, repair
        self._folds, self._converted = folds, converted

    def examine(
        self, takes: Sequence[Take], plain: Sequence[Hypothesis], *mended: Sequence[Hypothesis]
    ) -> list[list[Case]]:
        """The cases of the `plain` hypotheses of some takes, and then those of each mended set."""
        commands = [take.command for take in takes]
        typed = [command for command in dict.fromkeys(commands) if command.text]
        texts = [Hypothesis(command.said, command.text, "written") for command in typed]
        typed_sets = [texts, mend_all(texts, self._repair)] if mended else [texts]
        asked = [(typed, own) for own in typed_sets] + [(commands, h) for h in (plain, *mended)]
        answers = iter(self._ask([pair for both in asked for pair in zip(*both, strict=True)]))
        written = [dict(zip(typed, answers, strict=False)) for _ in typed_sets]
        in_writing = {c: self._expected(c, answer) for c, answer in written[0].items()}
        catalogue, found = self._corpus.catalogue, list[list[Case]]()
        for heard in (plain, *mended):
            pairs = [(command, each.raw) for command, each in zip(commands, heard, strict=True)]
            cases = []
            for place, damage in enumerate(assess(pairs, catalogue, self._corpus.language)):
                take, answer = takes[place], next(answers)
                expected = in_writing.get(take.command) or self._heard_expected(
                    take, damage, answer
                )
                typed_answer = written[bool(found)].get(take.command)
                before = found[0][place] if found else None
                cases.append(
                    Case(
                        take,
                        heard[place],
                        damage,
                        expected,
                        answer,
                        typed_answer,
                        catalogue,
                        before,
                    )
                )
            found.append(cases)
        return found

    def _heard_expected(self, take: Take, damage: Damage, answer: Answer) -> Answer:
        """With no transcript, the conversion of a value that was heard right has to be trusted."""
        label, converted = take.command.label, self._expected(take.command, answer)
        values = zip(label.values, converted.values, damage.harms, strict=True)
        return replace(label, values=tuple(own if harm else new for own, new, harm in values))

    def _expected(self, command: Command, written: Answer) -> Answer:
        now = expected_answer(command, written)
        earlier, labelled = self._converted.get(command, command.label), command.label
        values = zip(now.values, earlier.values, labelled.values, strict=True)
        return replace(
            now,
            values=tuple(
                new if old == own or is_date(old.value) else old for new, old, own in values
            ),
        )

    def _ask(self, heard: Sequence[tuple[Command, Hypothesis]]) -> list[Answer]:
        """An answer to each, in order, from a model that has not seen it if one is fitted."""
        nlu, answers = self._nlu, dict[int, Answer]()
        by_fold = grouped(range(len(heard)), lambda place: self._fold_of(heard[place][0]))
        turns: Iterable[tuple[int | None, list[Utterance]]] = [(None, [])]
        if nlu.needs_fitting:
            turns = training_sets(self._corpus, self._folds, list(by_fold))
        for fold, rows in turns:
            if nlu.needs_fitting:
                nlu.fit(rows, self._corpus.listed)
            by_repair = grouped(by_fold[fold], lambda place: heard[place][1].rewriting is not None)
            for is_mended, places in by_repair.items():
                own = [heard[place][1] for place in places]
                given = nlu.answers_to(own, self._repair if is_mended else None)
                answers.update(zip(places, given, strict=True))
        return [answers[place] for place in range(len(heard))]

    def _fold_of(self, command: Command) -> int | None:
        """None for a command that the corpus does not hold, which all of it may be fitted for."""
        return self._folds.get(command.group) if command.text else None
