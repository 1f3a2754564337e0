"""Loads Home Assistant's sentence files with hassil, and matches texts as Home Assistant does."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import home_assistant_intents
import yaml
from hassil import Intents, TextSlotList, TextSlotValue, merge_dict, parse_sentence, recognize_best
from hassil.errors import HassilError
from hassil.expression import TextChunk
from hassil.parser import ParseError
from hassil.util import normalize_text, remove_punctuation

from noisyfs.core.errors import NoisyfsError, first_line, listing, located
from noisyfs.core.textfiles import quoted, read_json, read_text
from noisyfs.corpus.catalogue import Catalogue, Value
from noisyfs.corpus.formats.yaml_nodes import fields, items, node_place, pairs, scalar, sections
from noisyfs.corpus.locales import choose_locale, language_of
from noisyfs.language import language_named

OWN = "noisyfs_own"  # in the metadata of the blocks that are the corpus
HOME_LISTS = ("name", "area", "floor")  # Home Assistant fills these from the user's home
_PLAIN_DOMAIN = "switch"  # of a device whose kind is not given
_DOMAINS = """
    binary_sensor button climate cover fan humidifier input_boolean input_button lawn_mower light
    lock media_player person scene script sensor switch todo vacuum valve water_heater weather
"""
_SHARED_SECTIONS = ("lists", "expansion_rules")
_PLACEHOLDER_AREA = "here"


@dataclass(frozen=True)
class Sentences:
    """A grammar for hassil. Its `parse` is Home Assistant's matcher, for use as an NLU.

    Attributes:
        intents: The user's sentences, on top of the built-in ones.
        places: The file and line of each of the user's, by its intent and its text.
    """

    intents: Intents
    places: Mapping[tuple[str, str], str]

    def parse(self, text: str) -> dict[str, Any]:
        """The intent and the spoken slots, or no intent where no sentence matches."""
        result = recognize_best(
            text,
            self.intents,
            # Sentences such as "turn on the lights" need the area that the microphone is in.
            intent_context={"area": {"value": _PLACEHOLDER_AREA, "text": ""}},
            best_metadata_key=OWN,
            best_slot_name="name",
        )
        entities = result.entities_list if result else []
        spoken = [(each, each.text_span) for each in entities if each.text_span]
        slots = [
            {"slot": each.name, "value": plain_value(each.value), "start": start, "end": end}
            for each, (start, end) in spoken
        ]
        return {"intent": result.intent.name if result else None, "slots": slots}


def plain_value(value: Any) -> Value:
    """A value as text or a number. hassil gives 20 as 20.0, and leaves spaces on wildcards."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else round(value, 9)
    if type(value) is int:
        return value
    return value.strip() if isinstance(value, str) else quoted(value, 1_000)


def load_sentences(files: Sequence[Path], language: str | None, home: Catalogue) -> Sentences:
    """Merge custom sentences into the built-in ones, which are the corpus if there are none.

    Args:
        files: Sentence files of one language.
        language: The one that they are in, if they do not say.
        home: The user's names, areas and floors, and values for any other list.
    """
    own: dict[str, Any] = {}
    places: dict[tuple[str, str], str] = {}
    for file in files:
        document = _document(file, places)
        with _loading(file):
            Intents.from_dict({"language": "en", "intents": {}} | document)
            merge_dict(own, document)
    locale = str(own.get("language") or language or "en")
    with located(listing(files)) if files else nullcontext():
        merged = _built_in(locale, is_needed=not files) | {"language": locale}
    if not files:
        own, merged["intents"] = {"intents": merged["intents"]}, {}
    with _loading(listing(files)):
        for block in (b for intent in own.get("intents", {}).values() for b in intent["data"]):
            block["metadata"] = (block.get("metadata") or {}) | {OWN: True}
        for section in _SHARED_SECTIONS:  # or a list of three colours would gain a dozen more
            merged[section] = merged.get(section, {}) | own.pop(section, {})
        merge_dict(merged, own)
        intents = Intents.from_dict(merged)
    _add_home(intents, home)
    return Sentences(intents, places)


def _built_in(locale: str, is_needed: bool) -> dict[str, Any]:
    known = home_assistant_intents.get_languages()
    if not is_needed and language_of(locale) not in map(language_of, known):
        language_named(locale)  # refuses a slip
        return {"intents": {}}
    chosen = choose_locale(known, locale, "Home Assistant's sentences")
    return home_assistant_intents.get_intents(chosen) or {"intents": {}}


def _document(file: Path, places: dict[tuple[str, str], str]) -> dict[str, Any]:
    """A file's sections that are not empty. The place of each sentence is added to `places`."""
    if file.suffix.lower() == ".json":
        document = read_json(file)
    else:
        places |= _sentence_places(file)
        with _loading(file):
            document = yaml.load(read_text(file), Loader=yaml.CSafeLoader)
    if not isinstance(document, dict):
        raise NoisyfsError(f"{file}: expected sections such as `intents:` and `lists:`")
    if document.get("language") is False:  # YAML 1.1 reads Norwegian's `no` so
        document["language"] = "nb"
    return {name: section for name, section in document.items() if section}


def _sentence_places(file: Path) -> dict[tuple[str, str], str]:
    places = {}
    for intent, node in (pair for section in sections(file, "intents") for pair in pairs(section)):
        blocks = items(fields(node).get("data"), file)
        if not blocks or not all("sentences" in fields(block) for block in blocks):
            where = node_place(node, file)
            raise NoisyfsError(f"{where}: {intent} needs `data:`, and then `- sentences:`")
        for sentence in (s for block in blocks for s in items(fields(block)["sentences"], file)):
            where = node_place(sentence, file)
            if not sentence.tag.endswith(":str"):
                raise NoisyfsError(f"{where}: put the sentence in quotation marks")
            with _loading(where):
                parse_sentence(scalar(sentence))
            places[intent, sentence.value] = where
    return places


@contextmanager
def _loading(where: object) -> Iterator[None]:
    """Turn hassil's errors into messages. It checks little, so a slip may raise almost any."""
    try:
        yield
    except ParseError:
        raise NoisyfsError(f"{where}: a template is not valid. Check its brackets.") from None
    except KeyError as error:
        raise NoisyfsError(f"{where}: hassil needs a key {error} that is missing") from None
    except NoisyfsError:
        raise
    except (yaml.YAMLError, HassilError, ValueError, AssertionError, RecursionError) as error:
        raise NoisyfsError(f"{where}: hassil cannot load it ({first_line(error)})") from None
    except (TypeError, AttributeError):
        raise NoisyfsError(
            f"{where}: hassil cannot load it. Check the shape of its lists and rules, and put "
            "numbers and words such as on and off in quotation marks."
        ) from None


def _add_home(intents: Intents, home: Catalogue) -> None:
    """Add the user's values to the lists. A slot such as `light` holds names of that domain."""
    lists = intents.slot_lists
    for name in (*HOME_LISTS, *sorted(_undefined_lists(intents))):
        lists.setdefault(name, TextSlotList(name, []))
    for slot, value, wording in home.entries():
        is_domain = slot in _DOMAINS.split() and slot not in lists
        name = "name" if is_domain else slot
        context = {"domain": slot if is_domain else _PLAIN_DOMAIN} if name == "name" else None
        if isinstance(known := lists.get(name), TextSlotList):
            words = TextChunk(remove_punctuation(normalize_text(wording)), wording)
            known.values.append(TextSlotValue(words, value, context))


def _undefined_lists(intents: Intents) -> set[str]:
    """The lists that the user's sentences name and no file defines. hassil would stop at one."""
    blocks = (b for intent in intents.intents.values() for b in intent.data if is_own(b))
    texts = [rule.text or "" for rule in intents.expansion_rules.values()]
    for block in blocks:
        texts += [*block.sentence_texts, *(r.text or "" for r in block.expansion_rules.values())]
    return set(re.findall(r"\{@?([^\W\d][\w-]*)[:}]", " ".join(texts))) - intents.slot_lists.keys()


def is_own(block: Any) -> bool:
    """Whether a block of sentences belongs to the corpus, and is not only there to be matched."""
    return OWN in (block.metadata or {})
