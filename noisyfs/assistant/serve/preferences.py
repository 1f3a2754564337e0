"""Turns the hints that recognisers take, a prompt and keywords, into the repair's `prefer`."""

from collections.abc import Iterator, Mapping, Sequence

from noisyfs.corpus.catalogue import Value
from noisyfs.repair.file import Repair

_MOST_TOKENS_OF_A_VALUE = 8


def preferences(
    repair: Repair, prefer: Mapping[str, Sequence[Value]], prompt: str, keywords: Sequence[str]
) -> dict[str, list[Value]]:
    """Add to `prefer` each known value that is one of the keywords, or is named in the prompt."""
    found = {slot: list(values) for slot, values in prefer.items()}
    for wording in (*keywords, *_wordings_in(prompt, repair)):
        for slot, value in repair.catalogue.meanings(wording):
            if slot and value not in found.setdefault(slot, []):
                found[slot].append(value)
    return found


def _wordings_in(prompt: str, repair: Repair) -> Iterator[str]:
    """The longest wording at each place, so that "iced coffee" does not also name "coffee"."""
    tokens, start = repair.language.tokenise(prompt), 0
    while start < len(tokens):
        ends = range(min(start + _MOST_TOKENS_OF_A_VALUE, len(tokens)), start, -1)
        for end in ends:
            if repair.catalogue.meanings(wording := repair.language.join_tokens(tokens[start:end])):
                yield wording
                break
        start = end
