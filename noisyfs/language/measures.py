"""Reads units and sums of money from a run of words."""

from collections.abc import Iterator
from fractions import Fraction

from noisyfs.language import numbers
from noisyfs.language.numbers import WRITTEN, Sense, Words
from noisyfs.language.readings import american
from noisyfs.language.units import CURRENCIES, LONGEST_UNIT, SUBUNITS, UNITS, Unit

_OPENS_UNIT = {form[0] for form in UNITS}


def units_at(words: Words, index: int) -> Iterator[tuple[int, Unit]]:
    """Each unit that begins at `index`, with its end."""
    if american(words.at(index)) not in _OPENS_UNIT:
        return
    for end in range(index + 1, min(index + LONGEST_UNIT, len(words)) + 1):
        form = words[index:end]
        yield from ((end, unit) for unit in UNITS.get(tuple(map(american, form)), ()))


def unit_name(unit: Unit) -> str:
    """How a unit is spelt in a sense."""
    return f"<{unit.singular}{' money' * (unit in CURRENCIES)}>"


def amount_senses(words: Words, start: int, index: int, value: Fraction) -> Iterator[Sense]:
    """Amounts that go on past their unit: "four dollars twenty", "an hour and a half"."""
    if words[index : index + 2] == ("below", "zero"):
        yield Sense(start, index + 2, f"minus<{value}>", True)
    for end, unit in units_at(words, index):
        if words[end : end + 2] == ("below", "zero"):
            yield Sense(start, end + 2, f"minus<{value}>{unit_name(unit)}")
        if words.at(end) == "and" and (part := numbers.fraction(words, end + 1)):
            yield Sense(start, part[0], f"<{value + Fraction(*part[1:])}>{unit_name(unit)}")
        for sign, subunit in SUBUNITS.items():
            currency, sums = UNITS[(sign,)][0], []
            if unit == subunit and value < 100:
                yield Sense(start, end, f"<{value / 100}>{unit_name(currency)}")
            if unit == currency:
                sums.append((end, value))
                change = numbers.whole(words, words.skip(end, "and"))
                if change and change.value < 100 and value.denominator == 1:
                    ends = [stop for stop, found in units_at(words, change.end) if found == subunit]
                    total = value + Fraction(change.value, 100)
                    sums += [(stop, total) for stop in (change.end, *ends)]
            for stop, total in sums:
                yield Sense(start, stop, f"<{total}>{unit_name(unit)}")
                yield Sense(start, stop, f"<{WRITTEN}price {total}>")


def unit_senses(words: Words, start: int, end: int, unit: Unit) -> Iterator[Sense]:
    """A unit, and the words around it that may be left unsaid."""
    yield Sense(start, end, unit_name(unit))
    for stop, repeated in units_at(words, end):
        if repeated == unit:  # "$20 dollars"
            yield Sense(start, stop, unit_name(unit))
    following = [stop for stop, _ in numbers.amounts(words, words.skip(end, "to", "-", "and"))]
    for stop in following:
        next_units = [found for _, found in units_at(words, stop)]
        if words[end] in ("to", "-") and unit in next_units:  # "$5-$10" is "five to ten dollars"
            yield Sense(start, end, "")
        elif words[end] == "and" and next_units:  # "one hour and ten minutes"
            yield Sense(start, end + 1, unit_name(unit))
    if unit.singular == "foot" and (inches := numbers.whole(words, end)):
        yield Sense(start, inches.end, f"{unit_name(unit)}<{inches.value}><inch>")
