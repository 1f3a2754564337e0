"""Works out what recognition did to each case's words and values."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from noisyfs.assistant.audit.cases import Case, Command, Damage
from noisyfs.assistant.audit.harm import harm_of
from noisyfs.assistant.audit.memory import remembered
from noisyfs.core.progress import progress
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.hypotheses.hypothesis import HeardValue, Hypothesis
from noisyfs.language.sounds import sound_of
from noisyfs.language.tokens import tokenise
from noisyfs.language.values import same_value
from noisyfs.language.wer import error_counts
from noisyfs.projection.differences import kind_of

if TYPE_CHECKING:
    from noisyfs.repair.file import Repair

_EXTRA_TOKENS = 2  # that a value may gain when it is misheard
_FARTHEST = 0.55  # edits per sound; beyond it, a stretch is not the value at all


def assess(cases: Sequence[Case], catalogue: Catalogue, repair: "Repair | None") -> list[Damage]:
    """The damage in each case, once `repair` has mended its text."""
    distinct = list(dict.fromkeys((c.command, c.recognised, c.alternatives) for c in cases))
    numbers = {command: n for n, command in enumerate(dict.fromkeys(c.command for c in cases))}
    inputs = (
        [(c.text, c.label, c.row and (c.row.tokens, c.row.tags)) for c in numbers],
        [(numbers[command], *texts) for command, *texts in distinct],
        catalogue.to_json(),
        repair and (repair.fingerprint, repair.strengths.resolve),
    )

    def compute() -> list[Damage]:
        found = []
        with progress("Comparing", len(distinct)) as advance:
            for command, text, alternatives in distinct:
                heard = repair.fix(text, alternatives) if repair else text
                found.append(_damage(command, heard, catalogue))
                advance(1)
        return found

    damages = {
        key: Damage(heard, errors, tuple(tokens), tuple(tags), list(map(_restored, values)), harms)
        for key, (heard, errors, tokens, tags, values, harms) in zip(
            distinct, remembered(("damage", inputs), compute), strict=True
        )
    }
    return [damages[case.command, case.recognised, case.alternatives] for case in cases]


def _restored(stored: list[object]) -> HeardValue:
    return HeardValue._make(tuple(part) if isinstance(part, list) else part for part in stored)


def _damage(command: Command, heard: str, catalogue: Catalogue) -> Damage:
    text = command.text
    errors: dict[str, int] | None
    if command.row:
        hypothesis = Hypothesis(command.row, heard, "")
        tokens, tags = hypothesis.heard.tokens, hypothesis.heard.tags
        errors, values = hypothesis.errors, hypothesis.values
    else:
        tokens, tags = tuple(tokenise(heard)), ()
        errors = error_counts(text, tokenise(text), heard) if text else None
        values = _search(command, tokens, catalogue)
    values = [
        value._replace(canonical=str(labelled.value))
        for value, labelled in zip(values, command.label.values, strict=True)
    ]
    harms = [harm_of(value, catalogue) for value in values]
    return Damage(heard, errors, tokens, tags, values, harms)


def _search(command: Command, tokens: tuple[str, ...], catalogue: Catalogue) -> list[HeardValue]:
    """Find each value in a hypothesis with no transcript to go by: as it is, else by its sound."""
    labelled, free = command.label.values, [True] * len(tokens)
    found: dict[int, HeardValue] = {}

    def stretches(length: int) -> Iterator[tuple[int, int]]:
        for start in range(len(tokens)):
            ends = range(start + 1, min(start + length + _EXTRA_TOKENS, len(tokens)) + 1)
            yield from ((start, end) for end in ends if all(free[start:end]))

    # The longest go first, or `coffee` would take its word out of `iced coffee`.
    order = sorted(range(len(labelled)), key=lambda index: -len(str(labelled[index].value)))
    for by_sound in (False, True):
        for index in (index for index in order if index not in found):
            slot, value = labelled[index][:2]
            wordings = catalogue.values(slot).get(value) or [str(value)]
            places = [
                (distance, end - start, start, wording)
                for wording in wordings
                for said in [tuple(tokenise(wording))]
                for start, end in stretches(len(said))
                if (distance := _distance(said, tokens[start:end], by_sound)) <= _FARTHEST
            ]
            if places or by_sound:
                _, length, start, wording = min(places, default=(0, 0, 0, wordings[0]))
                free[start : start + length] = [False] * length
                said, heard = tuple(tokenise(wording)), tokens[start : start + length]
                kind = kind_of(said, heard)
                found[index] = HeardValue(slot, wording, str(value), said, heard, kind, by_sound)
    return [found[index] for index in range(len(labelled))]


def _distance(said: tuple[str, ...], heard: tuple[str, ...], by_sound: bool) -> float:
    if not by_sound:
        return 0 if same_value(said, heard) else 1
    sound = sound_of(said)
    return sound.distance(sound_of(heard)) / max(sound.size, 1)
