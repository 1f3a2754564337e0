"""Writes a spreadsheet's numbers and dates as their cell's format shows them.

Excel turns a typed `2.50`, `5-Mar` or `1/2` into a number with a format, and that is all it saves.
"""

import datetime
import re
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

# Quoted or escaped text, a currency with its locale, and what only colours or pads a cell.
_LITERAL = (
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]'
    r"|\[[a-z]{3,}\]|[_*]."
)
_DATE_PART = re.compile(
    rf"{_LITERAL}|(?P<code>am/pm|y+|m+|d+|h+|s+|\[)|(?P<plain>.)", re.IGNORECASE
)
_NUMBER_PART = re.compile(
    rf"{_LITERAL}|(?P<code>general|e[+-]|[0#?.,%\[])|(?P<plain>.)", re.IGNORECASE
)
_FRACTION = re.compile(r"(?P<whole>[#0]+\\? )?[?#]+/(?P<below>[?#]+|\d+)")
# Excel shows these as the computer's region writes a date, so the file does not say how.
_REGIONAL = ("mm-dd-yy", "m/d/yy h:mm", "yyyy-mm-dd h:mm:ss")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"

Moment = datetime.date | datetime.time


def _literal(part: re.Match[str]) -> str:
    return part["quoted"] or part["escaped"] or part["currency"] or part["plain"] or ""


def shown_moment(value: Moment, form: str) -> str | None:
    """A date or a time of day; None where the format leaves it open."""
    parts = list(_DATE_PART.finditer(form.partition(";")[0]))
    codes = [part["code"].lower() for part in parts if part["code"]]
    if form in _REGIONAL or not codes:
        return None
    numbers = {name[0]: getattr(value, name, 0) for name in ("hour", "second", "day", "year")}
    half = "AM" if numbers["h"] < 12 else "PM"
    if "am/pm" in codes:
        numbers["h"] = numbers["h"] % 12 or 12
    written = []
    for before, code, after in zip(["", *codes], codes, [*codes[1:], ""], strict=False):
        is_minute = code in ("m", "mm") and (before[:1] == "h" or after[:1] == "s")
        if code == "am/pm":
            written.append(half)
        elif is_minute or code[0] in "hs":
            number = getattr(value, "minute", 0) if is_minute else numbers[code[0]]
            written.append(f"{number:0{len(code)}}")
        elif code == "[" or not isinstance(value, datetime.date):
            return None
        else:
            written.append(_date_part(value, code))
    if "h" in codes[0] and not numbers["s"] and codes[2:3] == ["ss"]:  # a typed 6:45 gains `:00`
        return shown_moment(value, re.sub(":ss", "", form, count=1, flags=re.IGNORECASE))
    fields = iter(written)
    return "".join(next(fields) if part["code"] else _literal(part) for part in parts).strip()


def _date_part(day: datetime.date, code: str) -> str:
    if code[0] == "y":
        return str(day.year) if len(code) > 2 else f"{day.year % 100:02}"
    if len(code) <= 2:
        return f"{day.month if code[0] == 'm' else day.day:0{len(code)}}"
    name = _MONTHS.split()[day.month - 1] if code[0] == "m" else _DAYS.split()[day.weekday()]
    return name[:3] if len(code) == 3 else name


def shown_number(value: float, form: str) -> str | None:
    """A number, with its zeros, currency or unit; None for a format that is not understood."""
    form, sign = form.partition(";")[0], "-" * (value < 0)
    if form in ("General", "@", ""):
        return f"{value:.15g}"
    if fraction := _FRACTION.fullmatch(form):
        return sign + _as_fraction(abs(value), bool(fraction["whole"]), fraction["below"])
    parts = list(_NUMBER_PART.finditer(form))
    places = [n for n, part in enumerate(parts) if part["code"] and part["code"] != "%"]
    code = "".join(parts[n]["code"] for n in places)
    is_general = code.lower() == "general"
    if not (is_general or re.fullmatch(r"[0#?,]*[0#?](?:\.[0#?]+)?", code)) or abs(value) >= 1e15:
        return None
    before, inside, after = (
        "".join(part["code"] or _literal(part) for part in each)
        for each in (parts[: places[0]], parts[places[0] : places[-1] + 1], parts[places[-1] + 1 :])
    )
    number = Decimal(f"{abs(value):.15g}") * (100 if any(p["code"] == "%" for p in parts) else 1)
    if is_general:
        digits = f"{number:f}"
    elif inside != code:  # a telephone number, such as `000-0000`
        if number % 1 or "." in code:
            return None
        digits = _in_pattern(f"{number:0{code.count('0')}.0f}", inside)
    else:
        # Where the euro sign follows its amount, the decimal mark is a comma.
        digits = _as_decimal(number, code, has_comma="€" in after)
    return f"{sign}{before.lstrip()}{digits}{after}".strip()


def _as_decimal(number: Decimal, code: str, has_comma: bool) -> str:
    whole_code, _, part_code = code.partition(".")
    rounded = number.quantize(Decimal(1).scaleb(-len(part_code[:12])), ROUND_HALF_UP)
    whole, _, part = f"{rounded:f}".partition(".")
    part = part.rstrip("0").ljust(part_code.count("0"), "0")
    if has_comma and "," in whole_code:
        whole = f"{int(whole):,}".replace(",", ".")
    return whole.zfill(whole_code.count("0")) + (f"{'.,'[has_comma]}{part}" if part else "")


def _in_pattern(digits: str, pattern: str) -> str:
    """Fill a pattern's places from the right; digits that are left over go in front."""
    left = list(digits)
    filled = [(left.pop() if left else "") if char in "0#?" else char for char in pattern[::-1]]
    return "".join([*left, *reversed(filled)])


def _as_fraction(value: float, has_whole: bool, below: str) -> str:
    whole = int(value) if has_whole else 0
    if below.isdigit():
        top, bottom = round((value - whole) * int(below)), int(below)
    else:
        top, bottom = (
            Fraction(value - whole).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
        )
    if top in (0, bottom):
        return str(whole + bool(top))
    return f"{whole} {top}/{bottom}" if whole else f"{top}/{bottom}"
