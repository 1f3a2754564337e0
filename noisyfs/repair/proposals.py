"""Gathers the known values that a text holds, and the changes that would make it hold others."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from noisyfs.language.sounds import Sound, join
from noisyfs.repair.lexicon import Entry, Lexicon, Tokens
from noisyfs.repair.nearness import near_pairs
from noisyfs.repair.transcript import Transcript

# Nearer than this, for each way to read it, a stretch may be the wording written another way.
_SAME_EDITS = 1.0


class Match(NamedTuple):
    """A stretch of tokens, and the catalogue's entry that it is or may be."""

    start: int
    end: int
    entry: Entry

    def overlaps(self, other: "Proposal") -> bool:
        return self.start < other.end and other.start < self.end

    def is_plural(self, heard: Transcript) -> bool:
        """Whether the stretch is the wording, counted, as in "two lattes"."""
        (*first, last), (*others, single) = heard.tokens[self.start : self.end], self.entry.tokens
        is_inflected = first == others and last in (f"{single}s", f"{single}es")
        before = heard.tokens[max(self.start - 2, 0) : self.start]
        return is_inflected and heard.language.has_quantity(before)


class Proposal(NamedTuple):
    """Other words for a stretch of tokens.

    Attributes:
        entries: The known wordings among those words.
        text: The words as they are written, if they are more than one entry's wording.
    """

    start: int
    end: int
    tokens: Tokens
    entries: tuple[Entry, ...]
    text: str = ""

    def overlaps(self, other: "Proposal") -> bool:
        return self.start < other.end and other.start < self.end

    @classmethod
    def of(cls, match: Match) -> "Proposal":
        return cls(match.start, match.end, match.entry.tokens, (match.entry,))


def exact_matches(lexicon: Lexicon, tokens: Tokens, more: Sequence[Entry] = ()) -> list[Match]:
    """Find the stretches that are a known wording, or one of `more`, token for token."""
    others = {entry.tokens: entry for entry in more}
    reach = max([lexicon.reach, *map(len, others)])
    return [
        Match(start, end, entry)
        for start in range(len(tokens))
        for end in range(start + 1, min(start + reach, len(tokens)) + 1)
        if (entry := lexicon.get(tokens[start:end]) or others.get(tokens[start:end]))
    ]


def outermost(matches: Sequence[Match]) -> list[Match]:
    """Keep the longest of any that overlap, in the text's order."""
    kept, taken = [], set[int]()
    for match in sorted(matches, key=lambda each: each.start - each.end):
        if taken.isdisjoint(positions := range(match.start, match.end)):
            kept.append(match)
            taken.update(positions)
    return sorted(kept, key=lambda match: match.start)


def by_sound(
    lexicon: Lexicon, heard: Transcript, exact: Sequence[Match], preferred: Sequence[Entry]
) -> tuple[list[Match], list[Proposal]]:
    """Search for the wordings that sound like a stretch, or that another hypothesis has there.

    Returns:
        Those that are the same value as the stretch, as `12 oz` is `twelve ounce`; and the rest.
    """
    tokens, known = heard.tokens, {match[:2] for match in exact}
    same, near = [], {}
    pairs = list(near_pairs(lexicon, heard, preferred, known))
    pairs += [(n, n + 1, e, 0.0) for n, token in enumerate(tokens) for e in lexicon.spelt(token)]
    for start, _, entry, edits in list(pairs):  # `25 milligrams` sounds little like `25 m g`
        whole = tokens[start : start + len(entry.tokens)]
        if whole[0] == entry.tokens[0] and _is_same(lexicon, whole, entry, math.inf):
            pairs.append((start, start + len(whole), entry, edits))
    for other in heard.other_tokens:
        listed = outermost(exact_matches(lexicon, other))
        if new := [match for match in listed if not contains(tokens, match.entry.tokens)]:
            places = _places(lexicon.sounds(other), lexicon.sounds(tokens))
            pairs += [(places[start], places[end], entry, 0.0) for start, end, entry in new]
    for start, end, entry, edits in pairs:
        start, end = _widened(tokens, start, end, entry.tokens) if start < end else (start, end)
        if start == end or tokens[start:end] == entry.tokens:
            continue
        match, stretch = Match(start, end, entry), tokens[start:end]
        is_same = _is_same(lexicon, stretch, entry, edits)
        if (start, end) not in known and (is_same or match.is_plural(heard)):
            same.append(match)
        else:
            near[start, end, entry.tokens] = Proposal.of(match)
    respelt = {match[:2] for match in same}
    return same, [proposal for proposal in near.values() if proposal[:2] not in respelt]


def _widened(tokens: Tokens, start: int, end: int, wording: Tokens) -> tuple[int, int]:
    """Take in a neighbour that the wording would repeat, as in "dark rose" and "a moxie cillin"."""
    before, first = tokens[start - 1] if start else "", tokens[start]
    is_first_letter = len(before) == 1 and wording[0].startswith(before + first[0])
    start -= is_first_letter or before == wording[0] != first
    return start, end + (end < len(tokens) and tokens[end] == wording[-1] != tokens[end - 1])


def _is_same(lexicon: Lexicon, stretch: Tokens, entry: Entry, edits: float) -> bool:
    """Whether a stretch is a wording, written another way. Only likely ones get the slow test."""
    language = lexicon.language
    is_likely = (
        edits < _SAME_EDITS * max(len(language.readings(token)) for token in stretch)
        or "".join(stretch) == "".join(entry.tokens)
        or (stretch[0] == entry.tokens[0] and language.has_quantity(stretch[:1]))
    )
    return is_likely and all(language.same_value(stretch, entry.tokens, s) for s in entry.meanings)


def from_hypothesis(
    lexicon: Lexicon, heard: Transcript, known: Sequence[Match], other: Transcript
) -> Iterator[Proposal]:
    """Propose each stretch in which the biased hypothesis, `other`, has values that differ."""
    exact = exact_matches(lexicon, other.tokens)
    values = outermost([*exact, *by_sound(lexicon, other, exact, ())[0]])
    # A value is one unit, so that `12 oz` is `twelve ounce`, and no value is changed in part.
    ours, our_edges = _units(heard.tokens, outermost(known))
    theirs, their_edges = _units(other.tokens, values)
    blocks = Levenshtein.opcodes(ours, theirs).as_matching_blocks()
    done = 0, 0
    for block in blocks:
        (a, b), done = done, (block.a + block.size, block.b + block.size)
        if not any(their_edges[b] <= value.start < their_edges[block.b] for value in values):
            continue
        if a == block.a:  # words that were not heard at all come with the word before them
            a, b = a - 1, b - 1
        start, end, first, last = (
            our_edges[a],
            our_edges[block.a],
            their_edges[b],
            their_edges[block.b],
        )
        if a >= 0:
            inside = [value for value in values if first <= value.start < last]
            text, tokens = "", tuple(" ".join(theirs[b : block.b]).split())
            if inside[0][:2] != (first, last):
                text = other.text[slice(*other.place(first, last))]
            yield Proposal(start, end, tokens, tuple(value.entry for value in inside), text)


def contains(tokens: Tokens, part: Tokens) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(tokens)} "


def _units(tokens: Tokens, values: Sequence[Match]) -> tuple[list[str], list[int]]:
    """Cut a text into its values and its other tokens. Return them, and the edges between."""
    starting, units, edges = {value.start: value for value in values}, [], [0]
    while (start := edges[-1]) < len(tokens):
        value = starting.get(start)
        units.append(" ".join(value.entry.tokens) if value else tokens[start])
        edges.append(value.end if value else start + 1)
    return units, edges


def _places(sounds: Sequence[Sound], others: Sequence[Sound]) -> list[int]:
    """For each gap between the tokens of one text, the gap in another that lines up with it."""
    lined_up = []
    for step in Levenshtein.opcodes(join(sounds).classes, join(others).classes):
        moves = step.tag != "delete"
        lined_up += [step.dest_start + n * moves for n in range(step.src_end - step.src_start)]
    gaps, other_gaps = ([0, *accumulate(len(s.classes) for s in side)] for side in (sounds, others))
    lined_up.append(other_gaps[-1])
    wanted = [lined_up[gap] if gap else 0 for gap in gaps]
    return [min(range(len(other_gaps)), key=lambda n: abs(other_gaps[n] - at)) for at in wanted]
