"""Writes YAML that Rasa loads as it is meant."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import yaml

from noisyfs.core.errors import listing
from noisyfs.core.groups import grouped
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.formats.markup import rasa_problem, to_rasa
from noisyfs.corpus.origins import DERIVED_FROM
from noisyfs.corpus.utterance import Utterance

logger = logging.getLogger(__name__)

# Rasa reads YAML 1.2, where `08` and `1e3` are numbers, and expands `${NAME}` unless it is quoted.
_PLAIN = re.compile(r"[^\W\d](?:[\w ./,;'?!-]*[\w.?!])?")
# Before it parses a file, Rasa decodes `\u007d` wherever the backslash is not itself escaped.
_UNICODE_ESCAPE = re.compile(r"\\[uU]")


def _fits_a_block(line: str) -> bool:
    return line.isprintable() and not _UNICODE_ESCAPE.search(line)


class _BlockDumper(yaml.SafeDumper):
    """Writes text of several lines as a `|` block, and quotes what Rasa would not take as text."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        lines = data.removesuffix("\n").split("\n")
        # After a block that ends in an empty line, PyYAML would end the document.
        is_block = "\n" in data and lines[-1] and all(map(_fits_a_block, lines))
        style = "|" if is_block else None if _PLAIN.fullmatch(data) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_BlockDumper.add_representer(str, _BlockDumper.represent_str)


def block_yaml(document: Any) -> str:
    """Write a document as YAML in the style of Rasa's files, with examples in `|` blocks."""
    return yaml.dump(
        document, Dumper=_BlockDumper, sort_keys=False, allow_unicode=True, width=10**9
    )


def example_problem(row: Utterance) -> str | None:
    """Why Rasa would reject or misread this row; None if it reads it well."""
    if row.intent.count("/") > 1:
        return "Rasa allows one / in an intent's name"
    return rasa_problem(row.pieces)


def rasa_lines(rows: Sequence[Utterance], listed: Catalogue | None = None) -> Iterator[str]:
    """Yield a file of NLU data: the rows, which must have no `example_problem`, then the lists."""
    yield 'version: "3.1"\nnlu:\n'
    for (intent, source), group in grouped(rows, lambda row: (row.intent, row.source)).items():
        metadata = {"metadata": {DERIVED_FROM: source}} if source else {}
        yield from _block({"intent": intent, **metadata}, [to_rasa(row.pieces) for row in group])
    listed = listed or Catalogue()
    synonyms = _synonyms(rows, listed)
    for value, wordings in grouped(synonyms, synonyms.get).items():
        yield from _block({"synonym": value}, wordings)
    for slot in listed.slots:
        known = (text for texts in listed.values(slot).values() for text in texts)
        if entries := list(dict.fromkeys(" ".join(text.split()) for text in known)):
            yield from _block({"lookup": slot}, entries)


def _block(head: dict[str, Any], examples: list[str]) -> Iterable[str]:
    if all(map(_fits_a_block, examples)):
        # The usual case, written directly, since PyYAML's emitter is slow.
        return (block_yaml([head]), "  examples: |\n", *(f"    - {text}\n" for text in examples))
    if "intent" in head:  # the long form also holds line breaks
        return [block_yaml([head | {"examples": [{"text": text} for text in examples]}])]
    return [block_yaml([head | {"examples": "".join(f"- {text}\n" for text in examples)}])]


def _synonyms(rows: Sequence[Utterance], listed: Catalogue) -> dict[str, str]:
    """The listed synonyms that Rasa's one table can hold: those with one meaning in every slot."""
    meanings: dict[str, set[str]] = {}
    pairs = [(text, str(value)) for _, value, text in listed.entries()]
    pairs += [(text, str(value)) for text, value in (listed.shared_synonyms or {}).items()]
    marked = {piece for row in rows if row.spans for piece in row.pieces if piece.slot}
    for text, value in (*pairs, *((piece.text, str(listed.value_of(piece))) for piece in marked)):
        meanings.setdefault(text.lower(), set()).add(value.lower())
    if clashes := sorted(text for text, values in meanings.items() if len(values) > 1):
        logger.warning(
            "Rasa has one table of synonyms for all slots, so it will give one value to each of "
            f"these wordings, which have several: {listing(clashes)}"
        )
    kept: dict[str, tuple[str, str]] = {}
    for text, value in pairs:
        if text != value and len(meanings[text.lower()]) == 1:
            kept.setdefault(text.lower(), (" ".join(text.split()), value))
    return dict(kept.values())
