"""Units and currencies, with the ways in which each is written and said."""

from typing import NamedTuple

from noisyfs.core.groups import grouped


class Unit(NamedTuple):
    """A unit's name for one and for several, and its other forms as spaced tokens."""

    singular: str
    plural: str
    others: tuple[str, ...]


# Model-written. A plural is given only where it is more than an added s.
_MONEY = """
    dollar: $, usd, buck, bucks, us dollars, u.s dollars
    euro: €, eur
    pound: £, gbp, quid, pounds sterling
    yen/yen: ¥, jpy
    rupee: ₹, inr, rs
    franc: chf
    won/won: ₩, krw
    yuan/yuan: cny, rmb
    cent: ¢, c
    penny/pence: p, pennies
"""
_MEASURES = """
    percent/percent: %, per cent, pct
    degree: °, deg
    degree celsius/degrees celsius: ° c, ℃, c, celsius, centigrade, degrees c, degrees centigrade
    degree fahrenheit/degrees fahrenheit: ° f, ℉, f, fahrenheit, degrees f
    millisecond: ms
    second: s, sec, secs
    minute: min, mins
    hour: h, hr, hrs
    day:
    week: wk, wks
    month: mo
    year: yr, yrs
    microgram: mcg, μg
    milligram: mg
    gram: g
    kilogram: kg, kgs, kilo, kilos
    ounce: oz
    pound: lb, lbs
    milliliter: ml, mls
    liter: l
    fluid ounce: fl oz
    teaspoon: tsp
    tablespoon: tbsp
    cup:
    quart: qt
    gallon: gal
    millimeter: mm
    centimeter: cm
    meter: m
    kilometer: km, kms
    inch/inches: ", in
    foot/feet: ', ft
    yard: yd, yds
    mile: mi
    square foot/square feet: sq ft, sqft
    mile per hour/miles per hour: mph, miles an hour
    kilometer per hour/kilometers per hour: km/h, kph, kmh, km per hour, kilometers an hour
    kilobyte: kb
    megabyte: mb
    gigabyte: gb, gig, gigs
    terabyte: tb
    megabit per second/megabits per second: mbps
    hertz/hertz: hz
    kilohertz/kilohertz: khz
    megahertz/megahertz: mhz
    gigahertz/gigahertz: ghz
    watt: w
    kilowatt: kw
    kilowatt hour: kwh
    volt: v
    decibel: db
    calorie: cal, kcal
    beat per minute/beats per minute: bpm
"""


def _read(table: str) -> list[Unit]:
    units = []
    for line in table.strip().splitlines():
        names, _, others = line.strip().partition(":")
        singular, _, plural = names.partition("/")
        forms = tuple(filter(None, map(str.strip, others.split(","))))
        units.append(Unit(singular, plural or f"{singular}s", forms))
    return units


CURRENCIES, MEASURES = _read(_MONEY), _read(_MEASURES)
# By the tokens of a form, the units that it may mean: "pounds" is money or weight, `lbs` is not.
UNITS = {
    form: [unit for _, unit in found]
    for form, found in grouped(
        (
            (tuple(form.split()), unit)
            for unit in (*MEASURES, *CURRENCIES)
            for form in (unit.singular, unit.plural, *unit.others)
        ),
        lambda pair: pair[0],
    ).items()
}
LONGEST_UNIT = max(map(len, UNITS))
# For a currency's sign, its hundredth part.
SUBUNITS = {sign: UNITS[(part,)][0] for sign, part in {"$": "¢", "€": "¢", "£": "pence"}.items()}
