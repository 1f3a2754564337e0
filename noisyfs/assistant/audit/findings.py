"""What `audit` returns, and prints with `--json`."""

from collections.abc import Mapping, Sequence
from typing import Any

from typing_extensions import TypedDict

from noisyfs.assistant import synonyms
from noisyfs.assistant.acceptance import is_accepted
from noisyfs.assistant.audit import faults
from noisyfs.assistant.audit.baseline import StoredCommand, StoredSpeech
from noisyfs.assistant.audit.cases import Trial
from noisyfs.assistant.audit.comparison import CaseRow, Comparison, case_row
from noisyfs.assistant.audit.gate import Gate
from noisyfs.assistant.audit.harm import (
    Mention,
    MisheardRow,
    ValueRow,
    mentions_in,
    rank_misheard,
    rank_respelled,
)
from noisyfs.assistant.audit.memory import remembered
from noisyfs.assistant.audit.scores import IntentRow, Scores, SlotRow, rank_intents, rank_slots
from noisyfs.assistant.audit.sources import CaseSource
from noisyfs.assistant.sample import distinct_rows
from noisyfs.assistant.statistics import Share
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance


class FailingCase(CaseRow):
    """A case that was not accepted."""

    fails_in_writing: bool | None  # None where there is no transcript


class Rankings(TypedDict):
    """What broke, the worst first, and what would mend it."""

    intents: list[IntentRow]
    slots: list[SlotRow]
    misheard_values: list[MisheardRow]
    respelled_values: list[ValueRow]
    synonyms: list[dict[str, Any]]
    vocabulary: list[str]
    faults: faults.Faults
    failing_cases: list[FailingCase]


class Findings(Rankings):
    """All that an audit found. docs/audit.md explains each key."""

    format: str
    format_version: int
    corpus: str
    language: str
    utterances: int
    audited: int  # how many commands were tested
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
    scored_slots: list[str]
    ignored_slots: list[str]
    repair: str | None
    acceptance: Share | None  # the headline, with its interval
    clean: Scores  # each metric on the text as written
    heard: Scores  # and on all that was heard
    overview: list[dict[str, Any]]  # those two, then each voice and condition
    comparison: Comparison | None
    gate: Gate
    commands: list[StoredCommand]


def rank(
    trials: Sequence[Trial], corpus: Corpus, unscored: Mapping[Utterance, str], source: CaseSource
) -> Rankings:
    mentions, intents = mentions_in(trials), rank_intents(trials)
    rows = [(row.text, row.tags, row.intent, row.source) for row in corpus]
    corpus_hash = content_hash(rows, corpus.catalogue.to_json(), corpus.listed.to_json())
    values = [mention.value for mention in mentions]
    suggested, vocabulary = remembered(
        ("fixes", corpus_hash, values),
        lambda: (synonyms.synonyms(values, corpus), synonyms.vocabulary(values)),
    )
    typos, sound_alikes = remembered(("faults", corpus_hash), lambda: _spelling_faults(corpus))
    return Rankings(
        intents=intents,
        slots=rank_slots(mentions),
        misheard_values=_pronounced(mentions, source),
        respelled_values=rank_respelled(mentions),
        synonyms=suggested,
        vocabulary=vocabulary,
        faults=faults.Faults(
            two_intents=faults.two_intents(unscored),
            one_example=faults.one_example(unscored),
            typos=typos,
            sound_alikes=sound_alikes,
            failing_in_writing=faults.failing_in_writing(intents),
        ),
        failing_cases=[_failing(t) for t in trials if not (t.accepted or t.command.unscored)],
    )


def _spelling_faults(corpus: Corpus) -> tuple[object, object]:
    # The variants that `harden` adds are misspelt on purpose.
    rows = list(distinct_rows(corpus).values())
    return faults.typos(rows, corpus.listed), faults.sound_alikes(corpus.catalogue)


def _pronounced(mentions: Sequence[Mention], source: CaseSource) -> list[MisheardRow]:
    rows = rank_misheard(mentions)
    texts = sorted({row["value"] for row in rows})
    found = remembered(("sounds", source.settings, texts), lambda: source.pronounce(texts))
    by_text = dict(zip(texts, found, strict=True))
    for row in rows:
        row["phonemes"], row["pronunciation"] = by_text[row["value"]] or (None, None)
    return rows


def _failing(trial: Trial) -> FailingCase:
    written = trial.written_answer
    fails = None if written is None else not is_accepted(trial.command.label, written)
    return FailingCase(**case_row(trial), fails_in_writing=fails)
