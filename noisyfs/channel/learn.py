"""Counts the mistakes in pairs of references and hypotheses."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from Levenshtein import distance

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
    return replace(_count(ordered, steps, language), scale=_scale(ordered, steps, language))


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
    return Channel(len(pairs), *tables, language=language.code)


def _class_shares(
    steps: list[tuple[Step, int]], seen: Counter[str], language: Language
) -> dict[str, Counts]:
    """For each class of word, the rate of each kind of mistake.

    Each distinct word counts once, since an unseen word is not like the most frequent ones.
    """
    mistakes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for step, count in steps:
        if step.said and step.said != step.heard:
            for name in ("any", word_class(step.said[0], language)):
                mistakes[name][kind_of_mistake(step, language)] += count / seen[step.said[0]]
    sizes = Counter(word_class(word, language) for word in seen) + Counter(any=len(seen))
    return {
        name: {kind: round(total / size, 4) for kind, total in sorted(mistakes[name].items())}
        for name, size in sorted(sizes.items())
    }


def _scale(pairs: list[_Pair], steps: dict[_Pair, list[Step]], language: Language) -> float:
    """The strength at which held-out references get as many errors as their real hypotheses."""
    texts = sorted({said for said, _ in pairs})
    if len(texts) < _FEWEST_TO_CALIBRATE:
        return 1.0
    shuffled = Draws("calibration").sample(texts, len(texts))
    trials: list[tuple[Channel, Tokens, Tokens]] = []
    for fold in range(_FOLDS):
        if len(trials) < _MOST_HELD_OUT:
            held = set(shuffled[fold::_FOLDS][:_MOST_HELD_OUT])
            channel = _count([pair for pair in pairs if pair[0] not in held], steps, language)
            trials += [(channel, *pair) for pair in pairs if pair[0] in held]
    real, scale = sum(distance(said, heard) for _, said, heard in trials), 1.0
    for _ in range(3):
        made = sum(distance(said, c.mishear(said, 0, scale)) for c, said, _ in trials)
        scale *= min(max((real + 10) / (made + 10), 0.5), 2)  # a few errors say little
    return round(scale, 3)
