"""The listed values that a spelled stretch may be, with the evidence for and against each."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from noisyfs.language.spelling import alphabet_of, spelling_of
from noisyfs.language.spelling_runs import readings_of
from noisyfs.repair.lexicon import Entry, Meaning
from noisyfs.repair.spelled import guards
from noisyfs.repair.spelled.alignment import COST_UNIT, MOST_CHARACTERS, Aligner, Alignment
from noisyfs.repair.spelled.stretch import SpelledOption, SpelledStretch

Preferred = Mapping[str, Entry]  # a caller's own entries, by their spellings
_ALIGNED_VERSIONS = 8  # hypotheses; the rest are only looked up
_SEARCHED, _WEIGHED = 40, 6  # values that are aligned, and that the decision is asked about
_PER_CHARACTER, _IF_PREFERRED = 0.3, 3  # rough log odds, which only choose those few
_RECOMBINED = 12
_SHORTEST_SEARCHED = 3  # characters, unless a slot was asked for
_COUNTED = ("stretched", "alike", "unlike", "extra", "stray", "missing", "cut_off")


def listed_options(stretch: SpelledStretch, preferred: Preferred) -> Iterator[SpelledOption]:
    """Yield the listed values that are likeliest over all the hypotheses."""
    if not (spellings := _spellings(stretch, preferred)):
        return
    ranks = [
        rank
        for rank, (_, reading) in enumerate(stretch.versions)
        if rank < _ALIGNED_VERSIONS or reading in spellings
    ]
    rivals = _recombined(stretch, spellings)
    aligner = Aligner([*spellings, *rivals], alphabet_of(stretch.language).alike)
    aligned = aligner.align([stretch.versions[rank][0] for rank in ranks])
    costs = aligned[:, :, Alignment._fields.index("cost")] / COST_UNIT
    weights = 1 / (1 + np.array(ranks))
    likelihoods = np.log(weights / weights.sum())[:, None] - costs
    pooled, unlisted = np.split(np.logaddexp.reduce(likelihoods), [len(spellings)])
    merits = [_PER_CHARACTER * len(s) + _IF_PREFERRED * (s in preferred) for s in spellings]
    for n in np.argsort(-pooled - merits, kind="stable")[:_WEIGHED].tolist():
        spelling, best = spellings[n], int(likelihoods[:, n].argmax())
        alignments = list(map(Alignment._make, aligned[:, n].tolist()))
        nearest, own = alignments[best], preferred.get(spelling)
        if nearest.edits and max(nearest.unspelled, nearest.edits) >= len(spelling):
            continue
        for slot, meaning in _meanings(stretch, spelling, own):
            evidence = {
                "pooled": max(float(pooled[n]), -30),
                "mean cost": min(float(costs[:, n].mean()), 30),
                "an unlisted name fits": float(
                    np.clip(unlisted.max(initial=-99) - pooled[n], -5, 5)
                )
                + 5,
                "rank": math.log1p(ranks[best]),
                "hypotheses": math.log(len(stretch.versions)),
                "preferred": bool(own and slot in own.meanings),
            }
            if option := _option(stretch, slot, meaning, alignments, nearest):
                yield option._replace(features=option.features | evidence)


def _spellings(stretch: SpelledStretch, preferred: Preferred) -> list[str]:
    """Gather the listed spellings that are worth aligning."""
    layers, slot, reading = stretch.lexicon.layers, stretch.slot, stretch.reading
    others = list(dict.fromkeys(other for _, other in stretch.versions))
    wanted = (*stretch.readings, *stretch.with_neighbours(), *others)
    found = [each for each in wanted if each in preferred or any(x.spelt(each) for x in layers)]
    is_plain_number = reading.isdigit() and not stretch.shapes(slot)
    if len(reading) >= _SHORTEST_SEARCHED - bool(slot) and not is_plain_number:
        whole = readings_of(stretch.run.words, 1) if slot else []
        searched = list(dict.fromkeys([*stretch.readings[:2], *others[:4], *whole]))
        for layer in layers:
            found += layer.spelt_like(searched, _SEARCHED, layer.rows_of(slot))
        found += preferred
    return [each for each in dict.fromkeys(found) if 1 < len(each) <= MOST_CHARACTERS]


def _recombined(stretch: SpelledStretch, spellings: Sequence[str]) -> list[str]:
    """Give the nearest unlisted names that are one listed name's start and another's end.

    A caller who spells Molly Tomlinson is not Tony Tomlinson, if Molly is a name in the list.
    """
    layers = stretch.lexicon.layers
    rows = (row for each in spellings if each.isalpha() for x in layers for row in x.spelt(each))
    halves = [wording.rsplit(" ", 1) for _, _, wording in rows if " " in wording]
    if not halves:
        return []
    starts, ends = (dict.fromkeys(map(spelling_of, half)) for half in zip(*halves, strict=True))
    names = [start + end for start in starts for end in ends]
    heard = [stretch.reading, "".join(word.spelling for word in stretch.run.words)]
    edits = cdist(heard, names, scorer=Indel.distance, dtype=np.int16).min(axis=0)
    nearest = (names[n] for n in np.argsort(edits, kind="stable")[:_RECOMBINED].tolist())
    return [
        name
        for name in nearest
        if len(name) <= MOST_CHARACTERS and not any(x.spelt(name) for x in layers)
    ]


def _meanings(
    stretch: SpelledStretch, spelling: str, own: Entry | None
) -> list[tuple[str, Meaning]]:
    """Give each value that has this spelling once, in its likeliest slot."""
    entries = [*stretch.lexicon.spelt(spelling), *filter(None, [own])]
    pairs = [pair for entry in entries for pair in entry.meanings.items()]
    pairs = [pair for pair in pairs if pair[0] == stretch.slot] or pairs
    pairs.sort(key=lambda pair: pair[1].log_probability)
    return list({meaning.value: (slot, meaning) for slot, meaning in pairs}.values())


def _option(
    stretch: SpelledStretch,
    slot: str,
    meaning: Meaning,
    alignments: Sequence[Alignment],
    nearest: Alignment,
) -> SpelledOption | None:
    """Describe a value, given its alignment with each hypothesis and the best of those."""
    first, run, wording = alignments[0], stretch.run, meaning.wording
    words = run.words[min(first.start, run.core.start) : max(first.end, run.core.stop)]
    spoken = [n for n, word in enumerate(words) if not word.is_silent]
    words = words[spoken[0] : spoken[-1] + 1] if spoken else words  # not "number" or "um"
    claim = guards.Claim(stretch, words, slot, wording)
    if claim.is_baseless():
        return None
    is_another = claim.is_another(first)
    is_exact = not (first.edits or is_another)
    is_in_another = any(not each.edits for each in alignments[1:])
    is_allowed = is_in_another or not is_another
    is_allowed &= claim.keeps_all(first if is_exact else nearest) and meaning.value is not None
    spelling = spelling_of(wording)
    features = {name: min(getattr(nearest, name), 8) for name in _COUNTED} | stretch.features
    features |= {
        "exact": is_exact,
        "exact in another": is_in_another and not is_exact,
        "first cost": min(first.cost / COST_UNIT, 30),
        "matched": min(len(spelling) - nearest.edits + nearest.extra + nearest.stray, 20),
        "share edited": nearest.edits / len(spelling),
        "share unspelled": min(nearest.unspelled / len(spelling), 1),
        "one of its words": stretch.reading in map(spelling_of, wording.split()),
        "letters beside": stretch.letters_beside(first.start, first.end),
        "rare words beside": stretch.rare_words_beside(first.start, first.end),
        "stops short": nearest.cut_off > 0,
        "prior": meaning.log_probability,
        "code": not spelling.isalpha() and not run.address,
        "another": is_another,
        "another real word": is_another and spelling.isalpha() and stretch.commonness,
        "was said": bool(stretch.said) and stretch.said_spelling in spelling,
        "in another slot": bool(stretch.slot) and slot != stretch.slot,
    }
    start, end, mended = stretch.placed(words, wording)
    return SpelledOption(start, end, slot, meaning.value, mended, features, is_allowed)
