"""Synonyms and a custom vocabulary that would mend what an audit found."""

from collections.abc import Sequence
from typing import Any

from noisyfs.assistant.audit.findings import HeardValue
from noisyfs.core.groups import grouped
from noisyfs.core.records import to_csv
from noisyfs.corpus.export import block_yaml
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.sounds import join, sounds_of
from noisyfs.language.speakable import speakable
from noisyfs.language.tokens import text_key
from noisyfs.language.vocabulary import zipf_frequency
from noisyfs.language.wer import normalise

_MAX_DISTANCE, _MAX_GARBLED_DISTANCE = 0.34, 0.5  # edits per sound
_UNHEARD_OF = 2.0  # on the Zipf scale
_VOCABULARY_SHARE = 0.2
_NEGATIONS = {"no", "not", "n't", "never", "off", "on", "without", "with", "am", "pm", "a.m", "p.m"}


def _has_number(tokens: Sequence[str]) -> bool:
    words = normalise(" ".join(tokens)).split()
    return "one" in words or any(map(str.isdigit, "".join(words)))


def _is_safe(value: HeardValue, is_repeated_slip: bool, plain_words: set[str]) -> bool:
    """A synonym must never turn one meaning into another: "fifty" for "fifteen", James for Jane."""
    if value.kind == "spelling":
        return True
    if value.is_doubtful or not value.heard or _has_number(value.said) or _has_number(value.heard):
        return False
    if plain_words.issuperset(value.heard) or _NEGATIONS & (set(value.said) ^ set(value.heard)):
        return False
    said, heard = map(join, sounds_of(value.said, value.heard))
    distance = said.distance(heard) / max(said.size, 1)
    # Nobody would ask for "wreck a vic" or "mammothonton" and mean it.
    is_recut = len(value.heard) > len(value.said) and not set(value.said) <= set(value.heard)
    is_no_word = any(
        zipf_frequency(word) < _UNHEARD_OF for word in set(value.heard) - set(value.said)
    )
    if is_no_word:
        return distance <= _MAX_GARBLED_DISTANCE
    is_trusted = is_repeated_slip or is_recut
    return said.phonemes == heard.phonemes or (is_trusted and distance <= _MAX_DISTANCE)


def safe_synonyms(
    values: Sequence[HeardValue], corpus: Sequence[Utterance]
) -> dict[tuple[str, ...], HeardValue]:
    """By the words heard. Leaves out a value's own wording, and what was heard for two values."""
    tagged = (pair for row in corpus for pair in zip(row.tokens, row.tags, strict=True))
    plain_words = {token for token, tag in tagged if tag == "O"}
    known = [value for row in corpus for value in row.values]
    taken = {tokens for _, tokens in known}
    # Where values seldom repeat, as with names, a near miss may well be somebody else.
    by_slot = grouped(known, lambda value: value[0])
    is_open = {slot: 2 * len(set(group)) > len(group) for slot, group in by_slot.items()}
    return {
        heard: min(group, key=lambda value: value.canonical)
        for heard, group in sorted(grouped(values, lambda value: value.heard).items())
        if heard not in taken and len({text_key(value.canonical) for value in group}) == 1
        if any(_is_safe(v, len(group) > 1 and not is_open[v.slot], plain_words) for v in group)
    }


def synonyms(values: Sequence[HeardValue], corpus: Sequence[Utterance]) -> list[dict[str, Any]]:
    groups = grouped(safe_synonyms(values, corpus).values(), lambda v: (v.slot, v.canonical))
    return [
        {"slot": slot, "value": value, "synonyms": [speakable(" ".join(v.heard)) for v in group]}
        for (slot, value), group in sorted(groups.items())
    ]


def vocabulary(values: Sequence[HeardValue]) -> list[str]:
    """Values without numbers that are often misheard, the worst first."""
    groups = grouped(values, lambda value: value.said).values()
    misheard = [(sum(value.kind == "misheard" for value in group), group) for group in groups]
    return [
        " ".join(group[0].written.split())
        for count, group in sorted(misheard, key=lambda pair: -pair[0])
        if count >= _VOCABULARY_SHARE * len(group) and not _has_number(group[0].said)
    ]


def exports(found: list[dict[str, Any]], phrases: list[str]) -> dict[str, str]:
    """Contents by file name."""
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
