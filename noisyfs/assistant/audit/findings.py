"""What `audit` returns, and prints with `--json`."""

from collections.abc import Mapping, Sequence
from typing import Any

from typing_extensions import TypedDict

from noisyfs.assistant import synonyms
from noisyfs.assistant.acceptance import is_accepted
from noisyfs.assistant.audit import faults, values
from noisyfs.assistant.audit.cases import Case
from noisyfs.assistant.audit.catalogue import CatalogueStudy
from noisyfs.assistant.audit.comparison import CaseComparison, CaseRow, case_row
from noisyfs.assistant.audit.gate import Gate
from noisyfs.assistant.audit.harm import (
    MisheardRow,
    ValueRow,
    mentions_in,
    rank_misheard,
    rank_respelled,
)
from noisyfs.assistant.audit.memory import remembered
from noisyfs.assistant.audit.scores import (
    IntentRow,
    Scores,
    SlotRow,
    counted,
    examples,
    heard_scores,
    rank_intents,
    rank_slots,
)
from noisyfs.assistant.audit.stored import StoredCommand, StoredSpeech
from noisyfs.assistant.sample import distinct_rows
from noisyfs.assistant.statistics import Share
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.listener import Listener
from noisyfs.language import Language


class FailingCase(CaseRow):
    """A case that was not accepted."""

    fails_in_writing: bool | None  # None where there is no transcript


class RepairScores(TypedDict):
    """How the same cases fare with one way of using a repair."""

    name: str  # before, text or audio
    command_acceptance: float | None
    wrong_value: float | None
    neighbours_replaced: int
    held_out_acceptance: float | None  # as `harden` measured it, on what the repair had not seen


class Rankings(TypedDict):
    """What broke, the worst first, and what would mend it."""

    intents: list[IntentRow]
    slots: list[SlotRow]
    slot_outcomes: list[values.SlotOutcomes]
    blame: dict[str, dict[str, int]]
    wrong_values: list[values.WrongValue]
    confusable: list[dict[str, Any]]  # slot, values, confused
    coverage: values.Coverage
    misheard_values: list[MisheardRow]
    respelled_values: list[ValueRow]
    synonyms: list[dict[str, Any]]
    vocabulary: list[str]
    faults: faults.CorpusFaults
    failing_cases: list[FailingCase]


class Findings(Rankings):
    """All that an audit found. docs/audit.md explains the keys."""

    format: str
    format_version: int
    verdict: str
    next_steps: list[str]
    corpus: str
    language: str
    utterances: int
    audited: int  # how many of the user's own requests were tested
    unlabelled: bool  # whether they are judged by the NLU's answers to their written text
    set_aside: dict[str, int]  # rows that could not be used, by reason
    unscored: dict[str, int]  # commands kept out of the NLU's scores and the gate, by reason
    voices: list[str]
    presets: list[str]
    recogniser: str
    speech: StoredSpeech
    model: str
    cross_validated: bool
    held_out: bool | None  # whether the NLU saw none of the commands; None if that is not known
    seen_in_training: int | None  # how many of them it saw
    scored_slots: list[str] | None
    ignored_slots: list[str]
    repair: str | None
    repair_sha256: str | None
    repair_listened: bool
    deployments: list[RepairScores]
    acceptance: Share | None  # the headline, with its interval
    wrong_value: Share | None  # and the share of requests with a wrong or invented value
    clean: Scores  # each metric on the text as written
    heard: Scores  # and on all that was heard
    overview: list[dict[str, Any]]  # those two, then each voice and condition
    by_voice: list[dict[str, Any]]
    comparison: CaseComparison | None
    gate: Gate
    commands: list[StoredCommand]


def deployments(
    sides: Mapping[str, Sequence[Case]], check: Mapping[str, Any]
) -> list[RepairScores]:
    """A row for each way of using a repair. `check` is what `harden` stored in it."""
    stored = check.get("command_acceptance")
    held_out = {"audio": stored.get("after")} | stored if isinstance(stored, dict) else {}
    return [
        RepairScores(
            name=name,
            command_acceptance=scores["command_acceptance"],
            wrong_value=scores["wrong_value"],
            neighbours_replaced=sum(values.replaced_neighbours(cases)),
            held_out_acceptance=figure if isinstance(figure, int | float) else None,
        )
        for name, cases in sides.items()
        for scores, figure in [(heard_scores(examples(cases)), held_out.get(name))]
    ]


def rank(
    cases: Sequence[Case],
    again: Sequence[Case],
    corpus: Corpus,
    study: CatalogueStudy,
    unscored: Mapping[Utterance, str],
    doubted: Sequence[Any],
    listener: Listener | None,
) -> Rankings:
    """Rank what broke. The cases that were heard `again` serve only to order misheard values."""
    language, intents = corpus.language, rank_intents(examples(cases))
    mentions = mentions_in(cases)
    plain = [m.value for m in mentions_in(case.unrepaired or case for case in cases)]
    suggested, vocabulary = remembered(
        ("fixes", study.fingerprint, plain),
        language,
        lambda: (
            synonyms.synonyms(plain, corpus, study.repair),
            synonyms.vocabulary(plain, language),
        ),
    )
    typos = remembered(
        ("typos", study.fingerprint),
        language,
        lambda: faults.typos(list(distinct_rows(corpus).values()), corpus.listed, language),
    )
    wrong, sound_alikes = [row for row, _ in values.wrong_values(cases)], study.sound_alikes()
    misheard = rank_misheard(mentions + mentions_in(again))
    return Rankings(
        intents=intents,
        slots=rank_slots(mentions),
        slot_outcomes=values.slot_outcomes(cases),
        blame=values.blame(cases),
        wrong_values=wrong,
        confusable=values.confusable(wrong, sound_alikes),
        coverage=values.coverage(cases, corpus.catalogue),
        misheard_values=_pronounced(misheard, listener, language) if listener else misheard,
        respelled_values=rank_respelled(mentions),
        synonyms=suggested,
        vocabulary=vocabulary,
        faults=faults.CorpusFaults(
            two_intents=faults.two_intents(unscored),
            one_example=faults.one_example(unscored),
            mislabelled=faults.mislabelled(doubted),
            typos=typos,
            sound_alikes=sound_alikes,
            failing_in_writing=faults.failing_in_writing(intents),
        ),
        failing_cases=[_failing(case) for case in counted(cases) if not case.accepted],
    )


def _pronounced(
    rows: list[MisheardRow], listener: Listener, language: Language
) -> list[MisheardRow]:
    texts = sorted({row["value"] for row in rows})
    inputs = "sounds", listener.settings, texts
    found = remembered(inputs, language, lambda: listener.pronounce(texts))
    by_text = dict(zip(texts, found, strict=True))
    for row in rows:
        row["phonemes"], row["pronunciation"] = by_text[row["value"]] or (None, None)
    return rows


def _failing(case: Case) -> FailingCase:
    written, language = case.written, case.command.language
    fails = None if written is None else not is_accepted(case.expected, written, language)
    return FailingCase(**case_row(case), fails_in_writing=fails)
