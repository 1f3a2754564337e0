"""A catalogue as the repair needs it: each wording's tokens, sound and probability."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cache, cached_property, lru_cache, partial
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from noisyfs.corpus.catalogue import Catalogue, Value, ValueLists, entity_of
from noisyfs.language import Language
from noisyfs.language.sounds import UNKNOWN_WORDS, Sound, join
from noisyfs.language.spelling import spelling_of
from noisyfs.repair.layer import Layer, is_sayable

Tokens = tuple[str, ...]
LONGEST_VALUE = 12  # tokens; a longer one is resolved only where it is written exactly
_REMEMBERED = 30_000  # entries, and sounds of words: more than that and memory would only grow
_LEAST_UNUSED_SHARE = 0.25  # of a slot's probability, spread evenly whatever the examples use
_SHORT_LIST = 80  # wordings, which are all compared with a text
_SEARCHED, _ALWAYS_TRIED = 40, 24  # wordings compared with a text: by the index, and the most used
# A longer list's candidates are seldom remembered, and each takes 0.06 ms to pronounce.
_LONG_LIST, _SEARCHED_IF_LONG = 20_000, 24
_SAMPLED = 2_000  # values of a slot, for `words` and `lengths`


class Meaning(NamedTuple):
    """What a wording stands for in one slot."""

    value: Value | None  # None if the wording stands for two values
    wording: str  # as the catalogue writes it
    log_probability: float  # among the slot's known wordings


class Entry(NamedTuple):
    """One sequence of tokens that the catalogue knows."""

    tokens: Tokens
    sound: Sound
    meanings: dict[str, Meaning]  # by slot


def _shares(counts: Sequence[int]) -> tuple[float, float]:
    """Split a slot's probability: so much for each use, and so much to be spread evenly."""
    total = sum(counts)
    unused = max((counts.count(1) + 1) / (total + 1), _LEAST_UNUSED_SHARE)
    return (1 - unused) / max(total, 1), unused


def wording_probabilities(wordings: Sequence[str], uses: Mapping[str, int]) -> dict[str, float]:
    """Share one slot's probability among its wordings, by their use, the likeliest first."""
    counts = [uses.get(wording, 0) for wording in wordings]
    per_use, unused = _shares(counts)
    return {
        wording: per_use * count + unused / len(wordings)
        for wording, count in sorted(zip(wordings, counts, strict=True), key=lambda p: -p[1])
    }


class _Pronouncer:
    """Remembers the sounds of words, and asks the phonemiser for the rest in one call."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._known: dict[str, Sound] = {}

    def words(self, words: Sequence[str]) -> list[Sound]:
        known = self._known
        try:
            return [known[word] for word in words]
        except KeyError:
            missing = list({word for word in words if word not in known})
        sounds = zip(missing, self._language.sounds_in_bulk(missing), strict=True)
        known.update({word: join([]) if word in UNKNOWN_WORDS else s for word, s in sounds})
        if len(known) > _REMEMBERED:
            self._known = {}  # other threads keep the table that they are reading
        return [known[word] for word in words]

    def phrases(self, phrases: Sequence[Tokens]) -> list[Sound]:
        order = self._language.spoken_order
        spoken = [p if "".join(p).isalpha() else [p[n] for n in order(p)] for p in phrases]
        sounds = iter(self.words([word for phrase in spoken for word in phrase]))
        return [join(list(islice(sounds, len(phrase)))) for phrase in spoken]

    def texts(self, texts: Sequence[str]) -> list[Sound]:
        return self.phrases([tuple(self._language.tokenise(text)) for text in texts])


class Lexicon:
    """Looks a catalogue's wordings up: exactly, by sound or by spelling.

    It never changes, and works each thing out when it is first needed. `with_values` and `without`
    share its index: added values have a small one of their own, and hidden ones are passed over.
    """

    def __init__(
        self, catalogue: Catalogue, uses: Mapping[str, Mapping[str, int]], language: Language
    ) -> None:
        self.catalogue, self.language, self._uses = catalogue.frozen(), language, uses
        self._pronouncer = _Pronouncer(language)
        self._base, self._added = self._lazy_layer(self.catalogue), Catalogue()
        self._more = self._lazy_layer(self._added)
        self._entries: dict[Tokens, Entry] = {}

    def with_values(self, values: ValueLists | Catalogue) -> "Lexicon":
        """Give a lexicon that also knows these values."""
        more = values if isinstance(values, Catalogue) else Catalogue.from_values(values)
        changed = self._of(self.catalogue.with_values(more))
        changed._added = self._added.with_values(more)
        changed._more = self._lazy_layer(changed._added)
        return changed

    def without(self, values: ValueLists) -> "Lexicon":
        """Give a lexicon that lacks these values."""
        return self._of(self.catalogue.without(values))

    def with_uses(self, uses: Mapping[str, Mapping[str, int]]) -> "Lexicon":
        """Give a lexicon whose wordings are used this often."""
        changed = self._of(self.catalogue)
        changed._uses = uses
        return changed

    def _of(self, catalogue: Catalogue) -> "Lexicon":
        changed = copy(self)
        kept = {name: part for name, part in vars(changed).items() if not hasattr(Lexicon, name)}
        changed.__dict__ = kept | {"catalogue": catalogue, "_entries": {}}  # no cached property
        return changed

    def _lazy_layer(self, catalogue: Catalogue) -> Callable[[], Layer]:
        return cache(partial(Layer, catalogue, self.language, self._pronouncer.texts))

    @cached_property
    def layers(self) -> list[Layer]:
        """The rows of the first catalogue, and of the values that were added to it."""
        return [layer for layer in (self._base(), self._more()) if layer]

    @cached_property
    def _sample(self) -> dict[str, set[Tokens]]:
        sample = {}
        for slot in self.catalogue.slots:
            known = self.catalogue.values(slot).values()
            spread = islice(known, 0, None, len(known) // _SAMPLED + 1)
            phrases = (self._tokens(wording) for wordings in spread for wording in wordings)
            sample[slot] = {tokens for tokens in phrases if 0 < len(tokens) <= LONGEST_VALUE}
        return sample

    @cached_property
    def words(self) -> dict[str, Counter[str]]:
        """By slot, the tokens of its wordings; for a long list, of a sample of them."""
        return {s: Counter(t for tokens in own for t in tokens) for s, own in self._sample.items()}

    @cached_property
    def all_words(self) -> set[str]:
        """Those of `words`, whatever their slot."""
        return set().union(*self.words.values())

    @cached_property
    def lengths(self) -> dict[str, Counter[int]]:
        """By slot, its wordings' lengths in tokens; for a long list, of a sample of them."""
        return {slot: Counter(map(len, own)) for slot, own in self._sample.items()}

    @cached_property
    def reach(self) -> int:
        """The most tokens that a value may be heard as: a few more than the longest has."""
        longest = max((layer.most_tokens for layer in self.layers), default=0)
        return min(longest + 2, LONGEST_VALUE + 1)

    def stretches(self, starts: range, length: int) -> list[tuple[int, int]]:
        """List the stretches of a text of this length that are short enough to be a value."""
        return [(a, b) for a in starts for b in range(a + 1, min(a + self.reach, length) + 1)]

    def sounds(self, words: Sequence[str]) -> list[Sound]:
        """Give each word's sound, with at most one call to the phonemiser."""
        return self._pronouncer.words(words)

    def get(self, tokens: Tokens) -> Entry | None:
        """Give the entry with exactly these tokens."""
        spelling = spelling_of("".join(tokens))
        if any(layer.spelt(spelling) for layer in self.layers):
            return next(iter(self._entries_of([tokens])), None)
        return None

    def spelt(self, spelling: str) -> list[Entry]:
        """Give the entries that have just these letters and digits, as `spelling_of` gives them."""
        rows = (row for layer in self.layers for row in layer.spelt(spelling))
        return self._entries_of(self._tokens(wording) for _, _, wording in rows)

    def candidates(
        self, stretches: Sequence[Sound], handicaps: Sequence[float], slot: str | None
    ) -> list[Entry]:
        """Give the entries that are worth comparing with some stretches, of one slot or of all.

        A handicap is in edits, and makes nearness to its stretch count for less.
        """
        slot, phrases = slot and entity_of(slot), list(self._commonest)
        for layer in self.layers:
            rows = layer.rows_of(slot)
            count = _SEARCHED if len(rows) <= _LONG_LIST else _SEARCHED_IF_LONG
            found: Sequence[int] = rows
            if len(rows) > _SHORT_LIST:
                found = sorted(layer.index.search(stretches, handicaps, count, rows))
            phrases += [self._tokens(layer.wordings[row]) for row in found]
        entries = self._entries_of(phrases)
        return entries if slot is None else [entry for entry in entries if slot in entry.meanings]

    def preferred(self, values: ValueLists) -> list[Entry]:
        """Give the entries of a caller's values, each with only the meanings that were named.

        A value that the catalogue lacks is given an entry too.
        """
        meanings: dict[Tokens, dict[str, Meaning]] = {}
        named = Catalogue.from_values(values)
        for slot in named.slots:
            known = self.catalogue.values(slot)
            for name, own in named.values(slot).items():
                for value, wording in self._wordings(slot, name, own, known):
                    if 0 < len(tokens := self._tokens(wording)) <= LONGEST_VALUE:
                        meaning = self._meaning(slot, value, wording)
                        meanings.setdefault(tokens, {}).setdefault(slot, meaning)
        sounds = self._pronouncer.phrases(list(meanings))
        return list(map(Entry, meanings, sounds, meanings.values()))

    def _wordings(
        self, slot: str, name: Value, own: Sequence[str], known: Mapping[Value, Sequence[str]]
    ) -> list[tuple[Value, str]]:
        """Give a value's wordings. A caller may name it by any of them, in any letter case."""
        if name not in known:
            meaning = self._meanings(self._tokens(str(name))).get(slot)
            if meaning is None or meaning.value is None:
                return [(name, wording) for wording in own]
            name = meaning.value
        sayable = [str(name)] if is_sayable(name) else []
        return [(name, wording) for wording in (*known[name], *sayable, *own[1:])]

    @cached_property
    def _shares(self) -> dict[str, tuple[float, float]]:
        return {slot: _shares(list(counts.values())) for slot, counts in self._uses.items()}

    @cached_property
    def _commonest(self) -> list[Tokens]:
        used = ((n, text) for counts in self._uses.values() for text, n in counts.items() if n > 1)
        return [self._tokens(wording) for _, wording in nlargest(_ALWAYS_TRIED, used)]

    def _tokens(self, wording: str) -> Tokens:
        return _tokens(wording, self.language)

    def _entries_of(self, phrases: Iterable[Tokens]) -> list[Entry]:
        """Give the entry of each distinct phrase that has one."""
        known, wanted = self._entries, dict.fromkeys(phrases)
        new = {p: meanings for p in wanted if p not in known and (meanings := self._meanings(p))}
        if new:
            entries = map(Entry, new, self._pronouncer.phrases(list(new)), new.values())
            known.update(zip(new, entries, strict=True))
            if len(known) > _REMEMBERED:
                self._entries = {}
        return [known[phrase] for phrase in wanted if phrase in known]

    def _meanings(self, tokens: Tokens) -> dict[str, Meaning]:
        """Give what some tokens stand for in each slot."""
        found: dict[str, Meaning] = {}
        if not 0 < len(tokens) <= LONGEST_VALUE:
            return found
        spelling = spelling_of("".join(tokens))
        rows = [
            (wording not in own, slot, value, wording)
            for layer in self.layers
            for slot, value, wording in layer.spelt(spelling)
            if (own := self.catalogue.values(slot).get(value))
            and (wording in own or wording == value)
            and self._tokens(wording) == tokens
        ]
        # A wording that is listed for one value outranks another value's own name.
        for is_name, slot, value, wording in sorted(rows, key=lambda row: row[0]):
            meaning = self._meaning(slot, value, wording)
            if other := found.get(slot):
                likelier = max(other, meaning, key=lambda each: each.log_probability)
                is_ambiguous = other.value != value and not is_name
                meaning = likelier._replace(value=None if is_ambiguous else other.value)
            found[slot] = meaning
        return found

    def _meaning(self, slot: str, value: Value, wording: str) -> Meaning:
        per_use, unused = self._shares.get(slot, (0.0, 1.0))
        count = sum(len(layer.rows_of(slot)) for layer in self.layers)
        uses = self._uses.get(slot, {}).get(wording, 0)
        return Meaning(value, wording, math.log(per_use * uses + unused / max(count, 1)))


@lru_cache(_REMEMBERED)
def _tokens(wording: str, language: Language) -> Tokens:
    return tuple(language.tokenise(wording))
