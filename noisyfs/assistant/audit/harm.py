"""Ranks misheard values by the harm to expect each time that somebody says one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from typing_extensions import TypedDict

from noisyfs.assistant.audit.cases import Case
from noisyfs.assistant.statistics import wilson
from noisyfs.core.groups import grouped
from noisyfs.corpus.catalogue import Catalogue, Value
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.language import Language
from noisyfs.language.spelling import is_code

# By kind of mishearing, its weight and its name. The weights are a judgement: an assistant acts on
# a wrong amount without a word, asks again about nonsense, and one synonym mends a homophone.
HARMS = {
    "number": (100, "another number"),
    "unit": (100, "another unit"),
    "other_value": (60, "another value"),
    "reversed": (60, "the opposite"),
    "garbled": (20, "garbled"),
    "lost": (20, "lost"),
    "homophone": (4, "a homophone"),
}
_WRONG = ("number", "unit", "other_value", "reversed")  # what an assistant would act on
_IF_RECOVERED = 0.1  # of its weight, where the NLU gave the right value all the same
_SHOWN = 5


class Mention(NamedTuple):
    """One labelled value in one case."""

    case: Case
    value: HeardValue
    harm: str
    is_recalled: bool

    @property
    def is_wrong(self) -> bool:
        return self.harm in _WRONG and not self.is_recalled

    def text_of(self, tokens: Sequence[str]) -> str:
        return self.case.command.language.join_tokens(tokens)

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


def harm_of(value: HeardValue, language: Language) -> str:
    """The kind of a mishearing, as a key of HARMS; "" if the value came through."""
    said, heard = value.said, value.heard
    if value.kind != "misheard":
        return ""
    if not heard:
        return "lost"
    if language.has_quantity(said) and language.has_quantity(heard):
        others = [token for token in heard if token not in said]
        units = [token for token in others if language.is_unit(token)]
        # "Half pass state" holds a number too, but is no time that anybody could act on.
        is_usable = is_code(value.written) or all(
            token in units or language.has_quantity([token]) or not token.isalpha()
            for token in others
        )
        if is_usable and not language.same_numbers(said, heard):
            return "number"
        meant = list(filter(language.is_unit, said))
        if is_usable and units and meant and not language.same_value(["1", *meant], ["1", *units]):
            return "unit"
    # One word changed, since a garbled name may well hold an "off" or a "no".
    if len(set(said) ^ set(heard)) <= 2 and language.is_reversed(set(said), set(heard)):
        return "reversed"
    is_homophone = language.sound_of(said).phonemes == language.sound_of(heard).phonemes
    return "homophone" if is_homophone else "garbled"


def with_known_values(
    harm: str, value: HeardValue, catalogue: Catalogue, language: Language
) -> str:
    """The kind of a mishearing, given that what was heard may be a wording of some value."""
    if harm in ("", "lost", "number", "unit"):
        return harm
    other = catalogue.resolve(value.slot, language.join_tokens(value.heard))
    if other is None:
        return harm
    return "homophone" if str(other) == value.canonical else "other_value"


def mentions_in(cases: Iterable[Case]) -> list[Mention]:
    """Each labelled value of the cases, but for those of unlisted values that were made up."""
    return [
        # An NLU may itself take garbled words for another known value.
        Mention(case, value, "other_value" if is_taken else harm, is_recalled)
        for case in cases
        if case.command.kind != "neighbour"
        for value, harm, is_recalled, judged in zip(
            case.damage.values, case.damage.harms, case.recalled, case.judged, strict=False
        )
        for is_taken in [harm == "garbled" and judged.is_harmful and case.is_listed(judged)]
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

    Those that came out as a wrong value go before the rest. Among either, a value shares the rank
    of the last leader while it lies in that leader's 95% interval.
    """
    found = [
        # One imagined clean hearing puts 6 of 6 above 1 of 1.
        (any(m.is_wrong for m in group), sum(m.cost for m in group) / (len(group) + 1), row, group)
        for group in by_value(mentions)
        if (row := _row(group, "misheard"))
    ]
    rows: list[MisheardRow] = []
    rank, least = 0, (True, float("inf"))
    found.sort(key=lambda each: each[:2], reverse=True)
    for place, (is_wrong, harm, row, group) in enumerate(found, 1):
        if (is_wrong, harm) < least:
            rate = row["broken"] / row["hearings"]
            rank, least = place, (is_wrong, harm * wilson(rate, row["hearings"])[0] / rate)
        costs = Counter[str]()
        for each in (each for each in group if each.is_wrong == is_wrong):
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


def tied_for_first(cases: Iterable[Case]) -> list[tuple[str, Value, str]]:
    """The slot, value and wording of the values that share the first rank, if several do."""
    mentions = mentions_in(cases)
    values = {
        (each.value.slot, each.value.written): each.case.command.label.values[place].value
        for each in mentions
        for place in [each.case.damage.values.index(each.value)]
    }
    rows = (row for row in rank_misheard(mentions) if row["rank"] == 1 and row["tied"])
    return [(row["slot"], values[row["slot"], row["value"]], row["value"]) for row in rows]


def _row(group: Sequence[Mention], kind: str) -> ValueRow | None:
    heard = [each.text_of(each.value.heard) for each in group if each.value.kind == kind]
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
