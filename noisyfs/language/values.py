"""Decides when two slot values are the same, and which values a hypothesis keeps."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from noisyfs.language.readings import ABBREVIATIONS, is_plain_word, letters, readings

Value = tuple[str, Sequence[str]]  # a label and its tokens


@lru_cache(maxsize=100_000)
def _spellings(token: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(letters, readings(token))))


def same_value(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two token sequences can be read aloud alike, whatever their spelling and spacing."""
    if tuple(first) == tuple(second):
        return True
    joined = "".join(first), "".join(second)
    if is_plain_word(joined[0] + joined[1]) and ABBREVIATIONS.keys().isdisjoint((*first, *second)):
        return joined[0] == joined[1]
    sides = [list(map(_spellings, first)), list(map(_spellings, second))]
    # A state: the tokens read on each side, and what either has said beyond the other.
    states, seen = [(0, 0, "", "")], set()
    while states:
        if (state := states.pop()) in seen:
            continue
        seen.add(state)
        read, ahead = list(state[:2]), list(state[2:])
        if not any(ahead) and read == [len(first), len(second)]:
            return True
        for side in (0, 1):
            if ahead[side] or read[side] == len(sides[side]):
                continue
            other = ahead[1 - side]
            for said in sides[side][read[side]]:
                if said.startswith(other) or other.startswith(said):
                    rest = [said[len(other) :], other[len(said) :]]
                    step = (read[0] + 1 - side, read[1] + side)
                    states.append((*step, rest[side], rest[1 - side]))
    return False


def kept_values(reference: Iterable[Value], found: Iterable[Value]) -> list[bool]:
    """For each reference value, whether `found` holds it under the same label."""
    unused, kept = list(found), []
    for label, tokens in reference:
        for index, (found_label, found_tokens) in enumerate(unused):
            if found_label == label and same_value(tokens, found_tokens):
                del unused[index]
                kept.append(True)
                break
        else:
            kept.append(False)
    return kept
