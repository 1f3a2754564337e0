"""Finds what is wrong with the corpus itself, before anybody speaks."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

from typing_extensions import TypedDict

from noisyfs.assistant.audit.scores import IntentRow
from noisyfs.assistant.crossvalidation import ONE_EXAMPLE, TWO_INTENTS
from noisyfs.core.groups import grouped
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import Language

_MOST_LISTED = 200
_SHORTEST_TYPO = 4
_RARE_ZIPF, _COMMON_ZIPF = 3.0, 3.8  # common misspellings come near 3
_FAR_COMMONER = 2.0  # a hundred times


class CorpusFaults(TypedDict):
    """The corpus's own faults. Each list of words or values is cut at 200."""

    two_intents: list[dict[str, Any]]  # text, intents
    one_example: list[str]  # intents
    mislabelled: list[dict[str, str]]  # text, intent, reason
    typos: list[dict[str, str]]  # word, suggestion, text
    sound_alikes: list[dict[str, Any]]  # slot, values
    failing_in_writing: list[dict[str, Any]]  # intent, accuracy, acceptance


def two_intents(unscored: Mapping[Utterance, str]) -> list[dict[str, Any]]:
    rows = [row for row, reason in unscored.items() if reason == TWO_INTENTS]
    return [
        {"text": group[0].text, "intents": sorted({row.intent for row in group})}
        for group in grouped(rows, lambda row: row.language.text_key(row.text)).values()
    ]


def one_example(unscored: Mapping[Utterance, str]) -> list[str]:
    return sorted({row.intent for row, reason in unscored.items() if reason == ONE_EXAMPLE})


def mislabelled(doubted: Sequence[Any]) -> list[dict[str, str]]:
    """The rows that the other rows contradict, as the recommended model found them."""
    return [
        {"text": each.row.text, "intent": each.row.intent, "reason": each.reason}
        for each in doubted[:_MOST_LISTED]
    ]


def failing_in_writing(intents: Sequence[IntentRow]) -> list[dict[str, Any]]:
    """The intents that the NLU misses in half of their written examples, or accepts in none."""
    return [
        {"intent": row["intent"], "accuracy": accuracy, "acceptance": row["clean_acceptance"]}
        for row in intents
        if (accuracy := row["clean_accuracy"]) is not None and not row["unscored"]
        if accuracy <= 50 or not row["clean_acceptance"]
    ]


def typos(rows: Sequence[Utterance], listed: Catalogue, language: Language) -> list[dict[str, str]]:
    """Rare words that lie one slip from a word that the corpus, or the language, uses far more.

    Inside a slot only the corpus counts, since a name is often one letter from a common word.
    """
    counts, example, in_slot = Counter[str](), dict[str, str](), set[str]()
    for row in {row.tokens: row for row in rows}.values():
        counts.update(row.tokens)
        for token, tag in zip(row.tokens, row.tags, strict=True):
            example.setdefault(token, row.text)
            if tag != "O":
                in_slot.add(token)
    known = set(re.findall(r"\w+", " ".join(wording for *_, wording in listed.entries()).lower()))
    zipf_frequency = language.zipf_frequency
    found = []
    for word, count in counts.items():
        is_word = len(word) >= _SHORTEST_TYPO and word.isascii() and word.isalpha()
        if not is_word or count > 2 or word in known or zipf_frequency(word) >= _RARE_ZIPF:
            continue
        least = max(_COMMON_ZIPF, zipf_frequency(word) + _FAR_COMMONER)
        near = [
            (counts[other], zipf_frequency(other), other)
            for other in _one_slip_from(word)
            if counts[other] >= 3 * count
            or (word in in_slot and other in known and len(word) > _SHORTEST_TYPO + 1)
            or (word not in in_slot and zipf_frequency(other) >= least)
        ]
        if near:
            found.append({"word": word, "suggestion": max(near)[2], "text": example[word]})
        if len(found) == _MOST_LISTED:
            break
    return found


def _one_slip_from(word: str) -> set[str]:
    """With a letter dropped, added, changed or swapped; but not by an ending or a prefix."""
    found = set()
    for index in range(1, len(word) + 1):
        head, tail = word[:index], word[index:]
        found |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        found |= {head + letter + rest for letter in ascii_lowercase for rest in (tail, tail[1:])}
    found.add(word[1] + word[0] + word[2:])
    return found - {word, word + "s", word.removesuffix("s"), word.removesuffix("d")}
