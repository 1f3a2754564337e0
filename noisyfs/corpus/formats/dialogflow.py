"""Reads the exports of Dialogflow ES and Dialogflow CX agents."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import chain

from noisyfs.core.errors import located
from noisyfs.corpus.corpus import PROVISIONAL, Declared, ReadOptions, Rows
from noisyfs.corpus.formats.fields import Fields
from noisyfs.corpus.formats.package import Package
from noisyfs.corpus.formats.slot_types import SlotType, catalogue_of, with_listed_values
from noisyfs.corpus.formats.templates import Template, TemplateFiller
from noisyfs.corpus.locales import ANOTHER_LOCALE, choose_locale
from noisyfs.corpus.utterance import Piece, Slot, Utterance

ES_PHRASE_FILES = r"intents/(?P<name>[^/]+)_usersays_(?P<locale>[\w-]+)\.json"
CX_PHRASE_FILES = r"intents/(?P<name>[^/]+)/trainingPhrases/(?P<locale>[\w-]+)\.json"
# In a template or a composite entity, `@type:alias` stands for any value of the type.
_REFERENCE = re.compile(r"(?<!\w)@([\w.\-]*\w)(?::([\w\-]+))?")


def read_es(package: Package, options: ReadOptions) -> Rows:
    """Read one language of a Dialogflow ES agent."""
    files, locale, skipped = _one_locale(package, ES_PHRASE_FILES, options)
    yield from skipped
    root = files[0]["root"]

    @cache
    def slot_type(name: str) -> SlotType:
        entity = package.object(f"{root}entities/{name}.json").raw
        entries = package.objects(f"{root}entities/{name}_entries_{locale}.json")
        return _slot_type(name, entries, entity.get("isRegexp"), entity.get("automatedExpansion"))

    filler = TemplateFiller(options.supplied, locale)
    every_slot: list[tuple[str, SlotType]] = []
    for file in files:
        intent = package.object(f"{root}intents/{file['name']}.json").text("name", file["name"])
        for number, phrase in enumerate(package.objects(file[0]), 1):
            where, pieces, types = f"{package.place(file[0])}, phrase {number}", [], {}
            for part in phrase.require("data").objects("data"):
                kind, slot = part.text("meta", "").removeprefix("@"), None
                if (kind or part.text("alias", "")) and kind != "sys.ignore":
                    slot = Slot(part.text("alias", "") or kind)
                    types[slot.label] = slot_type(kind)
                pieces.append(Piece(part.text("text"), slot))
            if phrase.raw.get("isTemplate"):
                template, types = _template(where, "".join(p.text for p in pieces), slot_type)
                yield from filler.rows(intent, [template], types)
            else:
                yield _example(where, pieces, intent, types)
            every_slot += types.items()
    yield str(package.path), catalogue_of(every_slot)


def read_cx(package: Package, options: ReadOptions) -> Rows:
    """Read one language of a Dialogflow CX agent, exported as a JSON package."""
    files, locale, skipped = _one_locale(package, CX_PHRASE_FILES, options)
    yield from skipped
    root, own_types = files[0]["root"], {}
    # A folder's name is escaped, so the type's own name is taken from its file.
    for file in package.find(r"entityTypes/(?P<name>[^/]+)/(?P=name)\.json"):
        entity = package.object(file[0])
        entries = package.object(f"{root}entityTypes/{file['name']}/entities/{locale}.json")
        name = entity.text("displayName", file["name"])
        is_regex = entity.text("kind", "") == "KIND_REGEXP"
        expands = entity.text("autoExpansionMode", "") == "AUTO_EXPANSION_MODE_DEFAULT"
        own_types[name] = _slot_type(name, entries.objects("entities"), is_regex, expands)
    every_slot: list[tuple[str, SlotType]] = []
    for file in files:
        intent, types = package.object(f"{root}intents/{file['name']}/{file['name']}.json"), {}
        for parameter in intent.objects("parameters"):
            name = parameter.text("entityType", "").removeprefix("@")
            types[parameter.text("id")] = own_types.get(name, SlotType(name))
        for number, phrase in enumerate(package.object(file[0]).objects("trainingPhrases"), 1):
            parts = phrase.require("parts").objects("parts")
            labelled = ((part.text("text", ""), part.text("parameterId", "")) for part in parts)
            pieces = [Piece(text, Slot(label) if label else None) for text, label in labelled]
            where = f"{package.place(file[0])}, phrase {number}"
            yield _example(where, pieces, intent.text("displayName", file["name"]), types)
        every_slot += types.items()
    yield str(package.path), catalogue_of(every_slot)


def _one_locale(
    package: Package, pattern: str, options: ReadOptions
) -> tuple[list[re.Match[str]], str, Rows]:
    """The files of training phrases in the chosen locale, that locale, and the others."""
    files = package.find(pattern)
    locales = sorted({file["locale"] for file in files})
    locale = choose_locale(locales, options.language, package.path)
    others = ((f"{package.path} in {name}", ANOTHER_LOCALE) for name in locales if name != locale)
    notes: Rows = chain(others, [(str(package.path), Declared(locale))])
    return [file for file in files if file["locale"] == locale], locale, notes


def _example(
    where: str, pieces: list[Piece], intent: str, types: Mapping[str, SlotType]
) -> tuple[str, Utterance]:
    with located(where):
        return where, Utterance.from_pieces(
            with_listed_values(pieces, types), intent, language=PROVISIONAL
        )


def _slot_type(name: str, entries: Iterable[Fields], is_regex: object, expands: object) -> SlotType:
    """An entity type. It is closed unless it expands, or has patterns or other types in it."""
    listed = [(e.text("value"), e.texts("synonyms") or [e.text("value")]) for e in entries]
    literal = [
        (value, plain)
        for value, wordings in ([] if is_regex else listed)
        if (plain := [wording for wording in wordings if not _REFERENCE.search(wording)])
    ]
    return SlotType(name, literal, (literal == listed and not expands) if listed else None)


def _template(
    where: str, text: str, slot_type: Callable[[str], SlotType]
) -> tuple[Template, dict[str, SlotType]]:
    """Read a template such as `a @size:cup`, and find the type of each slot."""
    parts = _REFERENCE.split(text)
    pieces, types = [Piece(parts[0])], {}
    for kind, alias, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        types[alias or kind] = slot_type(kind)
        pieces += [Piece("", Slot(alias or kind)), Piece(after)]
    return Template(where, text, pieces), types
