"""BIO tags and the spans that they stand for."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from noisyfs.core.errors import NoisyfsError


class Span(NamedTuple):
    label: str
    start: int
    end: int  # exclusive


def is_tag(tag: object) -> bool:
    return tag == "O" or (isinstance(tag, str) and tag[:2] in ("B-", "I-") and len(tag) > 2)


def spans_of(tags: Sequence[str]) -> list[Span]:
    """Read spans as conlleval does: an `I-` that continues nothing opens a span."""
    spans, label, start, continuation = [], "", 0, ""
    for index, tag in enumerate(tags):
        if tag == "O":
            if label:
                spans.append(Span(label, start, index))
                label = ""
        elif label and tag == continuation:
            continue
        elif not is_tag(tag):
            raise NoisyfsError(f"{tag!r} is not a BIO tag (O, B-slot or I-slot)")
        else:
            if label:
                spans.append(Span(label, start, index))
            label, start, continuation = tag[2:], index, f"I{tag[1:]}"
    if label:
        spans.append(Span(label, start, len(tags)))
    return spans


def tags_of(spans: Iterable[Span], length: int) -> list[str]:
    tags = ["O"] * length
    for label, start, end in spans:
        tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return tags


@lru_cache(maxsize=100_000)
def legal_tags(tags: tuple[str, ...]) -> tuple[str, ...]:
    """The same spans, each opened by `B-`. Rows with equal tags then share one tuple."""
    return tuple(tags_of(spans_of(tags), len(tags)))


def check_lengths(tokens: Sequence[str], tags: Sequence[str]) -> None:
    if len(tokens) != len(tags):
        raise NoisyfsError(f"{len(tokens)} tokens but {len(tags)} tags")
