"""Rewords what eSpeak would read as nobody says it, such as `$5` as "dollar five"."""

import re

_UNITS = {"$": ("dollar", "cents"), "€": ("euro", "cents"), "£": ("pound", "pence")}
_MONEY = re.compile(r"([$€£]) ?(\d+(?:,\d{3})*)(?:\.(\d+))?(k\b| (?:thousand|million|billion)\b)?")
_EARLY_IN_THE_HOUR = re.compile(r"(?<![\d:])(\d{1,2}):0(\d)(?![\d:])( ?[ap]\.?m\b)?", re.IGNORECASE)
# The full stop would end the sentence.
_TITLE = re.compile(r"\b(dr|mr|mrs|ms|st|mt|prof)\.(?= \w)", re.IGNORECASE)


def _money(match: re.Match[str]) -> str:
    sign, whole, fraction, scale = match.groups("")
    unit, subunits = _UNITS[sign]
    if scale or len(fraction) not in (0, 2):
        amount = f"{whole}.{fraction}" if fraction else whole
        return f"{amount}{' thousand' if scale == 'k' else scale} {unit}s"
    change = f" and {int(fraction)} {subunits}" if fraction.strip("0") else ""
    return f"{whole} {unit}{'' if whole == '1' else 's'}{change}"


def _time(match: re.Match[str]) -> str:
    hour, minute, half_day = match.groups("")
    on_the_hour = "" if half_day else " o'clock" if int(hour) <= 12 else " hundred"
    minutes = on_the_hour if minute == "0" else f" oh {minute}"
    return f"{int(hour)}{minutes} {half_day.strip()}".rstrip()


def reworded(text: str) -> str:
    return _TITLE.sub(r"\1", _EARLY_IN_THE_HOUR.sub(_time, _MONEY.sub(_money, text)))
