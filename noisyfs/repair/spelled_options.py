"""Lists the values that one spelled stretch may be, with the evidence for and against each."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from noisyfs.corpus.catalogue import Value
from noisyfs.language.spelling import alphabet_of, is_code, shape_of, spelling_of
from noisyfs.language.spelling_runs import Run, readings_of, said_before
from noisyfs.language.spelling_steps import Way, Word
from noisyfs.repair import spelled_guards as guards
from noisyfs.repair.letter_alignment import MOST_CHARACTERS, Aligner, Alignment
from noisyfs.repair.lexicon import Entry, Lexicon, Meaning

_ALIGNED_VERSIONS = 8  # hypotheses; the rest are only looked up
_SEARCHED, _WEIGHED = 40, 6  # values
_READINGS = 8
_SHORTEST_SEARCHED = 3  # characters
_COST_UNIT = 4


class Option(NamedTuple):
    """A value that some characters may spell.

    Attributes:
        is_allowed: Whether any evidence from text could justify it. If not, it is only suggested.
        is_surely_spelled: Whether the characters are an address, or a word and its spelling.
    """

    start: int
    end: int
    slot: str
    value: Value | None
    wording: str
    features: dict[str, float]
    is_allowed: bool
    is_surely_spelled: bool


class SpelledStretch:
    """One run of spelling in a text, and the same run in the recogniser's other hypotheses."""

    def __init__(
        self,
        lexicon: Lexicon,
        text: str,
        run: Run,
        others: Sequence[Run],
        slot: str | None,
        prefer: Sequence[Entry],
    ) -> None:
        self.lexicon, self._language, self._text, self._slot = lexicon, lexicon.language, text, slot
        self._prefer = {spelling_of("".join(entry.tokens)): entry for entry in prefer}
        self._heard, self._others = run, others
        self._core = run.words[run.core.start : run.core.stop]
        self._readings = run.readings(_READINGS)
        self._reading = self._readings[0]
        self._said, self._said_end = self._said_before(run, self._reading)
        self._run = _in_place_of_word(run, self._said, self._said_end)

    def _said_before(self, run: Run, reading: str) -> tuple[range, int]:
        is_word = reading.isalpha() and len(run.core) > 2 and not run.address
        return said_before(run, reading, self._language) if is_word else (range(0), 0)

    def is_one_value(self) -> bool:
        """Whether the whole run spells a listed value, or has the shape of a code."""
        shapes = self._shapes(self._slot)
        return any(self.lexicon.spelt(r) or shape_of(r) in shapes for r in self._readings)

    def listed_size(self, run: Run) -> int:
        """Give the length of a listed value that a run spells, or 0."""
        readings = (*run.readings(_READINGS), *_with_neighbours(run))
        return next((len(reading) for reading in readings if self.lexicon.spelt(reading)), 0)

    def _shapes(self, slot: str | None) -> Counter[str]:
        parts = (item for layer in self.lexicon.layers for item in layer.code_shapes.items())
        return sum((shapes for name, shapes in parts if slot in (None, name)), Counter[str]())

    @cached_property
    def _versions(self) -> list[tuple[Run, str]]:
        """Each hypothesis's run, with its usual reading."""
        versions = [(self._run, self._reading)]
        for run in self._others:
            reading = run.readings(1)[0]
            said = self._said_before(run, reading) if self._said else (range(0), 0)
            versions.append((_in_place_of_word(run, *said), reading))
        return versions

    def _spellings(self) -> list[str]:
        """Gather the listed spellings that are worth aligning."""
        lexicon, wanted = self.lexicon, [*self._readings, *_with_neighbours(self._run)]
        readings = list(dict.fromkeys(reading for _, reading in self._versions))
        found = [r for r in (*wanted, *readings) if any(layer.spelt(r) for layer in lexicon.layers)]
        is_number = self._reading.isdigit() and not self._shapes(self._slot)
        if len(self._reading) >= _SHORTEST_SEARCHED - bool(self._slot) and not is_number:
            whole = readings_of(self._run.words, 1) if self._slot else []
            searched = list(dict.fromkeys([*self._readings[:2], *readings[:4], *whole]))
            for layer in lexicon.layers:
                found += layer.spelt_like(searched, _SEARCHED, layer.rows_of(self._slot))
            found += self._prefer
        return [each for each in dict.fromkeys(found) if 1 < len(each) <= MOST_CHARACTERS]

    def options(self) -> list[Option]:
        """Give the likeliest listed values, and what the run spells if that is on no list."""
        options = list(self._listed())
        if any(option.features["exact"] for option in options):
            if any(self._is_written_so(option) for option in options):
                return []  # it needs no reading, and is found as any other value is
            return [
                o._replace(is_allowed=o.is_allowed and bool(o.features["exact"])) for o in options
            ]
        return options + list(self._unlisted(options))

    def _is_written_so(self, option: Option) -> bool:
        if not option.features["exact"] or self._said:
            return False
        tokenise = self._language.tokenise
        return tokenise(self._text[option.start : option.end]) == tokenise(option.wording)

    def _listed(self) -> Iterator[Option]:
        if not (spellings := self._spellings()):
            return
        aligner = Aligner(spellings, alphabet_of(self._language).alike)
        ranks = [
            rank
            for rank, (_, reading) in enumerate(self._versions)
            if rank < _ALIGNED_VERSIONS or reading in spellings
        ]
        aligned = aligner.align([self._versions[rank][0] for rank in ranks])
        costs = aligned[:, :, Alignment._fields.index("cost")] / _COST_UNIT
        weights = 1 / (1 + np.array(ranks))
        likelihoods = (weights / weights.sum())[:, None] * np.exp(-costs)
        pooled, sizes = np.log(likelihoods.sum(axis=0) + 1e-99), np.array(list(map(len, spellings)))
        merits = pooled + 0.3 * sizes + 3 * np.array([each in self._prefer for each in spellings])
        chosen = np.argsort(-merits, kind="stable")[:_WEIGHED].tolist()
        for n in chosen:
            alignments = list(map(Alignment._make, aligned[:, n].tolist()))
            best = int(likelihoods[:, n].argmax())
            evidence = {
                "pooled": max(float(pooled[n]), -30),
                "mean cost": min(float(costs[:, n].mean()), 30),
                "rank": math.log1p(ranks[best]),
                "hypotheses": math.log(len(self._versions)),
            }
            if alignments[best].unspelled < sizes[n] and alignments[best].edits < sizes[n]:
                for slot, meaning in self._meanings(spellings[n]):
                    yield self._option(spellings[n], slot, meaning, alignments, best, evidence)

    def _meanings(self, spelling: str) -> list[tuple[str, Meaning]]:
        """Give each value that has this spelling once, in its likeliest slot."""
        entries = [*self.lexicon.spelt(spelling), *filter(None, [self._prefer.get(spelling)])]
        pairs = [pair for entry in entries for pair in entry.meanings.items()]
        pairs = [pair for pair in pairs if pair[0] == self._slot] or pairs
        pairs.sort(key=lambda pair: pair[1].log_probability)
        return list({meaning.value: (slot, meaning) for slot, meaning in pairs}.values())

    def _option(
        self,
        spelling: str,
        slot: str,
        meaning: Meaning,
        alignments: Sequence[Alignment],
        best: int,
        evidence: dict[str, float],
    ) -> Option:
        first, nearest, run = alignments[0], alignments[best], self._run
        words = run.words[min(first.start, run.core.start) : max(first.end, run.core.stop)]
        written = self._text[min(w.start for w in words) : max(w.end for w in words)]
        is_undisputed = all(reading == self._reading for _, reading in self._versions)
        own = set(map(spelling_of, meaning.wording.split()))
        is_clean = _is_clean([word for word in words if word.spelling not in own])
        facts = slot == self._slot, is_clean, is_undisputed
        heard = guards.Heard(written, words, run.address, self._language, *facts)
        exact = [not each.edits for each in alignments]
        is_other = bool(first.edits or first.stretched) and guards.is_another(
            heard, meaning.wording, self._shapes(slot), first
        )
        is_exact = exact[0] and not is_other
        is_allowed = (is_exact or any(exact[1:]) or not is_other) and guards.may_spell(
            heard, meaning.wording, first if is_exact else nearest, self.lexicon
        )
        if self._said and self._is_clean and not any(exact):
            is_allowed = False  # a spelling overrules the word before it
        preferred = self._prefer.get(spelling)
        said = "".join(self._heard.words[n].spelling for n in self._said)
        counts = {name: min(count, 8) for name, count in nearest._asdict().items()}
        features = {name: counts[name] for name in _COUNTED} | evidence | self._common
        features |= {
            "exact": is_exact,
            "exact in another": any(exact[1:]) and not is_exact,
            "first cost": min(first.cost / _COST_UNIT, 30),
            "matched": min(len(spelling) - nearest.edits + nearest.extra + nearest.stray, 20),
            "share edited": nearest.edits / len(spelling),
            "share unspelled": nearest.unspelled / len(spelling),
            "one of its words": self._reading in own,
            "letters beside": _letters_beside(run, first.start, first.end),
            "stops short": nearest.cut_off > 0,
            "prior": meaning.log_probability,
            "preferred": bool(preferred and slot in preferred.meanings),
            "code": not spelling.isalpha() and not run.address,
            "another": is_other,
            "was said": bool(said) and said in spelling,
            "in another slot": bool(self._slot) and slot != self._slot,
        }
        start, end, wording = self._placed(words, meaning.wording)
        sure = bool(self._said or run.address)
        return Option(start, end, slot, meaning.value, wording, features, is_allowed, sure)

    def _placed(self, words: Sequence[Word], wording: str) -> tuple[int, int, str]:
        """Give the characters to replace, and their wording. A spelling after its word stays."""
        start, end = min(w.start for w in words), max(w.end for w in words)
        if not self._said:
            return (*guards.with_own_marks(self._text, start, end, wording), wording)
        said, between = self._heard.words[self._said.start : self._said.stop], self._heard.words
        named = [*said, *(w for w in words if w.end <= between[self._said_end - 1].end)]
        start, last = min(w.start for w in named), max(w.end for w in named)
        end = self._core[-1].end
        return start, end, wording + self._text[last:end]

    @cached_property
    def _is_clean(self) -> bool:
        """Whether each letter was heard on its own."""
        steps = _usual_steps(self._core)
        return all(way <= Way.SILENT and len(set(chars)) <= 1 for _, chars, way in steps)

    @cached_property
    def _common(self) -> dict[str, float]:
        steps = _usual_steps(self._core)
        return {
            "asked": bool(self._slot),
            "address": bool(self._run.address),
            "follows its word": bool(self._said),
            "clean": self._is_clean,
            "signs": min(sum(len(chars) for _, chars, way in steps if way <= Way.NAMED), 8),
            "share of signs": sum(way <= Way.SILENT for _, _, way in steps) / max(len(steps), 1),
        }

    def _unlisted(self, listed: Sequence[Option]) -> Iterator[Option]:
        """Offer what was spelled as a new value: of the slot asked for, or the nearest value's."""
        run, address = self._run, self._run.address
        near = [o for o in listed if o.features["share edited"] <= 0.4 or o.features["was said"]]
        near = near or [option for option in listed if address and "@" in option.wording]
        if not (slot := self._slot or (near and near[0].slot)):
            return
        shapes = self._shapes(slot)
        reading = next((r for r in self._readings if shape_of(r) in shapes), self._reading)
        models = [option.wording for option in listed if option.slot == slot and not self._said]
        written = self._text[self._core[0].start : self._core[-1].end]
        value = address or _written_out(reading, written, models)
        is_word = value.isalpha()
        if len(reading) < _SHORTEST_SEARCHED or len(run.core) == 1 or value == written:
            return
        if any(spelling_of(str(option.value)) == reading for option in listed) and not address:
            return
        if not (address or is_code(value) or (is_word and self._is_clean)):
            return
        lengths = self.lexicon.lengths.get(slot) or Counter([1])
        said = "".join(self._heard.words[n].spelling for n in self._said)
        features = self._common | {
            "new": 1,
            "letters beside new": _letters_beside(run, run.core.start, run.core.stop),
            "new code": not (is_word or address),
            "new address": bool(address),
            "known shape": shape_of(reading) in shapes,
            "real word": is_word and min(self._language.zipf_frequency(value.lower()), 3),
            "one word is enough": is_word and lengths[1] / lengths.total(),
            "hypotheses agree": np.mean([other == self._reading for _, other in self._versions]),
            "its word agrees": said == reading,
        }
        words = list(self._core)
        if self._said:
            named = self._heard.words[self._said.start : self._said.stop]
            if said == reading:  # it has the accents and the capitals that the spelling may lack
                value = self._text[named[0].start : named[-1].end]
            for word in self._rest_of_name(lengths.most_common(1)[0][0] - len(value.split())):
                value, words = f"{self._text[word.start : word.end]} {value}", [word, *words]
            features["one word is enough"] = lengths[len(value.split())] / lengths.total()
        is_allowed = guards.may_be_new(value, written, bool(self._slot), self._language)
        is_allowed &= not self.lexicon.catalogue.is_closed(slot)
        start, end, wording = self._placed(words, value)
        yield Option(start, end, slot, value, wording, features, is_allowed, bool(said or address))

    def _rest_of_name(self, count: int) -> Iterator[Word]:
        """Yield up to so many words before the one that was spelled, the nearest first."""
        everyday = self._language.function_words | alphabet_of(self._language).before_spelling
        before = self._heard.words[: self._said.start][::-1][: max(count, 0)]
        return takewhile(lambda w: w.spelling.isalpha() and w.spelling not in everyday, before)


_COUNTED = ("stretched", "alike", "unlike", "extra", "stray", "missing", "cut_off")


def _usual_steps(words: Sequence[Word]) -> list[tuple[int, str, Way]]:
    steps, n = [], 0
    while n < len(words):
        steps.append(words[n].steps[0] if words[n].steps else (1, "", Way.WORD))
        n += steps[-1][0]
    return steps


def _letters_beside(run: Run, start: int, end: int) -> int:
    beside = (*run.words[:start][-1:], *run.words[end:][:1])
    return sum(word.steps[0].way <= Way.HOMOPHONE for word in beside if word.steps)


def _in_place_of_word(run: Run, said: range, said_end: int) -> Run:
    """Put a spelling where the word that it repeats stood."""
    if not said:
        return run
    words, core = run.words, run.words[run.core.start : run.core.stop]
    moved = [*words[: said.start], *core, *words[said.stop : said_end]]
    return Run(moved, range(said.start, said.start + len(core)))


def _with_neighbours(run: Run) -> Iterator[str]:
    """Read the core with some of the words on each side, as in "data G P T"."""
    reading, words = run.readings(1)[0], run.words
    before = (words[n : run.core.start] for n in range(max(run.core.start - 3, 0), run.core.start))
    after = (words[run.core.stop : n + 1] for n in range(run.core.stop, len(words))[:3])
    ends = ["", *(r for part in after for r in readings_of(part, 2))]
    for start in ("", *(r for part in before for r in readings_of(part, 2))):
        yield from (start + reading + end for end in ends)


def _written_out(reading: str, written: str, models: Sequence[str]) -> str:
    """Write a new value as the listed ones are: a code with their spaces, a name in their case."""
    if reading.isalpha():
        letters = re.findall(r"[^\W\d_]", written)  # these keep their accents
        name = "".join(letters) if spelling_of(written) == reading else reading
        return name.upper() if models and all(map(str.isupper, models)) else name.capitalize()
    characters = iter(reading.upper())
    model = next((m for m in models if shape_of(spelling_of(m)) == shape_of(reading)), reading)
    return re.sub("[A-Za-z0-9]", lambda _: next(characters), model) if model.isascii() else reading
