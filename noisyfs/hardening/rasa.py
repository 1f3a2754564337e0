"""Adds variants to Rasa's YAML, and leaves every byte of the original as it is."""

import json
from collections.abc import Sequence
from typing import Any

import yaml

from noisyfs.core.groups import grouped
from noisyfs.core.tokens import tokenise
from noisyfs.corpus.export import block_yaml
from noisyfs.corpus.formats.markup import to_rasa
from noisyfs.corpus.formats.rasa import listed_values, nlu_sections
from noisyfs.hardening.copies import Copy, as_written
from noisyfs.hardening.variants import Variant, Wordings

_BOM = "\ufeff"


class RasaCopy(Copy):
    def wordings(self) -> Wordings:
        listed = {tuple(tokenise(words)): value for words, value in listed_values(self.path)}
        return listed | super().wordings()

    def content(self, variants: Sequence[Variant], origin: str) -> str:
        """A block for each source, at the end of `nlu`. Rasa joins the blocks of one intent."""
        text, line_end = as_written(self.path)
        groups = grouped(variants, lambda variant: variant.source).values()
        if not (blocks := [_block(group, origin) for group in groups]):
            return text
        section: Any = [node for node in nlu_sections(self.path) if node.value][-1]
        mark, body = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
        lines = body.split(line_end) if line_end == "\r" else body.split("\n")
        joiner = "\r" if line_end == "\r" else "\n"
        if section.flow_style:
            first = section.start_mark
            items = "".join(json.dumps(block, ensure_ascii=False) + ", " for block in blocks)
            line, after = lines[first.line], lines[first.line].index("[", first.column) + 1
            lines[first.line] = line[:after] + items + line[after:]
            return mark + joiner.join(lines)
        at, indent = min(section.end_mark.line, len(lines)), _indent(section, lines)
        added = [f"# {origin.capitalize()} variants, added by noisyfs harden."]
        added += block_yaml(blocks).splitlines()
        ending = line_end.removesuffix(joiner)
        if at == len(lines):  # the last line has no line end
            lines[-1:] = [lines[-1] + ending, ""]
        lines[at:at] = [indent + line + ending for line in added]
        return mark + joiner.join(lines)


def _indent(section: yaml.Node, lines: list[str]) -> str:
    """That of the first item's dash."""
    above = reversed(lines[: section.value[0].start_mark.line + 1])
    line = next(line for line in above if line.lstrip().startswith("-"))
    return line[: line.index("-")]


def _block(variants: list[Variant], origin: str) -> dict[str, Any]:
    source = variants[0].source
    heard_by = sorted({listener for variant in variants for listener in variant.heard_by})
    return {
        "intent": source.intent,
        "metadata": {f"{origin}_from": " ".join(source.text.split()), "by": "; ".join(heard_by)},
        "examples": "".join(f"- {to_rasa(variant.heard.pieces)}\n" for variant in variants),
    }
