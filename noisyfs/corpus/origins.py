"""Traces rows to the template or row that they were made from, so that no split parts them."""

import re
from collections.abc import Mapping
from dataclasses import replace

from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import text_key

# The column, JSON key or Rasa metadata that holds the text of a row's source.
DERIVED_FROM = "derived_from"
SOURCE_FIELDS = (DERIVED_FROM, "heard_from", "simulated_from")
_VARIANT_ID = re.compile(r"(.+)~(?:heard|simulated)-\d+")


def with_origins(rows: list[Utterance], own_ids: Mapping[tuple[str, str], int]) -> list[Utterance]:
    """Give all rows that are linked, directly or through others, one source.

    A row is linked to the text that it names as its source, or to the row that its id names, as
    `7~heard-1` names 7. `own_ids` gives the index of each row by its file and its id there.
    """
    sources = [row.source for row in rows]
    in_any_file = {id: index for (_, id), index in own_ids.items()}
    for (part, id), index in own_ids.items():
        if not sources[index] and "~" in id and (match := _VARIANT_ID.fullmatch(id)):
            parent = own_ids.get((part, match[1]), in_any_file.get(match[1]))
            sources[index] = f"row {match[1]}" if parent is None else rows[parent].text
    if not any(sources):
        return rows
    keys = [text_key(row.text) for row in rows]
    families = _Families()
    for key, source in zip(keys, sources, strict=True):
        if source:
            families.join(key, source)
    origins = (families.origin(key, row.text) for key, row in zip(keys, rows, strict=True))
    return [
        row if origin == row.source else replace(row, source=origin)
        for row, origin in zip(rows, origins, strict=True)
    ]


class _Families:
    """Disjoint sets of texts, by `text_key`. The root of a set is the source of all the rest."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._texts: dict[str, str] = {}

    def join(self, key: str, source: str) -> None:
        source_key = text_key(source)
        self._texts.setdefault(source_key, source)
        self._parents[self._root(key)] = self._root(source_key)

    def origin(self, key: str, text: str) -> str:
        """The source for a row with this text; "" if it stands alone or is the source itself."""
        origin = self._texts.get(self._root(key), "")
        return "" if origin == text else origin

    def _root(self, key: str) -> str:
        while (parent := self._parents.get(key, key)) != key:
            self._parents[key] = self._parents.get(parent, parent)  # halve the path
            key = self._parents[key]
        return key
