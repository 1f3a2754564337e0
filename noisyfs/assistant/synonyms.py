"""The one rule for when a mishearing may stand for a slot value, and the files of suggestions."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from noisyfs.core.groups import grouped
from noisyfs.core.records import to_csv
from noisyfs.corpus.catalogue import Value, entity_of
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.formats.rasa_writer import block_yaml
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.language.kinds import holds_people, is_given_name
from noisyfs.language.meaning import has_quantity, is_reversed
from noisyfs.language.profile import current_language
from noisyfs.language.sounds import join, sounds_of
from noisyfs.language.tokens import join_tokens, tokenise
from noisyfs.language.vocabulary import zipf_frequency

_MAX_DISTANCE, _MAX_GARBLED_DISTANCE = 0.34, 0.5  # edits per sound
_UNHEARD_OF, _RARE = 2.0, 3.0  # on the Zipf scale
_VALUES_TO_TELL_KIND = 200
_VOCABULARY_SHARE = 0.2


class Synonym(NamedTuple):
    """A new wording for a slot's value."""

    slot: str
    wording: str
    value: Value  # canonical


class SynonymRule:
    """Says which mishearings nobody would mean, so that they can stand for what was said.

    Args:
        corpus: Its catalogue holds every wording that is taken, in any slot and file.
        by_type: The target applies a synonym within one slot type, as Alexa does. Otherwise it is
            taken to apply to every slot, as in Rasa.
    """

    def __init__(self, corpus: Corpus, by_type: bool = False) -> None:
        self.catalogue = corpus.catalogue
        self._reaches_other_slots = not by_type and len(self.catalogue.slots) > 1
        tagged = (pair for row in corpus for pair in zip(row.tokens, row.tags, strict=True))
        self._plain_words = {token for token, tag in tagged if tag == "O"}
        self._uses = Counter((entity_of(s), tokens) for row in corpus for s, tokens in row.values)
        self._holds_people, self._is_open = cache(self._find_people), cache(self._find_open)

    def target(self, value: HeardValue) -> Value:
        """What the assistant returns for the words that were said. Rasa would not chain to it."""
        if value.canonical != value.written:
            return value.canonical
        known = self.catalogue.resolve(value.slot, value.written)
        return value.written if known is None else known

    def is_known(self, value: HeardValue, wording: str) -> bool:
        """Whether the assistant already takes this very wording for the value that was said."""
        target, wording = self.target(value), wording.lower()
        if (table := self.catalogue.shared_synonyms) is not None:
            return str(table.get(wording, wording)).lower() == str(target).lower()
        listed = self.catalogue.values(value.slot).get(target, ())
        return wording in (str(target).lower(), *map(str.lower, listed))

    def choose(self, values: Sequence[HeardValue]) -> dict[tuple[str, ...], Synonym]:
        """The safe new synonyms, by their tokens. Words heard for two values stand for neither."""
        chosen = {}
        for heard, group in sorted(grouped(values, lambda value: value.heard).items()):
            targets, wording = {self.target(value) for value in group}, join_tokens(heard)
            if not heard or len(targets) > 1 or self.is_known(group[0], wording):
                continue
            meant = {meaning for _, meaning in self.catalogue.meanings(wording)}
            if meant - targets or any(map(self._could_do_harm, set(group))):
                continue
            if any(self._is_a_slip(value, is_repeated=len(group) > 1) for value in set(group)):
                chosen[heard] = Synonym(group[0].slot, wording, targets.pop())
        return chosen

    def _could_do_harm(self, value: HeardValue) -> bool:
        """Whether a quantity, time, person or negation is at stake, however near it sounds."""
        said, heard = set(value.said), set(value.heard)
        target, words = self.target(value), current_language()
        return (
            not isinstance(target, str)
            or target.isdecimal()
            or has_quantity(value.said)
            or has_quantity(value.heard)
            or bool((words.time_words | words.polar_words | words.negations) & (said ^ heard))
            or is_reversed(said, heard)
            or self._holds_people(entity_of(value.slot))
            or any(map(is_given_name, said ^ heard))
            or self._plain_words >= heard
        )

    def _is_a_slip(self, value: HeardValue, is_repeated: bool) -> bool:
        """Whether the words sound like the value, and are not a sensible value themselves."""
        if value.kind != "misheard":
            return value.kind == "spelling"
        said, heard = map(join, sounds_of(value.said, value.heard))
        distance = said.distance(heard) / max(said.size, 1)
        new_words = set(value.heard) - set(value.said)
        if value.is_doubtful or not new_words or set(value.said) <= set(value.heard):
            return False  # "york" and "new york" may both be meant
        rarest = min(map(zipf_frequency, new_words))
        if rarest < _UNHEARD_OF:  # "mammothonton"
            return distance <= _MAX_GARBLED_DISTANCE
        if len(value.heard) > len(value.said) + 1:  # "wreck a vic"
            return distance <= _MAX_DISTANCE
        if self._is_open(entity_of(value.slot)):
            return False
        if rarest >= _RARE:
            # "time" for thyme may be another slot's value, and "new york" for Newark another city.
            could_fill_a_slot = self._reaches_other_slots and len(value.heard) == 1
            if could_fill_a_slot or (new_words == set(value.heard) and not value.written.islower()):
                return False
        return said.phonemes == heard.phonemes or (is_repeated and distance <= _MAX_DISTANCE)

    def _find_people(self, slot: str) -> bool:
        some = islice(self.catalogue.values(slot).values(), _VALUES_TO_TELL_KIND)
        kind = self.catalogue.built_in_type(slot) or ""
        return holds_people(kind) or holds_people(slot, [tokenise(each[0]) for each in some])

    def _find_open(self, slot: str) -> bool:
        """Whether users will say values that are not listed, as where values seldom repeat."""
        if (is_closed := self.catalogue.is_closed(slot)) is not None:
            return not is_closed
        counts = [count for (label, _), count in self._uses.items() if label == slot]
        return 2 * len(counts) > sum(counts)


def synonyms(values: Sequence[HeardValue], corpus: Corpus) -> list[dict[str, Any]]:
    """The synonyms that are safe in any slot: a row of `slot`, `value` and `synonyms` for each."""
    groups = grouped(SynonymRule(corpus).choose(values).values(), lambda s: (s.slot, s.value))
    return [
        {"slot": slot, "value": value, "synonyms": [synonym.wording for synonym in group]}
        for (slot, value), group in sorted(groups.items())
    ]


def vocabulary(values: Sequence[HeardValue]) -> list[str]:
    """Values without numbers that are often misheard, the worst first."""
    groups = grouped(values, lambda value: value.said).values()
    misheard = [(sum(value.kind == "misheard" for value in group), group) for group in groups]
    return [
        " ".join(group[0].written.split())
        for count, group in sorted(misheard, key=lambda pair: -pair[0])
        if count >= _VOCABULARY_SHARE * len(group) and not has_quantity(group[0].said)
    ]


def exports(found: list[dict[str, Any]], phrases: list[str]) -> dict[str, str]:
    """The files to download, by name, from the results of `synonyms` and `vocabulary`."""
    blocks = [
        {"synonym": row["value"], "examples": "".join(f"- {word}\n" for word in row["synonyms"])}
        for row in found
    ]
    pairs = [(row["slot"], row["value"], word) for row in found for word in row["synonyms"]]
    rasa = {"version": "3.1", "nlu": blocks}
    return {
        "synonyms.yml": block_yaml(rasa),
        "synonyms.csv": to_csv([("slot", "value", "synonym"), *pairs]),
        "vocabulary.txt": "".join(f"{phrase}\n" for phrase in phrases),
    }
