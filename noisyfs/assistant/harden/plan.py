"""Chooses the clips of the check: some to choose the repair's strengths on, others to score it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice, product

from noisyfs.assistant.crossvalidation import assign_folds
from noisyfs.assistant.harden.listener import LOUD, Case
from noisyfs.assistant.sample import distinct_rows
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.language.profile import current_language

OFF_TOPIC = "(off topic)"  # as an intent
_TUNING_TEXTS, _TUNING_TEXTS_WITH_SLOTS = 80, 60
_SCORED_CLIPS = 200
_TEXTS_PER_OFF_TOPIC = 4


@dataclass(frozen=True)
class Plan:
    """The clips of the check, by fold. Each fold holds out some texts, and one voice.

    Attributes:
        fold_of: The fold of each group of rows.
        tuning: To choose strengths on: each text under a preset and in loud noise, in a voice
            that the fold does not hold out. Some texts are off topic.
        scored: To score the result on, in the held-out voice. They share texts with `tuning` only
            where the corpus is too small to keep them apart.
    """

    voices: Sequence[str]
    fold_of: dict[str, int]
    tuning: dict[int, list[Case]]
    scored: dict[int, list[Case]]

    def held_out_voice(self, fold: int) -> str:
        return self.voices[fold % len(self.voices)]

    def training_rows(self, corpus: Corpus, fold: int) -> list[Utterance]:
        return [row for row in corpus if self.fold_of[row.group] != fold]


def plan_check(
    corpus: Corpus, spoken: Sequence[Utterance], voices: Sequence[str], presets: Sequence[str]
) -> Plan:
    """Plan a check of bounded size. `spoken` are the rows that are recognised in any case."""
    plan = Plan(voices, assign_folds(corpus), {}, {})
    distinct = sorted(distinct_rows(corpus).values(), key=lambda row: content_hash(row.text))
    size = min(_TUNING_TEXTS, len(spoken))
    scored = list(spoken[: min(_SCORED_CLIPS, max(len(distinct) - size, size))])
    # Each text takes the next preset, and then the others while there is room.
    for turn, (number, row) in islice(
        product(range(len(presets)), enumerate(scored)), _SCORED_CLIPS
    ):
        fold, preset = plan.fold_of[row.group], presets[(number + turn) % len(presets)]
        plan.scored.setdefault(fold, []).append(Case(row, plan.held_out_voice(fold), preset))
    taken = set(scored)
    tuning = [*_slots_first([row for row in distinct if row not in taken]), *_slots_first(scored)]
    placed = [(row, plan.fold_of[row.group]) for row in tuning[:size]]
    folds = sorted({fold for _, fold in placed})
    placed += zip(off_topic_rows()[: -(-size // _TEXTS_PER_OFF_TOPIC)], cycle(folds))
    for (row, fold), preset in zip(placed, cycle(presets)):
        voice = plan.held_out_voice(fold + 1)
        plan.tuning.setdefault(fold, []).extend(Case(row, voice, p) for p in (preset, LOUD))
    return plan


def _slots_first(rows: Sequence[Utterance]) -> list[Utterance]:
    """From each intent in turn, and mostly rows with slots, on which a repair does most."""
    dealt = list(in_turn(grouped(rows, lambda row: row.intent).values()))
    with_slots = [row for row in dealt if row.spans][:_TUNING_TEXTS_WITH_SLOTS]
    return list(dict.fromkeys([*with_slots, *dealt]))


def off_topic_rows() -> list[Utterance]:
    """Speech that a repair must leave as it was said."""
    lines = current_language().off_topic.splitlines()
    return [Utterance.from_pieces([Piece(line)], OFF_TOPIC) for line in lines]
