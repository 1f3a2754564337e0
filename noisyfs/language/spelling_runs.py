"""Finds the stretches of a text in which something is spelled, or an e-mail address is said."""

from collections.abc import Iterator, Sequence
from heapq import nsmallest
from itertools import combinations
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from noisyfs.language import Language
from noisyfs.language.spelling import alphabet_of, spelling_of
from noisyfs.language.spelling_steps import LetterStep, Way, Word, read_words, sign_at

_LONGEST_RUN = 80  # and characters, of a run; more than that is no value
_CONTEXT = 3  # words on each side that may be part of the value, as in "data G P T"
_WIDEST_GAP = 2  # words between two signs of spelling
_MOST_BETWEEN = 4  # words between a word and its spelling
_LEAST_LIKENESS = 0.65  # of a word and its spelling, by letters or by sounds


class Run(NamedTuple):
    """Some spelling, with the words around it.

    Attributes:
        core: The places in `words` from the first sign of spelling to the last.
        address: The e-mail address that the core says, if it says one.
    """

    words: Sequence[Word]
    core: range
    address: str = ""

    @property
    def spelled(self) -> Sequence[Word]:
        """The words of the core."""
        return self.words[self.core.start : self.core.stop]

    @property
    def size(self) -> int:
        """About how many characters are spelled."""
        steps = (word.steps[0] for word in self.spelled if word.steps)
        return sum(len(step.characters) for step in steps)

    def pieces(self, last_way: Way) -> list["Run"]:
        """Cut the run at each word that is read in a later way, in case it is not one value."""
        return list(_runs(self.words, 0, last_way))

    def readings(self, count: int) -> list[str]:
        """Give the likeliest ways to read the core, the usual one first."""
        return readings_of(self.spelled, count)


def readings_of(words: Sequence[Word], count: int) -> list[str]:
    """Give the likeliest strings of letters and digits that some words spell."""
    paths: list[list[tuple[int, str]]] = [[(0, "")], *([] for _ in words)]
    for n, word in enumerate(words):
        best = nsmallest(count, paths[n])
        for rank, (size, characters, way) in enumerate(
            word.steps or [LetterStep(1, "", Way.SILENT)]
        ):
            if n + size <= len(words) and way != Way.INITIAL:
                paths[n + size] += [(cost + rank, so_far + characters) for cost, so_far in best]
    return list(dict.fromkeys(reading for _, reading in nsmallest(count, paths[-1])))


def find_runs(text: str, language: Language, is_answer: bool = False) -> list[Run]:
    """Find each stretch of a text that may be spelled.

    Args:
        is_answer: Whether the text answers a question, so that all its spelling is of one value.
    """
    words = read_words(text, language)
    runs, done, widest = [], 0, _LONGEST_RUN if is_answer else _WIDEST_GAP
    for address in _addresses(text, words, language):
        runs += [*_runs(words[done : address.core.start], widest), _with_context(address)]
        done = address.core.stop
    runs += _runs(words[done:], widest)
    return [run for run in runs if len(run.core) <= _LONGEST_RUN and run.size <= _LONGEST_RUN]


def _runs(words: Sequence[Word], widest_gap: int, last_way: Way = Way.SILENT) -> Iterator[Run]:
    groups: list[list[range]] = []  # of signs of spelling
    end = 0
    for n, word in enumerate(words):
        if word.is_sign_of_spelling and n >= end:
            gap = [w for w in words[end:n] if not w.steps or w.steps[0].way > last_way]
            if not groups or len(gap) > widest_gap or not all(other.steps for other in gap):
                groups.append([])
            end = min(n + word.steps[0].size, len(words))
            groups[-1].append(range(n, end))
    for first, *others in groups:
        step = words[first.start].steps[0]
        is_chunk = step.way == Way.WRITTEN and len(step.characters) > 1 + step.characters.isdigit()
        if others or is_chunk or _has_letter_beside(words, first.start):
            yield _with_context(Run(words, range(first.start, [first, *others][-1].stop)))


def _has_letter_beside(words: Sequence[Word], n: int) -> bool:
    """Whether a word stands next to a letter, even "a" or "I", as in "gate A 7"."""
    steps = (w.steps[0] for w in (*words[max(n - 1, 0) : n], *words[n + 1 : n + 2]) if w.steps)
    return any(step.way <= Way.NAMED and step.characters.isalpha() for step in steps)


def _with_context(run: Run) -> Run:
    """Keep only the words near the core. Those that may be letters do not count as distance."""
    words, start, stop = run.words, run.core.start, run.core.stop
    while start and run.core.start - start < _CONTEXT and _may_be_letter(words[start - 1]):
        start -= 1
    while stop < len(words) and stop - run.core.stop < _CONTEXT and _may_be_letter(words[stop]):
        stop += 1
    start = max(start - _CONTEXT - _MOST_BETWEEN, 0)
    core = range(run.core.start - start, run.core.stop - start)
    return Run(words[start : stop + _CONTEXT], core, run.address)


def _may_be_letter(word: Word) -> bool:
    return bool(word.steps) and word.steps[0].way <= Way.CHUNK


def _addresses(text: str, words: Sequence[Word], language: Language) -> Iterator[Run]:
    """Find "ana dot ruiz at example dot com", in any mix of words, letters and signs."""
    spellings, done = tuple(word.spelling for word in words), 0
    signs = alphabet_of(language).signs
    if "@" not in text and not any("@" in signs[said] for said in signs if said[0] in spellings):
        return
    parts = list(_parts(text, words, spellings, language))
    for at, part in enumerate(parts):
        if part.text != "@" or not done < at < len(parts) - 1:
            continue
        first, last = at - 1, at + 1
        while first > done and _are_joined(parts[first - 1], parts[first]):
            first -= 1
        has_dot = False
        while last + 1 < len(parts) and parts[last + 1].text != "@":
            has_dot |= parts[last].text == "."
            if has_dot and not _are_joined(parts[last], parts[last + 1]):
                break
            if not has_dot and last - at > _CONTEXT and not _are_joined(*parts[last : last + 2]):
                break
            last += 1
        address = "".join(part.text for part in parts[first : last + 1])
        name, _, domain = address.partition("@")
        if name[:1].isalnum() and "." in domain and domain.rpartition(".")[2].isalpha():
            done, span = last + 1, range(parts[first].start, parts[last].end)
            yield Run(_as_said(words, parts[first : last + 1]), span, address)


class _Part(NamedTuple):
    """A word, a letter or a sign of an address."""

    start: int  # in words
    end: int
    text: str
    is_spelled: bool
    is_attached: bool  # to the part before it, with no space


def _parts(
    text: str, words: Sequence[Word], spellings: tuple[str, ...], language: Language
) -> Iterator[_Part]:
    n, is_after_sign = 0, False
    while n < len(words):
        word = words[n]
        gap = text[words[n - 1].end : word.start] if n else " "
        step = (
            word.steps[0]
            if word.steps
            else LetterStep(1, spelling_of(text[slice(*word[:2])]), Way.WORD)
        )
        # "Mike" and "a" are letters only beside other letters.
        is_letter = step.size > 1 or _has_letter_beside(words, n) or not step.characters.isalpha()
        is_spelled = step.way <= Way.NAMED and is_letter
        size, said = (step.size, step.characters) if is_spelled else (1, word.spelling)
        if sign := sign_at(spellings, n, language):
            (size, said), is_spelled = sign, False
        elif gap in ("-", ".") and not (is_after_sign or (is_spelled and len(said) == 1)):
            yield _Part(n, n, gap, False, True)
        is_after_sign = bool(sign)
        yield _Part(n, n + size, said or step.characters, is_spelled, " " not in gap)
        n += size


def _are_joined(left: _Part, right: _Part) -> bool:
    if "@" in (left.text, right.text):
        return False
    has_sign = not (left.text.isalnum() and right.text.isalnum())
    is_numbered = right.text.isdigit()  # "jack 42"
    return has_sign or right.is_attached or is_numbered or (left.is_spelled and right.is_spelled)


def _as_said(words: Sequence[Word], parts: Sequence[_Part]) -> list[Word]:
    """Leave each part of an address the one reading that it was given."""
    changed = list(words)
    for start, end, said, _, _ in parts:
        if end > start:
            step = LetterStep(end - start, spelling_of(said), Way.NAMED)
            changed[start] = words[start]._replace(steps=(step,), is_sign_of_spelling=True)
    return changed


def said_before(run: Run, spelling: str, language: Language) -> tuple[range, int]:
    """Find the words that a spelling repeats, as in "Grey, that's G-R-E-Y".

    Returns:
        Their places, which may be none; and the place where "that's" or the spelling starts.
    """
    if run.address or len(run.core) < 3 or not spelling.isalpha():
        return range(0), run.core.start
    between = alphabet_of(language).before_spelling | language.fillers
    words, end = run.words, run.core.start
    while end and run.core.start - end < _MOST_BETWEEN and words[end - 1].spelling in between:
        end -= 1
    best, likeness = range(0), _LEAST_LIKENESS
    for first, last in combinations(range(max(end - _CONTEXT, 0), end + 1), 2):
        said = [word.spelling for word in words[first:last]]
        if between.isdisjoint(said) and language.function_words.isdisjoint(said):
            alike = _likeness(said, spelling, language)
            best, likeness = (range(first, last), alike) if alike > likeness else (best, likeness)
    return best, end


def _likeness(said: Sequence[str], spelling: str, language: Language) -> float:
    if not all(word.isalpha() and len(word) > 1 for word in said):
        return 0
    by_letters = Levenshtein.normalized_similarity("".join(said), spelling)
    sounds = (language.sound_of(words).classes for words in (said, [spelling]))
    return max(by_letters, Levenshtein.normalized_similarity(*sounds))


def is_spelling_of(said: Sequence[str], value: Sequence[str], language: Language) -> bool:
    """Whether some tokens spell a value by code words, by "b for Bob" or by "double l".

    Every word must be part of the spelling, so that "delta" alone is not `d`.
    """
    alphabet, wanted = alphabet_of(language), spelling_of("".join(value))
    if len(wanted) < 3 or not all(token.isalnum() for token in value):
        return False
    marks = (alphabet.code_words, alphabet.repeats, {link[:1] for link in alphabet.as_in})
    if not any((spelling_of(token),) in table for token in said for table in marks):
        return False
    words = read_words(" ".join(said), language)
    sure = [w._replace(steps=tuple(s for s in w.steps if s.way <= Way.HOMOPHONE)) for w in words]
    ends = {(0, 0)}
    for n, word in enumerate(sure):
        for done in [done for place, done in ends if place == n]:
            steps = (step for step in word.steps if wanted.startswith(step.characters, done))
            ends |= {(n + step.size, done + len(step.characters)) for step in steps}
    is_named = any(
        w.steps and w.steps[0].way == Way.NAMED and w.steps[0][1].isalpha() for w in words
    )
    return is_named and (len(words), len(wanted)) in ends
