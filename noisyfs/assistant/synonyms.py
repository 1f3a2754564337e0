"""Chooses the mishearings that may become synonyms, and writes the files that offer them.

There is one rule: the repair's `fix` must make the same change, from the text alone. The rest is
how platforms apply a synonym.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from noisyfs.assistant.phrasing import Phrasing
from noisyfs.core.groups import grouped
from noisyfs.core.records import to_csv
from noisyfs.corpus.catalogue import Catalogue, Value, entity_of
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.formats.rasa_writer import block_yaml
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.hypotheses.mending import mend
from noisyfs.language import Language
from noisyfs.repair.file import Repair

_OWN_SENTENCES, _OTHER_SLOTS = 3, 8  # in which a synonym is tried; they bound the time
_VOCABULARY_SHARE = 0.2  # of a value's clips: more than one in the default six


class Synonym(NamedTuple):
    """A new wording for a slot's value."""

    slot: str
    wording: str
    value: str  # canonical; Rasa and Alexa give a synonym's value as text


def safe_synonyms(
    values: Iterable[HeardValue], corpus: Corpus, repair: Repair, by_type: bool = False
) -> list[Synonym]:
    """Give the ways in which values were heard that can stand for them in any sentence.

    Args:
        values: What became of each slot, before any repair.
        corpus: Its catalogue holds every wording that is taken, in any slot and file.
        repair: Decides.
        by_type: The platform applies a synonym within one slot type, as Alexa does. Otherwise it
            applies to every slot, as in Rasa.
    """
    phrasing = Phrasing(corpus)

    def sentences(slot: str) -> Iterator[tuple[str, str]]:
        yield "", ""
        yield from (gap.around() for gap in phrasing.gaps(slot)[:_OWN_SENTENCES])
        others = [] if by_type else [s for s in corpus.catalogue.slots if s != entity_of(slot)]
        yield from (gap.around() for s in others[:_OTHER_SLOTS] for gap in phrasing.gaps(s)[:1])

    return [
        synonym
        for synonym in _unclaimed(values, corpus)
        if all(_is_mended(synonym, *around, repair) for around in sentences(synonym.slot))
    ]


def _unclaimed(values: Iterable[HeardValue], corpus: Corpus) -> Iterator[Synonym]:
    """Yield each new wording that was heard for just one value, and names no other."""
    catalogue = corpus.catalogue
    for heard, group in sorted(grouped(values, lambda value: value.heard).items()):
        wording = corpus.language.join_tokens(heard)
        target, *rivals = {_target(value, catalogue) for value in group}
        # Rasa would also apply a synonym such as `20` to the numbers that Duckling finds.
        if rivals or not isinstance(target, str) or not any(map(str.isalpha, wording)):
            continue
        synonym = Synonym(group[0].slot, wording, target)
        is_taken = any(value != target for _, value in catalogue.meanings(wording))
        if not is_taken and not _is_known(synonym, catalogue):
            yield synonym


def _target(value: HeardValue, catalogue: Catalogue) -> Value:
    """Rasa applies one synonym only, so map straight to the final value."""
    if value.canonical != value.written:
        return value.canonical
    known = catalogue.resolve(value.slot, value.written)
    return value.written if known is None else known


def _is_known(synonym: Synonym, catalogue: Catalogue) -> bool:
    """Whether the assistant already takes this very wording for the value."""
    slot, wording, value = synonym
    if (table := catalogue.shared_synonyms) is not None:
        return str(table.get(wording, wording)).lower() == value.lower()
    return wording in map(str.lower, (value, *catalogue.values(slot).get(value, ())))


def _is_mended(synonym: Synonym, before: str, after: str, repair: Repair) -> bool:
    """Whether the repair turns just this wording into the value, between these words."""
    text, key = before + synonym.wording + after, repair.language.text_key
    mended = mend(repair, text)
    return mended.text != text and any(
        found.value == synonym.value and key(text[found.start : found.end]) == key(synonym.wording)
        for found in mended.found
    )


def synonyms(
    values: Sequence[HeardValue], corpus: Corpus, repair: Repair | None = None
) -> list[dict[str, Any]]:
    """The synonyms that are safe in any slot: a row of `slot`, `value` and `synonyms` for each."""
    return synonym_rows(safe_synonyms(values, corpus, repair or Repair.from_corpus(corpus)))


def synonym_rows(found: Iterable[Synonym]) -> list[dict[str, Any]]:
    """Group synonyms by their slot and value."""
    groups = grouped(found, lambda synonym: (synonym.slot, synonym.value))
    return [
        {"slot": slot, "value": value, "synonyms": [synonym.wording for synonym in group]}
        for (slot, value), group in sorted(groups.items())
    ]


def misheard_shares(values: Iterable[HeardValue]) -> dict[str, float]:
    """For each wording that was said, the share of its clips in which it was misheard."""
    groups = grouped(values, lambda value: " ".join(value.written.split()))
    return {
        wording: sum(value.kind == "misheard" for value in group) / len(group)
        for wording, group in groups.items()
    }


def vocabulary(values: Sequence[HeardValue], language: Language) -> list[str]:
    """Values without numbers that are often misheard, the worst first."""
    shares = misheard_shares(value for value in values if not language.has_quantity(value.said))
    often = (wording for wording, share in shares.items() if share >= _VOCABULARY_SHARE)
    return sorted(often, key=lambda wording: -shares[wording])


def rasa_blocks(found: list[dict[str, Any]]) -> list[dict[str, str]]:
    """The items of Rasa's `nlu` list that declare these rows of synonyms."""
    return [
        {"synonym": row["value"], "examples": "".join(f"- {word}\n" for word in row["synonyms"])}
        for row in found
    ]


def synonym_table(found: list[dict[str, Any]]) -> str:
    """These rows of synonyms as the CSV that `--catalogue` reads."""
    pairs = [(row["slot"], row["value"], word) for row in found for word in row["synonyms"]]
    return to_csv([("slot", "value", "synonym"), *pairs])


def exports(found: list[dict[str, Any]], phrases: list[str]) -> dict[str, str]:
    """The files to download, by name, from the results of `synonyms` and `vocabulary`."""
    return {
        "synonyms.yml": block_yaml({"version": "3.1", "nlu": rasa_blocks(found)}),
        "synonyms.csv": synonym_table(found),
        "vocabulary.txt": "".join(f"{phrase}\n" for phrase in phrases),
    }
