"""Adds variants to Rasa's YAML, and leaves every byte of an original file as it is."""

import json
import re
from collections.abc import Sequence
from typing import Any

import yaml

from noisyfs.assistant.harden.variants import Variant
from noisyfs.assistant.harden.writer import VariantWriter, as_written
from noisyfs.core.groups import grouped
from noisyfs.corpus.formats.markup import to_rasa
from noisyfs.corpus.formats.rasa_writer import block_yaml, example_problem
from noisyfs.corpus.formats.yaml_nodes import sections

_BOM = "\ufeff"
_AFTER_LINE_END = re.compile("(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n)")  # as YAML counts lines


class WholeRasaWriter(VariantWriter):
    """Writes any corpus, such as a Rasa project's folder, as one Rasa file with its lists."""

    new_format: str | None = "rasa"

    def as_added(self, variant: Variant) -> Variant | None:
        return None if example_problem(variant.heard) else variant


class RasaWriter(WholeRasaWriter):
    """Adds blocks of examples to one file, each with its source in its `metadata`."""

    new_format = None

    def content(self, variants: Sequence[Variant], origin: str) -> str:
        """A block for each source, at the end of `nlu`. Rasa joins the blocks of one intent."""
        text, line_end = as_written(self.path)
        groups = grouped(variants, lambda variant: variant.source).values()
        if not (blocks := [_block(group, origin) for group in groups]):
            return text
        section: Any = [node for node in sections(self.path, "nlu") if node.value][-1]
        mark = _BOM * text.startswith(_BOM)
        lines = _AFTER_LINE_END.split(text.removeprefix(mark))
        if section.flow_style:
            at, line = section.start_mark.line, lines[section.start_mark.line]
            after = line.index("[", section.start_mark.column) + 1
            items = "".join(json.dumps(block, ensure_ascii=False) + ", " for block in blocks)
            lines[at] = line[:after] + items + line[after:]
        else:
            at, indent = section.end_mark.line, _indent(section, lines)
            added = [f"# {origin.capitalize()} variants, added by noisyfs harden."]
            added += block_yaml(blocks).splitlines()
            opening = [line_end] * (at == len(lines))  # the last line has no end of its own
            lines[at:at] = opening + [indent + line + line_end for line in added]
        return mark + "".join(lines)


def _indent(section: yaml.Node, lines: list[str]) -> str:
    """The white space before the dash of a section's first item."""
    above = reversed(lines[: section.value[0].start_mark.line + 1])
    line = next(line for line in above if line.lstrip().startswith("-"))
    return line[: line.index("-")]


def _block(variants: list[Variant], origin: str) -> dict[str, Any]:
    source = variants[0].source
    heard_by = sorted({condition for variant in variants for condition in variant.heard_by})
    return {
        "intent": source.intent,
        "metadata": {f"{origin}_from": " ".join(source.text.split()), "by": "; ".join(heard_by)},
        "examples": "".join(f"- {to_rasa(variant.heard.pieces)}\n" for variant in variants),
    }
