"""Reads Home Assistant's sentences as a corpus: a few phrasings of each, filled from its lists."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from hassil import expression as syntax
from hassil import parse_sentence
from hassil.intents import IntentData, Intents, RangeSlotList, SlotList, TextSlotList
from hassil.numbers import get_rbnf_engine
from hassil.util import check_excluded_context, check_required_context

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.hashing import Draws
from noisyfs.corpus.catalogue import Catalogue, Value
from noisyfs.corpus.corpus import Declared, Matcher, ReadOptions, Rows, SetAside
from noisyfs.corpus.formats.sentence_files import is_own, load_sentences, plain_value
from noisyfs.corpus.formats.slot_types import SlotType, catalogue_of
from noisyfs.corpus.formats.templates import Template, TemplateFiller
from noisyfs.corpus.utterance import MAX_CHARACTERS, Piece, Slot

logger = logging.getLogger(__name__)

_Phrasing = tuple[str | syntax.ListReference, ...]

_MOST_CHOICES = 16  # ways to say one part of a sentence that are kept
_MOST_PHRASINGS, _PHRASINGS_IN_ALL = 6, 600  # fewer of each sentence in a large grammar
_NUMBERS_PER_RANGE = 6
_NO_VALUES = SetAside("a list or wildcard has no values; give some with --catalogue FILE")
_NO_DEVICE = SetAside("for a kind of device that your names lack")


def read_sentences(files: Sequence[Path], within: object, options: ReadOptions) -> Rows:
    """Read these sentence files or, with none, the built-in sentences."""
    sentences = load_sentences(files, options.language, options.supplied)
    intents = sentences.intents
    yield str(within), Declared(intents.language)
    yield str(within), Matcher(sentences)
    blocks = [(name, b) for name, intent in intents.intents.items() for b in intent.data]
    blocks = [(name, block) for name, block in blocks if is_own(block)]
    total = sum(len(block.sentence_texts) for _, block in blocks)
    count = min(max(_PHRASINGS_IN_ALL // max(total, 1), 1), _MOST_PHRASINGS)
    filler, listed = TemplateFiller(Catalogue(), intents.language, count), Catalogue()
    for intent, block in blocks:
        grammar = _Block(intents, block, options.supplied)
        by_lists = defaultdict(list)
        for text in block.sentence_texts:
            where = sentences.places.get((intent, text), f"{within}, {intent}")
            with located(where):
                phrasings = grammar.phrasings(text)
                usable = [each for each in phrasings if not grammar.empty_lists(each)]
            if not usable:
                name = grammar.empty_lists(phrasings[0])[0]
                yield f"{where} {{{name}}}", _NO_DEVICE if grammar.has_values(name) else _NO_VALUES
            # Authors write the usual words first, so the first phrasing is the most natural.
            for phrasing in usable[:1] + Draws(text).sample(usable[1:], count - 1):
                lists = {(gap.slot_name, gap.list_name): gap for gap in _gaps(phrasing)}
                template = Template(where, text, list(_pieces(phrasing)))
                by_lists[tuple(sorted(lists))].append((template, list(lists.values())))
        for group in by_lists.values():
            types = {gap.slot_name: grammar.slot_type(gap) for gap in group[0][1]}
            templates = [template for template, _ in group]
            yield from filler.rows(intent, templates, types)
        listed.update(catalogue_of(grammar.listed))
    _note_unused(options.supplied, listed)
    yield str(within), listed


def _gaps(phrasing: _Phrasing) -> list[syntax.ListReference]:
    return [part for part in phrasing if not isinstance(part, str)]


def _pieces(phrasing: _Phrasing) -> Iterator[Piece]:
    for is_text, parts in groupby(phrasing, lambda part: isinstance(part, str)):
        if is_text:
            yield Piece(re.sub(r"\s+", " ", "".join(map(str, parts))))
        else:
            yield from (Piece("", Slot(gap.slot_name)) for gap in _gaps(tuple(parts)))


def _note_unused(home: Catalogue, listed: Catalogue) -> None:
    used = {value for _, value, _ in listed.entries()}
    if unused := [slot for slot in home.slots if used.isdisjoint(home.values(slot))]:
        logger.warning(
            f"The catalogue has values for {listing(unused)}, which no sentence takes. Use name, "
            "area, floor, a domain such as light, or the name of a list."
        )


class _Block:
    """Expands one block's sentences, with the rules, lists and context that it has.

    Attributes:
        listed: Each slot that has been filled, with its type. A range lists no values.
    """

    def __init__(self, intents: Intents, block: IntentData, home: Catalogue) -> None:
        self._language, self._block, self._home = intents.language, block, home
        self._rules = intents.expansion_rules | block.expansion_rules
        self._lists = intents.slot_lists | block.slot_lists
        self._expanded: dict[str, list[_Phrasing] | None] = {}
        self._types: dict[tuple[str, str], SlotType] = {}
        self.listed: list[tuple[str, SlotType]] = []

    def phrasings(self, template: str) -> list[_Phrasing]:
        """Every way to say a template, or a sample where there are many."""
        return self._expand(parse_sentence(template).expression)

    def empty_lists(self, phrasing: _Phrasing) -> list[str]:
        """The lists in a phrasing that have no value which this block takes."""
        return [gap.list_name for gap in _gaps(phrasing) if not self.slot_type(gap).values]

    def has_values(self, name: str) -> bool:
        """Whether a list has any values, if only for other blocks."""
        known = self._lists.get(name)
        return isinstance(known, TextSlotList) and bool(known.values)

    def slot_type(self, gap: syntax.ListReference) -> SlotType:
        """The values that can fill a gap."""
        if (key := (gap.slot_name, gap.list_name)) not in self._types:
            known: SlotList | None = self._lists.get(gap.list_name)
            if bounds := gap.get_inline_range():
                known = RangeSlotList(gap.list_name, *bounds)
            if isinstance(known, TextSlotList):
                kind = listed = SlotType(gap.list_name, self._texts(known), closed=True)
            elif isinstance(known, RangeSlotList):
                kind = SlotType(gap.list_name, self._numbers(known))
                listed = SlotType(gap.list_name, closed=False)
            else:  # a wildcard
                own = self._home.values(gap.list_name)
                values = [(wording, [wording]) for words in own.values() for wording in words]
                kind = listed = SlotType(gap.list_name, values, closed=False)
            self._types[key] = kind
            self.listed.append((gap.slot_name, listed))
        return self._types[key]

    def _texts(self, known: TextSlotList) -> list[tuple[Value, list[str]]]:
        values: list[tuple[Value, list[str]]] = []
        for entry in known.values:
            context, block = entry.context or {}, self._block
            if check_required_context(block.requires_context, context, allow_missing_keys=True):
                if not check_excluded_context(block.excludes_context, context):
                    continue
                said = (p for p in self._expand(entry.text_in) if not _gaps(p))
                for words in filter(None, (" ".join("".join(map(str, p)).split()) for p in said)):
                    value = words if entry.value_out is None else plain_value(entry.value_out)
                    values.append((value, [words]))
        return values

    def _numbers(self, known: RangeSlotList) -> list[tuple[Value, list[str]]]:
        every = range(known.start, known.stop + 1, known.step)
        numbers = sorted(Draws(known.name).sample(every, _NUMBERS_PER_RANGE))
        if known.digits:
            words = list(map(str, numbers))
        else:
            engine = get_rbnf_engine(known.words_language or self._language)
            words = [engine.format_number(number).text for number in numbers]
        scale = 1 if known.multiplier is None else known.multiplier
        return [(plain_value(n * scale), [text]) for n, text in zip(numbers, words, strict=True)]

    def _expand(self, node: syntax.Expression) -> list[_Phrasing]:
        match node:
            case syntax.TextChunk():
                return [(node.original_text,)]
            case syntax.ListReference():
                return [(node,)]
            case syntax.RuleReference():
                return self._rule(node.rule_name)
            case syntax.Alternative():
                found = [phrasing for item in node.items for phrasing in self._expand(item)]
            case syntax.Permutation():
                found = self._in_a_row(node.items) + self._in_a_row(node.items[::-1])
            case syntax.Group():
                return self._in_a_row(node.items)
        return [found[index] for index in _kept(len(found))]

    def _in_a_row(self, nodes: Sequence[syntax.Expression]) -> list[_Phrasing]:
        found: list[_Phrasing] = [()]
        for endings in map(self._expand, nodes):
            pairs = (divmod(index, len(endings)) for index in _kept(len(found) * len(endings)))
            found = [found[first] + endings[second] for first, second in pairs]
            if max(map(len, found)) > MAX_CHARACTERS:
                raise NoisyfsError(f"its rules expand past {MAX_CHARACTERS:,} characters")
        return found

    def _rule(self, name: str) -> list[_Phrasing]:
        if name not in self._rules:
            raise NoisyfsError(f"there is no expansion rule <{name}>. Name the files' folder.")
        if name not in self._expanded:
            self._expanded[name] = None
            self._expanded[name] = self._expand(self._rules[name].expression)
        if (phrasings := self._expanded[name]) is None:
            raise NoisyfsError(f"the expansion rule <{name}> refers to itself")
        return phrasings


@lru_cache(maxsize=1_000)
def _kept(count: int) -> Sequence[int]:
    """The indices of the choices to keep: the first, and a sample of the rest."""
    return [0, *sorted(Draws(count).sample(range(1, count), _MOST_CHOICES - 1))]
