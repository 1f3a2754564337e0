"""Counts the slot values that come through."""

from collections.abc import Iterable, Sequence

from noisyfs.language.readings import same_value

Value = tuple[str, Sequence[str]]  # a label and its tokens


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
