"""Reads TOP and TOPv2: tables with a column of trees like `[IN:GET_EVENT [SL:DATE today ] ]`."""

import re
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.records import cell_rows
from noisyfs.core.spans import Span, tags_of
from noisyfs.core.textfiles import MAX_DEPTH, filled_lines, place
from noisyfs.corpus.corpus import PROVISIONAL, Rows, SetAside
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import locate

TREE_START = re.compile(r"""(?:^|([\t,;|]))\s*"?\[IN:""", re.IGNORECASE)


def read_top(path: Path) -> Rows:
    """Read the flat trees. Those with nested intents do not fit BIO tags, and are set aside."""
    first_line, match = next(
        (number, match) for number, line in filled_lines(path) if (match := TREE_START.search(line))
    )
    for number, cells in cell_rows(path, match[1] or "\t", skip=first_line - 1):
        where = place(path, number)
        tree = next((cell for cell in cells if cell[:4].upper() == "[IN:"), None)
        if tree is None and "semantic_parse" in map(str.lower, cells):
            continue
        with located(where):
            if tree is None:
                raise NoisyfsError("expected a tree that starts with [IN:")
            row = _parse(tree, cells)
        yield where, row


def _parse(tree: str, cells: list[str]) -> Utterance | SetAside:
    """Turn a tree into an utterance, whose text is taken from the row's other cells."""
    words: list[str] = []
    opened: list[tuple[str, int]] = []
    closed: list[Span] = []
    is_flat = True
    for part in tree.split():
        if part[:4].upper() in ("[IN:", "[SL:"):
            is_flat &= len(opened) == (0 if part[1] in "Ii" else 1)
            opened.append((part[1:], len(words)))
            if len(opened) > MAX_DEPTH:
                raise NoisyfsError(f"the tree is nested deeper than {MAX_DEPTH} levels")
        elif not opened:
            raise NoisyfsError("the tree goes on after its last bracket")
        elif part == "]":
            closed.append(Span(*opened.pop(), len(words)))
        else:
            words.append(part)
    if opened:
        raise NoisyfsError(f"the tree does not close {opened[-1][0]}")
    if not is_flat:
        return SetAside("nested intents")
    *slots, root = closed
    tags = tags_of([slot for slot in slots if slot.end > slot.start], len(words))
    # The text is a column that holds the tree's words, by preference one that is not tokenised.
    written = [cell for cell in cells if cell is not tree and locate(cell, words)]
    text = min(written, key=lambda cell: cell == " ".join(words), default="")
    return Utterance.from_words(words, tags, root.label, text, language=PROVISIONAL)
