"""Works out what recognition did to each command's words and values."""

from collections.abc import Iterator, Sequence

from noisyfs.assistant.acceptance import is_same_value
from noisyfs.assistant.audit.cases import Damage
from noisyfs.assistant.audit.commands import Command
from noisyfs.assistant.audit.harm import harm_of, with_known_values
from noisyfs.assistant.audit.memory import remembered
from noisyfs.core.progress import progress
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.hypotheses.hypothesis import HeardValue, Hypothesis
from noisyfs.language import Language
from noisyfs.language.spelling import is_code
from noisyfs.projection.differences import kind_of

_EXTRA_TOKENS = 2  # that a value may gain when it is misheard
_FARTHEST = 0.55  # edits per sound; beyond it, a stretch is not the value at all


def assess(
    heard: Sequence[tuple[Command, str]], catalogue: Catalogue, language: Language
) -> list[Damage]:
    """The damage in each of some commands, given the text that each was heard as."""
    distinct = list(dict.fromkeys(heard))
    numbers = {command: n for n, command in enumerate(dict.fromkeys(c for c, _ in distinct))}
    wordings = {command: _wordings(command, catalogue) for command in numbers}
    inputs = (
        [
            (c.text, c.label.values, (c.row.tokens, c.row.tags) if c.row else wordings[c])
            for c in numbers
        ],
        [(numbers[command], text) for command, text in distinct],
    )

    def compute() -> list[Damage]:
        found = []
        with progress("Comparing", len(distinct)) as advance:
            for command, text in distinct:
                found.append(_damage(command, text, wordings[command]))
                advance(1)
        return found

    damages = {}
    for key, (errors, tokens, tags, stored, harms) in zip(
        distinct, remembered(("damage", inputs), language, compute), strict=True
    ):
        values = list(map(_restored, stored))
        harms = [
            with_known_values(harm, value, catalogue, language)
            for harm, value in zip(harms, values, strict=True)
        ]
        damages[key] = Damage(errors, tuple(tokens), tuple(tags), values, harms)
    return [damages[key] for key in heard]


def _wordings(command: Command, catalogue: Catalogue) -> list[Sequence[str]]:
    """The ways in which each of a command's values may have been said."""
    values = command.label.values
    return [catalogue.values(each.slot).get(each.value) or [str(each.value)] for each in values]


def _restored(stored: list[object]) -> HeardValue:
    return HeardValue._make(tuple(part) if isinstance(part, list) else part for part in stored)


def _damage(command: Command, heard: str, wordings: Sequence[Sequence[str]]) -> Damage:
    text, language = command.text, command.language
    errors: dict[str, int] | None
    if command.row:
        hypothesis = Hypothesis(command.row, heard, "")
        tokens, tags = hypothesis.heard.tokens, hypothesis.heard.tags
        errors, values = hypothesis.errors, hypothesis.values
    else:
        tokens, tags = tuple(language.tokenise(heard)), ()
        errors = language.error_counts(text, command.said.tokens, heard) if text else None
        values = _search(command, tokens, wordings)
    values = [
        value._replace(canonical=str(labelled.value), kind=_kind(value, language))
        for value, labelled in zip(values, command.label.values, strict=False)
    ]
    return Damage(errors, tokens, tags, values, [harm_of(value, language) for value in values])


def _kind(value: HeardValue, language: Language) -> str:
    """A code in other groups than it was written in is only respelt."""
    heard = language.join_tokens(value.heard)
    is_regrouped = value.kind == "misheard" and is_code(value.written)
    return (
        "spelling" if is_regrouped and is_same_value(value.written, heard, language) else value.kind
    )


def _search(
    command: Command, tokens: tuple[str, ...], wordings: Sequence[Sequence[str]]
) -> list[HeardValue]:
    """Find each value in a hypothesis with no transcript to go by: as it is, else by its sound."""
    labelled, language, free = command.label.values, command.language, [True] * len(tokens)
    found: dict[int, HeardValue] = {}

    def stretches(length: int) -> Iterator[tuple[int, int]]:
        for start in range(len(tokens)):
            ends = range(start + 1, min(start + length + _EXTRA_TOKENS, len(tokens)) + 1)
            yield from ((start, end) for end in ends if all(free[start:end]))

    def distance(said: tuple[str, ...], heard: tuple[str, ...], by_sound: bool) -> float:
        if not by_sound:
            return 0 if language.same_value(said, heard) else 1
        sound = language.sound_of(said)
        return sound.distance(language.sound_of(heard)) / max(sound.size, 1)

    # The longest go first, or `coffee` would take its word out of `iced coffee`.
    order = sorted(range(len(labelled)), key=lambda index: -len(str(labelled[index].value)))
    for by_sound in (False, True):
        for index in (index for index in order if index not in found):
            slot, value = labelled[index][:2]
            places = [
                (edits, end - start, start, wording)
                for wording in wordings[index]
                for said in [tuple(language.tokenise(wording))]
                for start, end in stretches(len(said))
                if (edits := distance(said, tokens[start:end], by_sound)) <= _FARTHEST
            ]
            if places or by_sound:
                _, length, start, wording = min(places, default=(0, 0, 0, wordings[index][0]))
                free[start : start + length] = [False] * length
                said, heard = tuple(language.tokenise(wording)), tokens[start : start + length]
                kind = kind_of(said, heard, language)
                found[index] = HeardValue(slot, wording, str(value), said, heard, kind, by_sound)
    return [found[index] for index in range(len(labelled))]
