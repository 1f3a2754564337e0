"""Ranks misheard values by the harm to expect each time that somebody says one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from typing_extensions import TypedDict

from noisyfs.assistant.audit.cases import Trial
from noisyfs.assistant.statistics import wilson
from noisyfs.core.groups import grouped
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.language.meaning import has_quantity, is_reversed, same_numbers
from noisyfs.language.sounds import sound_of
from noisyfs.language.tokens import join_tokens

# By kind of mishearing, its weight and its name. The weights are a judgement: an assistant acts on
# a wrong amount without a word, asks again about nonsense, and one synonym mends a homophone.
HARMS = {
    "number": (100, "another number"),
    "other_value": (60, "another value"),
    "reversed": (60, "the opposite"),
    "garbled": (20, "garbled"),
    "lost": (20, "lost"),
    "homophone": (4, "a homophone"),
}
_IF_RECOVERED = 0.1  # of its weight, where the NLU gave the right value all the same
_SHOWN = 5


class Mention(NamedTuple):
    """One labelled value in one trial."""

    trial: Trial
    value: HeardValue
    harm: str
    is_recalled: bool

    @property
    def cost(self) -> float:
        return HARMS[self.harm][0] * (_IF_RECOVERED if self.is_recalled else 1) if self.harm else 0


class ValueRow(TypedDict):
    """A value that was misheard or respelled."""

    slot: str
    value: str
    hearings: int
    broken: int
    break_rate: float
    heard_as: list[tuple[str, int]]  # the commonest
    more_heard_as: int  # how many other ways there were


class MisheardRow(ValueRow):
    """A misheard value, with the harm that it does."""

    harm: float  # expected of one use, where 100 is a wrong number every time
    kind: str  # the key of HARMS that costs most
    recovered: int  # how often the NLU gave the right value all the same
    rank: int
    tied: bool  # whether others share its rank, for want of evidence to part them
    phonemes: str | None  # as the synthesiser said it
    pronunciation: str | None  # dictionary, guessed or given


def harm_of(value: HeardValue, catalogue: Catalogue) -> str:
    """The kind of a mishearing, as a key of HARMS; "" if the value came through."""
    said, heard = value.said, value.heard
    if value.kind != "misheard":
        return ""
    if not heard:
        return "lost"
    if has_quantity(said) and has_quantity(heard) and not same_numbers(said, heard):
        return "number"
    if (other := catalogue.resolve(value.slot, join_tokens(heard))) is not None:
        return "homophone" if str(other) == value.canonical else "other_value"
    if is_reversed(set(said), set(heard)):
        return "reversed"
    return "homophone" if sound_of(said).phonemes == sound_of(heard).phonemes else "garbled"


def mentions_in(trials: Iterable[Trial]) -> list[Mention]:
    return [
        Mention(trial, *each)
        for trial in trials
        for each in zip(trial.damage.values, trial.damage.harms, trial.recalled, strict=True)
    ]


def by_value(mentions: Iterable[Mention]) -> list[list[Mention]]:
    """The mentions of each wording of each slot."""
    return list(grouped(mentions, lambda each: (each.value.slot, each.value.said)).values())


def commonest(texts: Iterable[str]) -> list[tuple[str, int]]:
    return Counter(texts).most_common(_SHOWN)


def rank_respelled(mentions: Sequence[Mention]) -> list[ValueRow]:
    """The values that were heard right and written another way, the most often first."""
    rows = [row for group in by_value(mentions) if (row := _row(group, "spelling"))]
    return sorted(rows, key=lambda row: (-row["break_rate"], -row["broken"]))


def rank_misheard(mentions: Sequence[Mention]) -> list[MisheardRow]:
    """The misheard values, the most harmful first, with no pronunciations yet.

    A value shares the rank of the last leader while it lies in that leader's 95% interval.
    """
    found = [
        # One imagined clean hearing puts 6 of 6 above 1 of 1.
        (sum(each.cost for each in group) / (len(group) + 1), row, group)
        for group in by_value(mentions)
        if (row := _row(group, "misheard"))
    ]
    rows: list[MisheardRow] = []
    rank, least = 0, float("inf")
    for place, (harm, row, group) in enumerate(sorted(found, key=lambda each: -each[0]), 1):
        if harm < least:
            rate = row["broken"] / row["hearings"]
            rank, least = place, harm * wilson(rate, row["hearings"])[0] / rate
        costs = Counter[str]()
        for each in group:
            costs[each.harm] += each.cost  # type: ignore[assignment]
        rows.append(
            MisheardRow(
                **row,
                harm=round(harm, 2),
                kind=costs.most_common(1)[0][0],
                recovered=sum(each.is_recalled for each in group if each.harm),
                rank=rank,
                tied=False,
                phonemes=None,
                pronunciation=None,
            )
        )
    sizes = Counter(row["rank"] for row in rows)
    for row in rows:
        row["tied"] = sizes[row["rank"]] > 1
    return rows


def _row(group: Sequence[Mention], kind: str) -> ValueRow | None:
    heard = [join_tokens(each.value.heard) for each in group if each.value.kind == kind]
    if not heard:
        return None
    return ValueRow(
        slot=group[0].value.slot,
        value=group[0].value.written,
        hearings=len(group),
        broken=len(heard),
        break_rate=round(100 * len(heard) / len(group), 2),
        heard_as=commonest(heard),
        more_heard_as=max(len(set(heard)) - _SHOWN, 0),
    )
