"""Synonyms and a custom vocabulary that would mend what an audit found."""

from collections.abc import Sequence
from typing import Any

from noisyfs.assistant.safety import safe_synonyms
from noisyfs.core.groups import grouped
from noisyfs.core.records import to_csv
from noisyfs.corpus.export import block_yaml
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.language.meaning import has_quantity
from noisyfs.language.speakable import speakable

_VOCABULARY_SHARE = 0.2
_NEGATIONS = {"no", "not", "n't", "never", "off", "on", "without", "with", "am", "pm", "a.m", "p.m"}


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
        if count >= _VOCABULARY_SHARE * len(group) and not has_quantity(group[0].said)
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
