"""Reads projects exported from Azure's Conversational Language Understanding (CLU)."""

from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.corpus.corpus import PROVISIONAL, Declared, ReadOptions, Rows, SetAside
from noisyfs.corpus.formats.entities import cut_entities, from_utf16, is_whole
from noisyfs.corpus.formats.fields import Fields
from noisyfs.corpus.formats.markup import OverlappingSlotsError
from noisyfs.corpus.formats.slot_types import SlotType, catalogue_of, with_listed_values
from noisyfs.corpus.locales import choose_locale, language_of
from noisyfs.corpus.utterance import Slot, Utterance

_UTF16, _CODE_POINTS = "Utf16CodeUnit", "UnicodeCodePoint"


def is_clu(document: Any) -> bool:
    return (
        isinstance(document, dict)
        and isinstance(document.get("assets"), dict)
        and bool(document.keys() & {"projectFileVersion", "stringIndexType", "metadata"})
    )


def clu_rows(project: Fields, file: object, options: ReadOptions) -> Rows:
    """Yield the utterances in one language, from the training set and the test set."""
    unit = project.text("stringIndexType", _UTF16)
    if unit not in (_UTF16, _CODE_POINTS):
        raise NoisyfsError(f"{file}: offsets are in {unit}. Export the project with {_UTF16}.")
    assets, main = project.object("assets"), project.object("metadata").text("language", "en-us")
    utterances = assets.require("utterances").objects("utterances")
    locales = [utterance.text("language", main) for utterance in utterances]
    wanted = options.language or (main if len(set(map(language_of, locales))) > 1 else None)
    language = language_of(chosen := choose_locale(locales or [main], wanted, file))
    yield str(file), Declared(chosen)
    learned = {entity.text("category") for row in utterances for entity in row.objects("entities")}
    kinds = (_slot_type(entity, language, learned) for entity in assets.objects("entities"))
    types = {kind.name: kind for kind in kinds}
    yield str(file), catalogue_of(types.items())
    for number, (utterance, locale) in enumerate(zip(utterances, locales, strict=True), 1):
        where, intent = f"{file}, utterance {number}", utterance.text("intent", "")
        row: Utterance | SetAside
        if language_of(locale) != language:
            row = SetAside(f"in {locale}; --language chooses")
        elif not intent:
            row = SetAside("no intent")
        else:
            text, slots = utterance.text("text"), list(map(_slot, utterance.objects("entities")))
            if unit == _UTF16:
                slots = [(from_utf16(text, a), from_utf16(text, b), slot) for a, b, slot in slots]
            with located(where):
                row = _row(text, slots, intent, types)
        yield where, row


def _slot(entity: Fields) -> tuple[int, int, Slot]:
    start = entity.count("offset")
    return start, start + entity.count("length"), Slot(entity.text("category").strip())


def _row(
    text: str, slots: list[tuple[int, int, Slot]], intent: str, types: dict[str, SlotType]
) -> Utterance | SetAside:
    try:
        pieces = cut_entities(text, slots)
    except OverlappingSlotsError as error:
        return SetAside(str(error))
    if not all(is_whole(text, (start, end)) for start, end, _ in slots):
        return SetAside("an entity's offset and length cut a word; was its text edited?")
    return Utterance.from_pieces(with_listed_values(pieces, types), intent, language=PROVISIONAL)


def _slot_type(entity: Fields, language: str, learned: set[str]) -> SlotType:
    """An entity, which is closed when its list is its only component or a required one."""
    values = []
    for entry in entity.object("list").objects("sublists"):
        lists = [
            s
            for s in entry.objects("synonyms")
            if language_of(s.text("language", language)) == language
        ]
        if wordings := [word for synonyms in lists for word in synonyms.texts("values")]:
            values.append((entry.text("listKey"), wordings))
    name = entity.text("category")
    has_patterns = bool(
        entity.objects("prebuilts") or entity.object("regex").objects("expressions")
    )
    closed = None if name in learned else True  # labelled examples add a learned component
    if values and "list" in entity.texts("requiredComponents"):
        return SlotType(name, values, True)
    return SlotType(name, values, bool(values) and not has_patterns and closed)
