"""The one tokeniser for every corpus and hypothesis, and the identity of texts."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise

import regex

from noisyfs.core.errors import NoisyfsError
from noisyfs.language.memo import WORDS

TOKENISER_VERSION = 2
_PLAIN_MARKS = {
    variant: plain
    for plain, variants in {"'": "’‘ʼ′", '"': "“”″", "-": "−–‐‑‒－"}.items()  # noqa: RUF001
    for variant in variants
}

# Characters of the scripts that have no spaces between words. Each is a token.
UNSPACED = r"[[\p{Han}\p{Hira}\p{Kana}ー\p{Thai}\p{Lao}\p{Khmr}\p{Mymr}]&&[\p{L}\p{Nl}]]"
_UNSPACED = regex.compile(rf"{UNSPACED}\p{{M}}*", regex.VERSION1)
_ELIDED = re.compile(r"\b([^\W\d_]+)'(?=[^\W\d_])")
_ALNUM = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}--\ufe0e\ufe0f\u20e3]*"
_END = r"(?![\p{L}\p{N}])"
# A dash after a word, a number or its unit joins two things; anywhere else it is a sign.
_SIGN = r"""(?:(?<![-.)\]%°+\#\p{L}\p{N}]|\d[\p{Sc}"'])|(?<=\d-|\butc|\bgmt))[-+]"""
_POINT = r"(?<![.)\p{L}\p{N}])\."
_FRACTION = "[¼-¾⅐-⅞]"
_NUMBER = rf"(?:(?:{_POINT})?\d++(?:[.,:/\u2044]\d++)*+{_FRACTION}?|{_FRACTION})"
_TOKEN = regex.compile(
    rf"""
      (?:https?://|www\.)[^"'<>()\[\]]*[\p{{L}}\p{{N}}]                 # a web address
    | (?<![-\w.+@])[\p{{L}}\p{{N}}][-\w.+]*+@\w[-\w]*+(?:\.\w[-\w]*)+\b  # an email address
    | (?<![-\w.])\p{{L}}[-\w]*+\.(?:com|org|net|io|gov|edu)\b(?![./]\w)
    | (?:{_SIGN})?(?:\d++(?:-\d++){{2,}}+|\d{{3}}-\d{{4}}|\d++-0\d++)(?![.,:/]?\d)  # 555-0142
    | (?:{_SIGN})?{_NUMBER}(?:st|nd|rd|th|(?<=\d0)s){_END}              # 21st, 1980s
    | (?:{_SIGN})?{_NUMBER}(?!\p{{L}}++\d|[_@]\w)                       # but not the 4 of 4b2
    | {_SIGN}\p{{Sc}}(?=\.?\d|$)
    | (?:usd|eur|gbp|inr|jpy|chf|cad|aud|rs)(?=\.?\d)
    | (?:a{{1,3}}|b{{1,3}}|ab|[cdfo])-(?![-\p{{L}}\p{{N}}\p{{Sc}}])     # a grade or a blood group
    | (?:{_POINT}(?=\p{{L}})|'(?=(?:s|d|m|re|ve|ll){_END}(?!')))?
      {_ALNUM}(?:(?:[.':/_!@&·\u00ad\u200c\u200d]|\*++|[$+\#](?=\p{{L}})){_ALNUM})*+
      (?:\+\+(?:\d++)?|\+(?!\d)|(?<=\b[a-g])[\#♯♭](?:{_ALNUM})?)?       # c++, disney+, f#
    | (?P<opening>(?<![\p{{L}}\p{{N}}])["'](?=[-+.\p{{Sc}}]?[\p{{L}}\p{{N}}]))
    | [-/"'&%‰°℃℉+@\#×÷±≤≥\p{{Sc}}] | (?<![-=\p{{L}}])[*<>^] | =
    """,
    regex.VERBOSE | regex.VERSION1,
)
_CLITICS = ("n't", "'s", "'d", "'m", "'re", "'ve", "'ll")
_OPENING = {'"': "“", "'": "‘"}
_OPERATORS = frozenset("*<>^=")
# These are part of a value beside a number, and mere punctuation anywhere else.
_NEEDS_NUMBER = _OPERATORS | frozenset("-/\"'“‘")
_ENDS_QUANTITY = regex.compile(r"[ap]\.?m|[%°\"'\p{Sc}]|[kcf]")
_IS_NUMBER = re.compile(rf"[-+]?\.?\d|{_FRACTION}")
_IS_CURRENCY = regex.compile(r"[-+]?\p{Sc}")
_NO_MEANING = b" .,!?'\"&():;"
_SILENT_IN_KEY = re.compile(r"(?<!\d)[.':/_!&·*](?!\d)|(?<=\d),(?=\d{3}(?!\d))")


def fold(text: str) -> str:
    """Lower case with plain quotes and dashes, character for character, so that offsets hold."""
    if text.isascii():
        return text.lower()
    return "".join(_PLAIN_MARKS.get(char) or char.lower()[0] for char in text)


def is_number(token: str) -> bool:
    """Whether a token opens with a number in digits, as `-18`, `.5` and `21st` do."""
    return bool(_IS_NUMBER.match(token))


def is_symbol(token: str) -> bool:
    """Whether a token is a mark that goes with a number, such as `$`, `%` or the dash of `2-3`."""
    return token != "&" and not any(map(str.isalnum, token))


def is_currency(token: str) -> bool:
    """Whether a token is a currency sign."""
    return bool(_IS_CURRENCY.fullmatch(token))


def is_unspaced(text: str) -> bool:
    """Whether a text opens with a character of a script that has no spaces, such as Chinese."""
    return not text.isascii() and bool(_UNSPACED.match(text))


def locate(text: str, words: Iterable[str]) -> list[tuple[int, int]] | None:
    """The character range of each word in `text`, in order; None if one is not there."""
    folded, ranges, position = fold(text), [], 0
    for word in words:
        start = folded.find(word if word.isascii() and word.islower() else fold(word), position)
        if start < 0:
            return None
        position = start + len(word)
        ranges.append((start, position))
    return ranges


@dataclass(frozen=True)
class Tokeniser:
    """Splits texts and joins them again. Each language has one, with its `Profile`'s two fields."""

    elisions: frozenset[str]
    quotes_whole: bool

    def tokenise(self, text: str) -> list[str]:
        """`What's -18°C at 6:45, Dr. Lee?` gives `what 's -18 ° c at 6:45 dr lee`."""
        folded = text.lower() if text.isascii() else fold(unicodedata.normalize("NFC", text))
        if folded.isascii() and folded.encode().translate(None, b" ").isalpha():  # most texts
            return folded.split()
        if self.elisions:
            folded = _ELIDED.sub(self._parted, folded)
        if not folded.isascii():
            spaced, count = _UNSPACED.subn(r" \g<0> ", folded)
            if not (self.quotes_whole and 2 * count < sum(map(str.isalpha, folded))):
                folded = spaced
        tokens = [token for word in folded.split() for token in _split_word(word)]
        return tokens if _NEEDS_NUMBER.isdisjoint(tokens) else list(_without_punctuation(tokens))

    def _parted(self, match: re.Match[str]) -> str:
        return f"{match[1]} " if match[1] in self.elisions else match[0]

    def text_key(self, text: str) -> str:
        """`I'd like Moon River!` and `i d like moonriver` are one text; `-4` and `4` are two."""
        if text.isascii() and (letters := text.encode().translate(None, _NO_MEANING)).isalpha():
            return letters.lower().decode()  # most texts
        key = ""
        for part in map(_key_part, self.tokenise(text)):
            is_new_number = not part.isalpha() and key[-1:].isdigit() and is_number(part)
            key += f" {part}" if is_new_number else part
        return key

    def join(self, tokens: Sequence[str]) -> str:
        gaps = (self._gap(*pair) for pair in pairwise(["", *tokens]))
        text = "".join(chain.from_iterable(zip(gaps, tokens, strict=True))).strip()
        is_spaced = text.count(" ") == len(tokens) - 1
        return text if is_spaced or self.tokenise(text) == list(tokens) else " ".join(tokens)

    def _gap(self, last: str, token: str) -> str:
        if is_unspaced(last) or is_unspaced(token):
            return ""
        if last in self.elisions and token[0] in "aàâeéèêhiîoôuy":
            return "'"
        return "" if self._is_clitic(token) or _is_attached(last, token) else " "

    def _is_clitic(self, token: str) -> bool:
        return "'" in token[:2] and self.tokenise(f"x{token}") == ["x", token]

    def value_range(
        self, text: str, tokens: Sequence[str], start: int, end: int
    ) -> tuple[int, int]:
        """The character range in `text` of the value `tokens[start:end]`, as it is written.

        It takes in a bracket or quote that the value opens or closes, as in `(212) 555-0100`, the
        last point of `p.m.`, and any sign that tokens of version 1 left out.
        """
        ranges = locate(text, tokens)
        if ranges is None:
            raise NoisyfsError(f"the tokens {' '.join(tokens)!r} do not spell the text {text!r}")
        first, last = ranges[start][0], ranges[end - 1][1]
        for left, right in locate(text, Tokeniser.tokenise(self, text)) or ():
            if left < first < right and not any(map(str.isalnum, text[left:first])):
                first = left
            if left < last < right and not any(map(str.isalnum, text[last:right])):
                last = right
        if re.fullmatch(r"(?:[a-z]\.)+[a-z]", tokens[end - 1]) and text[last : last + 1] == ".":
            last += 1
        for opening, closing in ("()", "[]", "“”", '""'):
            value = text[first:last]
            unclosed = value.count(opening) - value.count(closing)
            is_odd = opening == closing and value.count(opening) % 2 == 1
            if (unclosed < 0 or is_odd) and text[first - 1 : first] == opening:
                first -= 1
            elif (unclosed > 0 or is_odd) and text[last : last + 1] == closing:
                last += 1
        return first, last


# For texts of no stated language, such as a catalogue's. A key hardly depends on the language.
PLAIN_TOKENISER = Tokeniser(frozenset(), quotes_whole=True)
text_key = PLAIN_TOKENISER.text_key


@lru_cache(maxsize=WORDS)
def _split_word(word: str) -> tuple[str, ...]:
    if word.isalpha() or word.isdecimal():
        return (word,)
    tokens: list[str] = []
    for match in _TOKEN.finditer(word):
        core, clitics = match[0], []
        while clitic := next((c for c in _CLITICS if core.endswith(c) and core != c), ""):
            clitics.append(clitic)
            core = core.removesuffix(clitic)
        if clitics:
            tokens += (*_split_word(core), *reversed(clitics))
        else:
            tokens.append(_OPENING[core] if match["opening"] else core)
    return tuple(tokens)


def _without_punctuation(tokens: list[str]) -> Iterator[str]:
    """Keep the dash of `2-3`, the slash of `$5/day` and the inches of `12"`; drop the others."""
    before, last, open_quotes = "", "", set()
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if token in _NEEDS_NUMBER:
            number_follows = is_number(following) or is_currency(following)
            if token == "-":
                has_unit = (is_number(before) or before == "°") and _ENDS_QUANTITY.fullmatch(last)
                is_kept = number_follows and bool(is_number(last) or has_unit)
            elif token == "/":
                is_kept = is_number(last) and following[:1].isalnum()
            elif token in _OPERATORS:
                is_kept = number_follows
            elif token in _OPENING:
                is_kept = is_number(last) and _OPENING[token] not in open_quotes
                open_quotes.discard(_OPENING[token])
            else:
                is_kept = False
                open_quotes.add(token)
            if not is_kept:
                continue
        yield token
        before, last = last, token


def _is_attached(last: str, token: str) -> bool:
    if last.isalnum() and token.isalnum():
        return False
    return (
        (is_number(last) and token in ("%", "°", "-", "/", '"', "'"))
        or (last == "°" and token in ("c", "f"))
        or last in ("-", "/", "#")
        or token == "-"
        or (is_currency(last) and is_number(token))
        or (last == "@" and token.isalpha())
    )


@lru_cache(maxsize=WORDS)
def _key_part(token: str) -> str:
    if token in _NEEDS_NUMBER:
        return token
    plain = unicodedata.normalize("NFKC", re.sub(rf"(?<=\d)(?={_FRACTION})", " ", token))
    return _SILENT_IN_KEY.sub("", plain.casefold().replace("\u2044", "/"))
