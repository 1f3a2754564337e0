"""Practice episodes from a model-written grammar: all that the shipped weights have seen."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from noisyfs.core.spans import Span, tags_of
from noisyfs.corpus.utterance import Piece, Slot, Utterance
from noisyfs.language import ENGLISH, Language

Groups = dict[str, dict[str, list[Utterance]]]  # rows by group and intent
Sides = tuple[list[Utterance], list[Utterance]]  # a support set and its queries

_ROWS_PER_INTENT = 70
_SHARE_BY_SLOT = 0.4  # of episodes
# The chances with which a row is varied, and with which an episode's labels are.
_OPTION_SKIPPED, _EXTRA_FIRST, _HAS_OPENING, _HAS_CLOSING = 0.55, 0.08, 0.1, 0.08
_LABEL_DROPPED, _SPAN_MISSED = 0.08, 0.02
_OPENINGS = ("please", "can you", "hey", "ok", "i was wondering", "could you please", "um", "so")
_CLOSINGS = ("please", "thanks", "for me", "if you can", "now")
_FUNCTION_WORDS = {"the", "a", "an", "my", "at", "on", "in", "by", "for", "from", "until", "with"}


def _lines(name: str) -> list[str]:
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def expanded(template: str, chance: random.Random) -> str:
    """Make a template's choices: `(a|b)` is one of the two, and `[a]` is optional."""

    def pick(match: re.Match[str]) -> str:
        is_skipped = match[0][0] == "[" and chance.random() < _OPTION_SKIPPED
        return "" if is_skipped else chance.choice(match[0][1:-1].split("|"))

    while (chosen := re.sub(r"\([^()\[\]]*\)|\[[^()\[\]]*\]", pick, template)) != template:
        template = chosen
    return template


class TemplateExpander:
    """Makes rows from templates, in which `{slot:kind}` is a value. `values` adds kinds."""

    def __init__(
        self, chance: random.Random, language: Language, values: Sequence[str] = ()
    ) -> None:
        self._chance, self._language = chance, language
        pairs = (line.split(": ", 1) for line in (*_lines("practice_values.txt"), *values))
        self._values = {kind: values.split("|") for kind, values in pairs}

    def _value(self, kind: str) -> str:
        value = self._chance.choice(self._values[kind])
        value = re.sub(r"\{(\w+)\}", lambda match: self._value(match[1]), value)
        return re.sub(
            r"\{?#(\d+)-(\d+)\}?", lambda m: str(self._chance.randint(int(m[1]), int(m[2]))), value
        )

    def utterance(self, intent: str, templates: list[str], extras: list[str]) -> Utterance:
        chance = self._chance
        parts = [expanded(chance.choice(templates), chance)]
        for extra in chance.sample(extras, min(len(extras), chance.choice([0, 1, 1, 1, 2, 2, 3]))):
            extra = expanded(extra, chance)
            if not any(slot in " ".join(parts) for slot in re.findall(r"\{[\w.]+:", extra)):
                parts.insert(0 if chance.random() < _EXTRA_FIRST else len(parts), extra)
        parts = [chance.choice(_OPENINGS)] * (chance.random() < _HAS_OPENING) + parts
        parts += [chance.choice(_CLOSINGS)] * (chance.random() < _HAS_CLOSING)
        return self._filled(" ".join(parts), intent)

    def plain_utterance(self, template: str) -> Utterance:
        return self._filled(expanded(template, self._chance), "practice")

    def _filled(self, text: str, intent: str) -> Utterance:
        cut = re.split(r"\{([\w.]+):(\w+)\}", " ".join(text.split()))
        pieces = [Piece(cut[0])]
        for slot, kind, after in zip(cut[1::3], cut[2::3], cut[3::3], strict=True):
            pieces += [Piece(self._value(kind), Slot(slot)), Piece(after)]
        return Utterance.from_pieces(pieces, intent, language=self._language)


def practice_corpus(seed: int = 0) -> Groups:
    """Generate labelled rows for every intent of the grammar."""
    grammar = TemplateExpander(random.Random(seed), ENGLISH)
    groups: Groups = {}
    for group in "\n".join(["", *_lines("practice_templates.txt")]).split("\n= ")[1:]:
        name, *intents = group.split("\n@ ")
        groups[name] = {}
        for intent, *lines in map(str.splitlines, intents):
            templates = [line for line in lines if not line.startswith("~")]
            # A bar inside brackets belongs to a choice, not to the list of phrases.
            extras = [p for x in lines if x[0] == "~" for p in re.split(r"\|(?![^(]*\))", x[2:])]
            rows = (grammar.utterance(intent, templates, extras) for _ in range(_ROWS_PER_INTENT))
            groups[name][intent] = list({row.tokens: row for row in rows}.values())
    return groups


def _by_intent(groups: Groups, chance: random.Random) -> Sides:
    """A few intents, with the same number of rows of each."""
    names = chance.sample(sorted(groups), chance.choice([1, 1, 2, 3]))
    pool = [rows for name in names for rows in groups[name].values()]
    shots, support, query = chance.choice([1, 2, 3, 5, 7, 10, 10, 10, 14]), [], []
    for rows in chance.sample(pool, min(len(pool), chance.randint(3, 5))):
        drawn = chance.sample(rows, min(len(rows), shots + 10))
        support += drawn[:shots]
        query += drawn[shots:]
    return support, query


def _by_slot(groups: Groups, chance: random.Random) -> Sides:
    """One intent, with just enough rows to show each of its slots once, or a few times."""
    rows = chance.choice([rows for group in groups.values() for rows in group.values()])
    rows, shots = chance.sample(rows, len(rows)), chance.choice([1, 1, 2, 5])
    support, shown = [], Counter[str]()
    for row in rows[: len(rows) // 2]:
        if any(shown[span.label] < shots for span in row.spans):
            support.append(row)
            shown.update(span.label for span in row.spans)
    return support, rows[len(rows) // 2 :]


def practice_episode(groups: Groups, chance: random.Random) -> Sides:
    """Draw a support set and queries. Labelling conventions are drawn too, as corpora's vary."""
    draw = _by_slot if chance.random() < _SHARE_BY_SLOT else _by_intent
    support, query = draw(groups, chance)
    labels = sorted({span.label for row in support + query for span in row.spans})
    wide_share = chance.choice([0, 0, 0.3, 0.8])
    conventions = {
        label: (chance.random() < _LABEL_DROPPED, chance.random() < wide_share) for label in labels
    }

    def relabel(row: Utterance) -> Utterance:
        spans = []
        for label, start, end in row.spans:
            is_dropped, takes_function_word = conventions[label]
            if takes_function_word and start and row.tags[start - 1] == "O":
                start -= row.tokens[start - 1] in _FUNCTION_WORDS
            if not is_dropped and chance.random() > _SPAN_MISSED:
                spans.append(Span(label, start, end))
        return replace(row, tags=tuple(tags_of(spans, len(row.tokens))), markup=())

    return list(map(relabel, support)), list(map(relabel, query))
