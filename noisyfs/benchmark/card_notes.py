"""Carries what people wrote into a dataset card over to the card that replaces it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

import yaml

_HEADER = re.compile(r"^---\n(.*?\n)---\n", re.MULTILINE | re.DOTALL)


def with_edits(card: str, edited: str, generated: Sequence[str]) -> str:
    """Merge people's changes into a new card.

    Args:
        card: The new card.
        edited: The card as people left it.
        generated: What noisyfs may have written before they did; a kill can leave that in doubt.
    """
    if edited in generated:
        return card
    (header, body), (their_header, their_body) = _parts(card), _parts(edited)
    their_lines = set(their_body)
    bases = map(_parts, generated)
    old_header, old_body = max(bases, key=lambda base: len(their_lines.intersection(base[1])))
    fields, old_fields = _fields(header) or {}, _fields(old_header) or {}
    if (their_fields := _fields(their_header)) is None:  # what is not YAML is kept as text
        their_body += [line for line in their_header if line not in old_header]
    for name, value in (their_fields or {}).items():
        if name != "configs" and value != old_fields.get(name):
            if name == "tags" and isinstance(value, list):
                value = [
                    *fields[name],
                    *(t for t in value if t not in old_fields[name] + fields[name]),
                ]
            fields[name] = value
    merged = "".join(f"{line}\n" for line in _merged(old_body, their_body, body))
    return f"---\n{yaml.safe_dump(fields, sort_keys=False)}---\n{merged}"


def _parts(card: str) -> tuple[list[str], list[str]]:
    """The lines of a card's YAML header, and all its other lines."""
    found = _HEADER.search(card)
    if not found or (found.start() and "configs:" not in found[1]):
        return [], card.splitlines()
    return found[1].splitlines(), (card[: found.start()] + card[found.end() :]).splitlines()


def _fields(header: list[str]) -> dict[str, Any] | None:
    try:
        fields = yaml.safe_load("\n".join(header))
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


def _merged(old: list[str], theirs: list[str], new: list[str]) -> Iterator[str]:
    """`new`, with each change from `old` to `theirs` in its place. Lines they deleted come back."""
    places, replaced = {0: 0, len(old): len(new)}, set[int]()  # indices of `new`, by those of `old`
    kept = {
        block.a + n: block.b + n
        for block in _matcher(old, new).get_matching_blocks()
        for n in range(block.size)
    }
    for index in range(1, len(old)):
        places[index] = kept.get(index, kept.get(index - 1, places[index - 1] - 1) + 1)
    notes: dict[int, list[str]] = defaultdict(list)
    ours = {line.rstrip() for line in (*old, *new)} - {""}
    for kind, start, end, first, last in _matcher(old, theirs).get_opcodes():
        if kind in ("insert", "replace") and any(
            line.strip() and line.rstrip() not in ours for line in theirs[first:last]
        ):
            notes[places[start]] += theirs[first:last]
            if end - start <= last - first:  # lines that they rewrote, and did not just drop
                replaced |= {kept[index] for index in range(start, end) if index in kept}
    for index in range(len(new) + 1):
        yield from notes[index]
        if index < len(new) and index not in replaced:
            yield new[index]


def _matcher(first: list[str], second: list[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, [*map(str.rstrip, first)], [*map(str.rstrip, second)], False)
