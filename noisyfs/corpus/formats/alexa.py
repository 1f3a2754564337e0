"""Reads Alexa interaction models, filling each sample's slots with the values of their types."""

from dataclasses import replace
from typing import Any

from noisyfs.corpus.corpus import Declared, ReadOptions, Rows
from noisyfs.corpus.formats.fields import Fields
from noisyfs.corpus.formats.package import Package
from noisyfs.corpus.formats.slot_types import SlotType, catalogue_of
from noisyfs.corpus.formats.templates import TemplateFiller, parse_braces
from noisyfs.corpus.locales import ANOTHER_LOCALE, choose_locale

# Where the ASK CLI keeps a skill's models, in version 2 and in version 1.
MODEL_FILES = r"(?:interactionModels/custom|models)/(?P<locale>[a-z]{2}-[A-Z]{2})\.json"


def is_alexa(document: Any) -> bool:
    return isinstance(document, dict) and bool(
        document.keys() & {"interactionModel", "languageModel"}
    )


def language_model(document: dict[str, Any]) -> dict[str, Any]:
    """The part of an interaction model that holds its intents and slot types."""
    return document.get("interactionModel", document)["languageModel"]


def read_skill(package: Package, options: ReadOptions) -> Rows:
    """Read one locale of a whole skill."""
    models = {match["locale"]: match[0] for match in package.find(MODEL_FILES)}
    locale = choose_locale(models, options.language, package.path)
    name = models.pop(locale)
    yield package.place(name), Declared(locale)
    yield from ((package.place(other), ANOTHER_LOCALE) for other in models.values())
    yield from alexa_rows(package.object(name), package.place(name), locale, options)


def alexa_rows(document: Fields, file: object, locale: str, options: ReadOptions) -> Rows:
    """Yield the rows made from the samples of every intent and of its slots."""
    if "interactionModel" in document.raw:
        document = document.object("interactionModel")
    model = document.object("languageModel").require("intents")
    types = {kind.name: kind for kind in map(_slot_type, model.objects("types"))}
    closed, filler = (
        _closed_slots(document.object("dialog")),
        TemplateFiller(options.supplied, locale),
    )
    every_slot: list[tuple[str, SlotType]] = []
    for intent in model.objects("intents"):
        name, slots = intent.text("name"), {}
        samples = {name: intent.texts("samples")}
        for slot in intent.objects("slots"):
            label, type_name = slot.text("name"), slot.text("type")
            kind = types.get(type_name, SlotType(type_name))
            slots[label] = replace(kind, closed=True) if (name, label) in closed else kind
            samples[f"{name} slot {label}"] = slot.texts("samples")  # replies to its prompt
        templates = [
            parse_braces(f"{file}, {owner} sample {number}", sample, slots)
            for owner, texts in samples.items()
            for number, sample in enumerate(texts, 1)
        ]
        yield from filler.rows(name, templates, slots)
        every_slot += slots.items()
    yield str(file), catalogue_of(every_slot)


def _slot_type(kind: Fields) -> SlotType:
    """A custom type, or the values that extend a built-in one."""
    names = [entry.object("name") for entry in kind.objects("values")]
    values = [(name.text("value"), [name.text("value"), *name.texts("synonyms")]) for name in names]
    return SlotType(kind.text("name"), values)


def _closed_slots(dialog: Fields) -> set[tuple[str, str]]:
    """The intents' slots that must match their type. Without that rule, Alexa takes any words."""
    return {
        (intent.text("name"), slot.text("name"))
        for intent in dialog.objects("intents")
        for slot in intent.objects("slots")
        for rule in slot.objects("validations")
        if rule.text("type", "") == "hasEntityResolutionMatch"
    }
