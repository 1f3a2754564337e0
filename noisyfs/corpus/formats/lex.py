"""Reads Amazon Lex V2 exports, filling each sample's slots with the values of their types."""

import re
from collections.abc import Iterator

from noisyfs.core.groups import grouped
from noisyfs.corpus.corpus import Declared, ReadOptions, Rows
from noisyfs.corpus.formats.fields import Fields
from noisyfs.corpus.formats.package import Package
from noisyfs.corpus.formats.slot_types import SlotType, catalogue_of
from noisyfs.corpus.formats.templates import TemplateFiller, parse_braces
from noisyfs.corpus.locales import ANOTHER_LOCALE, choose_locale

# The locale's folder is absent when the user names that folder itself.
INTENT_FILES = r"Intents/[^/]+/Intent\.json"
_IN_LOCALE = re.compile(rf"(?P<folder>(?:.*/)?){INTENT_FILES}")
# The API writes `TopResolution`, and exports write `TOP_RESOLUTION`.
_IS_CLOSED = {"topresolution": True, "originalvalue": False}


def read_lex(package: Package, options: ReadOptions) -> Rows:
    """Read one locale of a bot, or the export of a locale alone."""
    package.find(r"Bot\.json")  # refuses a folder of several bots
    matches = [match for name in sorted(package.names) if (match := _IN_LOCALE.fullmatch(name))]
    files = grouped(matches, lambda match: match["folder"])
    folders = {_locale(package, folder): folder for folder in files}
    locale = choose_locale(folders, options.language, package.path)
    folder = folders[locale]
    yield package.place(folder), Declared(locale)
    yield from ((package.place(other), ANOTHER_LOCALE) for other in files if other != folder)
    type_files = package.find(rf"{re.escape(folder)}SlotTypes/[^/]+/SlotType\.json")
    definitions = [package.object(match[0]) for match in type_files]
    types = {key: kind for kind in definitions for key in _keys(kind)}
    slot_types = {key: _slot_type(kind) for key, kind in types.items()}
    slot_files = grouped(
        package.find(rf"(?P<intent>{re.escape(folder)}Intents/[^/]+/)Slots/[^/]+/Slot\.json"),
        lambda match: match["intent"],
    )
    filler = TemplateFiller(options.supplied, locale)
    every_slot: list[tuple[str, SlotType]] = []
    for match in files[folder]:
        intent, slots = package.object(match[0]), {}
        samples = {match[0]: intent.objects("sampleUtterances")}
        for slot_file in slot_files[match[0].removesuffix("Intent.json")]:
            slot = package.object(slot_file[0])
            for label, key in _labels(slot, types):
                slots[label] = slot_types.get(key, SlotType(key))
            samples[slot_file[0]] = slot.object("valueElicitationSetting").objects(
                "sampleUtterances"
            )
        templates = [
            parse_braces(f"{package.place(name)}, sample {number}", sample.text("utterance"), slots)
            for name, listed in samples.items()
            for number, sample in enumerate(listed, 1)
        ]
        yield from filler.rows(intent.text("name"), templates, slots)
        every_slot += slots.items()
    yield str(package.path), catalogue_of(every_slot)


def _locale(package: Package, folder: str) -> str:
    by_folder = (package.path / folder).resolve().name
    named = by_folder if re.fullmatch(r"[a-z]{2}_\w+", by_folder) else "en_US"
    return package.object(f"{folder}BotLocale.json").text("identifier", named)


def _keys(kind: Fields) -> tuple[str, str]:
    """A type's name and identifier. Slots refer to the first, and parts of one to the second."""
    return kind.text("name"), kind.text("identifier", kind.text("name"))


def _labels(slot: Fields, types: dict[str, Fields]) -> Iterator[tuple[str, str]]:
    """The slot's name and type, and those of its parts, which samples write as `{Slot.Part}`."""
    name, key = slot.text("name"), slot.text("slotTypeName")
    yield name, key
    for part in (
        types[key].object("compositeSlotTypeSetting").objects("subSlots") if key in types else ()
    ):
        yield f"{name}.{part.text('name')}", part.text("slotTypeName", part.text("slotTypeId", ""))


def _slot_type(kind: Fields) -> SlotType:
    values = []
    for entry in kind.objects("slotTypeValues"):
        value = entry.object("sampleValue").text("value")
        values.append((value, [value, *(word.text("value") for word in entry.objects("synonyms"))]))
    strategy = kind.object("valueSelectionSetting").text("resolutionStrategy", "")
    closed = bool(values) and _IS_CLOSED.get(strategy.lower().replace("_", ""))
    return SlotType(kind.text("name"), values, closed)
