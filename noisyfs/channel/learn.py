"""Counts the mistakes in pairs of references and hypotheses."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from Levenshtein import editops

from noisyfs.channel.mistakes import Step, Tokens, kind_of_mistake, steps_between, word_class
from noisyfs.channel.model import SIMULATED, Channel, Counts, phrases_at
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.hashing import Draws
from noisyfs.core.records import read_records, text_field
from noisyfs.core.textfiles import mend_surrogates
from noisyfs.corpus.utterance import MAX_CHARACTERS
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.language.detection import other_language

_Pair = tuple[Tokens, Tokens]
_FOLDS, _MOST_HELD_OUT, _FEWEST_TO_CALIBRATE = 5, 3_000, 100
_ROUNDS = 8


def learn_channel(
    pairs: str | Path | Iterable[str | Path | tuple[str, str]], language: str | None = None
) -> Channel:
    """Learn a recogniser's errors, and return the channel that imitates them.

    `pairs` are (reference, hypothesis) texts, or files with columns of those names.
    `language` is by default that of the references.
    """
    texts = [
        pair
        for source in ([pairs] if isinstance(pairs, (str, Path)) else pairs)
        for pair in (_read_pairs(Path(source)) if isinstance(source, (str, Path)) else [source])
    ]
    if language:
        return _learn(texts, language_named(language))
    return _learn(texts, other_language([said for said, _ in texts], ENGLISH) or ENGLISH)


def _learn(texts: Iterable[tuple[str, str]], language: Language) -> Channel:
    tokenise = language.tokenise
    tokenised = ((tuple(tokenise(said)), tuple(tokenise(heard))) for said, heard in texts)
    ordered = sorted(pair for pair in tokenised if pair[0])
    if not ordered:
        raise NoisyfsError("a channel needs at least one reference with words in it")
    steps = {pair: list(steps_between(*pair, language)) for pair in ordered}
    return replace(_count(ordered, steps, language), **_calibration(ordered, steps, language))


def _read_pairs(path: Path) -> Iterator[tuple[str, str]]:
    for where, record in read_records(path, [("reference",), ("hypothesis",)]):
        with located(where):
            reference = text_field(record, "reference")
            if not reference or record.get("hypothesis") is None:
                raise NoisyfsError("a row needs `reference` and `hypothesis`")
            if record.get("recogniser") == SIMULATED:
                raise NoisyfsError("this row is simulated; a channel learns from real hypotheses")
            hypothesis = text_field(record, "hypothesis") or ""
            if max(len(reference), len(hypothesis)) > MAX_CHARACTERS:
                raise NoisyfsError(f"a text is over the limit of {MAX_CHARACTERS:,} characters")
        yield mend_surrogates(reference), mend_surrogates(hypothesis)


def _count(
    pairs: Sequence[_Pair], steps_of: dict[_Pair, list[Step]], language: Language
) -> Channel:
    steps = sorted(Counter(step for pair in pairs for step in steps_of[pair]).items())
    seen = Counter[str]()
    confusions: dict[str, Counter[str]] = defaultdict(Counter)
    for (said, heard), count in steps:
        seen.update(dict.fromkeys(said[:1], count))
        if said != heard:
            confusions[" ".join(said)][" ".join(heard)] += count
    insertions = confusions.pop("", Counter())
    classes, insertion_rate = (
        _class_shares(steps, seen, language),
        insertions.total() / seen.total(),
    )
    for said, _ in pairs:
        seen.update(p for n in range(len(said)) for p in phrases_at(said, n) if p in confusions)
    tables = seen, dict(confusions), classes, insertions, insertion_rate
    return Channel(len(pairs), *tables, language=language.code, takes_nearest=True)


def _class_shares(
    steps: list[tuple[Step, int]], seen: Counter[str], language: Language
) -> dict[str, Counts]:
    """For each class of word, the rate of each kind of mistake.

    Each occurrence counts, since the unseen words of a new intent are often its commonest ones.
    """
    mistakes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for step, count in steps:
        if step.said and step.said != step.heard:
            for name in ("any", word_class(step.said[0], language)):
                mistakes[name][kind_of_mistake(step, language)] += count
    sizes = Counter(any=seen.total())
    for word, count in seen.items():
        sizes[word_class(word, language)] += count
    return {
        name: {kind: round(total / size, 4) for kind, total in sorted(mistakes[name].items())}
        for name, size in sorted(sizes.items())
    }


class _Spread(NamedTuple):
    """How the errors of some hypotheses lie."""

    substitutions: int
    deletions: int
    insertions: int
    in_runs: int  # errors that come straight after another
    with_errors: int  # hypotheses

    @classmethod
    def of(cls, pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> "_Spread":
        kinds, in_runs, with_errors = Counter[str](), 0, 0
        for said, heard in pairs:
            edits = editops(said, heard)
            kinds.update(kind for kind, _, _ in edits)
            places = {place for _, place, _ in edits}
            in_runs += len(places.intersection(place + 1 for place in places))
            with_errors += bool(places)
        return cls(kinds["replace"], kinds["delete"], kinds["insert"], in_runs, with_errors)


def _calibration(
    pairs: list[_Pair], steps: dict[_Pair, list[Step]], language: Language
) -> dict[str, Any]:
    """The channel's settings at which held-out references get the `_Spread` of their hypotheses."""
    texts = sorted({said for said, _ in pairs})
    if len(texts) < _FEWEST_TO_CALIBRATE:
        return {}
    shuffled = Draws("calibration").sample(texts, len(texts))
    folds: list[tuple[Channel, list[_Pair]]] = []
    for fold in range(_FOLDS):
        if sum(len(held_out) for _, held_out in folds) < _MOST_HELD_OUT:
            held = set(shuffled[fold::_FOLDS][:_MOST_HELD_OUT])
            channel = _count([pair for pair in pairs if pair[0] not in held], steps, language)
            folds.append((channel, [pair for pair in pairs if pair[0] in held]))
    real = _Spread.of(pair for _, held_out in folds for pair in held_out)
    settings: dict[str, Any] = {"scale": 1.0, "burst": 1.0, "clear_share": 0.0, "run_on": 0.0}
    settings["insertion_rate"] = folds[0][0].insertion_rate
    for _ in range(_ROUNDS):
        made = _Spread.of(
            (said, tuned.mishear(said, seed, 1))
            for channel, held_out in folds
            for tuned in [replace(channel, **settings)]
            for seed, (said, _) in enumerate(held_out)
        )
        settings = _nearer(settings, real, made)
    return {name: round(value, 4) for name, value in settings.items()}


def _nearer(settings: dict[str, Any], real: _Spread, made: _Spread) -> dict[str, Any]:
    """Move each setting by the count that it mostly decides."""
    # The added counts keep a few errors from saying much.
    substitutions, _, insertions, in_runs, with_errors = (
        min(max((wanted + 10) / (found + 10), 0.5), 2)
        for wanted, found in zip(real, made, strict=True)
    )
    was_unclear = 1 - settings["clear_share"]
    unclear = min(was_unclear * with_errors / substitutions**0.5, 1)
    missing_deletions = (real.deletions - substitutions * made.deletions) / (sum(real[:3]) + 10)
    return {
        "scale": settings["scale"] * substitutions * was_unclear / unclear,
        "burst": max(settings["burst"] * in_runs / substitutions, 1),
        "clear_share": 1 - unclear,
        "run_on": min(max(settings["run_on"] + missing_deletions, 0), 0.5),
        "insertion_rate": settings["insertion_rate"] * insertions / substitutions,
    }
