"""The exports of Alexa, Lex, Dialogflow and CLU."""

import json
import re
import shutil
import zipfile
from collections import Counter

import pytest

from noisyfs import NoisyfsError, read_corpus
from noisyfs.corpus.formats.markup import to_rasa
from tests.support.builders import write


def export(folder, files):
    for name, document in files.items():
        write(f"{folder}/{name}", json.dumps(document))
    return folder, shutil.make_archive(folder, "zip", ".", folder)


def marked_rows(corpus):
    return [to_rasa(row.pieces) for row in corpus]


def slot_words(corpus):
    return Counter((p.slot.label, p.text) for row in corpus for p in row.pieces if p.slot)


def alexa(samples, slots=(), types=(), **more):
    intent = {"name": "Ask", "samples": samples, "slots": list(slots)}
    model = {"languageModel": {"intents": [intent], "types": list(types)}}
    return {"interactionModel": model | more}


def test_a_whole_skill_is_read_in_one_locale_with_its_slot_samples():
    slot = {"name": "n", "type": "AMAZON.NUMBER", "samples": ["make it {n}"]}
    models = "skill-package/interactionModels/custom"
    files = {
        f"{models}/de-DE.json": alexa(["nimm {n}"], [slot | {"samples": []}]),
        f"{models}/en-US.json": alexa(["take {n}"], [slot]),
        "lambda/package.json": {"name": "skill"},
        "skill-package/skill.json": {"manifest": {}},
    }
    for path in (*export("skill", files), f"skill/{models}"):
        corpus = read_corpus(path)
        assert {row.source for row in corpus} == {"take {n}", "make it {n}"}
        assert "de-DE.json (another locale" in corpus.set_aside_notes()[0]
        assert {row.source for row in read_corpus(path, language="de")} == {"nimm {n}"}
    with pytest.raises(NoisyfsError, match="Choose from de-DE, en-US with --language"):
        read_corpus("skill", language="fr")


def test_alexa_closes_a_slot_only_by_validation():
    slots = [{"name": name, "type": "SIZE"} for name in ("cup", "bag")]
    size = {"name": "SIZE", "values": [{"name": {"value": "large", "synonyms": ["big"]}}]}
    rule = {"name": "cup", "validations": [{"type": "hasEntityResolutionMatch"}]}
    model = alexa(
        ["a {cup}"], slots, [size], dialog={"intents": [{"name": "Ask", "slots": [rule]}]}
    )
    catalogue = read_corpus(write("a.json", json.dumps(model))).catalogue
    assert [catalogue.is_closed(slot) for slot in ("cup", "bag")] == [True, None]
    assert catalogue.resolve("bag", "big") == "large"


@pytest.mark.parametrize(
    ("kind", "example"),
    [
        ("AMAZON.SportsTeam", "Chicago Bulls"),
        ("AMAZON.FoodEstablishment", "Starbucks"),
        ("sys.currency-name", "euros"),
        ("AMAZON.GB_CITY", "Leeds"),
        ("AMAZON.MovieTheater", None),
        ("AMAZON.BookSeries", None),
        ("AMAZON.EmailAddress", None),
    ],
)
def test_a_built_in_type_gets_its_own_kind_of_value_or_the_users(kind, example):
    write("a.json", json.dumps(alexa(["hi", "find {x}"], [{"name": "x", "type": kind}])))
    corpus = read_corpus("a.json")
    if example:
        assert ("x", example) in slot_words(corpus)
    else:
        assert len(corpus) == 1 and "--catalogue" in corpus.set_aside_notes()[0]
    supplied = read_corpus("a.json", catalogue=write("v.csv", "slot,value\nx,Mine\n"))
    assert marked_rows(supplied) == ["hi", "find [Mine](x)"]


def test_english_examples_do_not_fill_another_language():
    model = alexa(["hola", "el {d}"], [{"name": "d", "type": "AMAZON.DATE"}])
    assert marked_rows(read_corpus(write("es-MX.json", json.dumps(model)))) == ["hola"]


def test_lex_reads_synonyms_slot_samples_and_composite_slots():
    def kind(name, strategy, **more):
        value = {"sampleValue": {"value": "large"}, "synonyms": [{"value": "big"}]}
        selection = {"resolutionStrategy": strategy}
        return {"name": name, "slotTypeValues": [value], "valueSelectionSetting": selection} | more

    def samples(*texts):
        return {"sampleUtterances": [{"utterance": text} for text in texts]}

    parts = {"subSlots": [{"name": "Size", "slotTypeId": "ID1"}]}
    files = {
        "BotLocale.json": {"identifier": "en_US"},
        "Intents/Order/Intent.json": {"name": "Order"} | samples("a {Cup}", "one {Meal.Size}"),
        "Intents/Order/Slots/Cup/Slot.json": {
            "name": "Cup",
            "slotTypeName": "Cups",
            "valueElicitationSetting": samples("make it {Cup}"),
        },
        "Intents/Order/Slots/Meal/Slot.json": {"name": "Meal", "slotTypeName": "Meals"},
        "SlotTypes/Cups/SlotType.json": kind("Cups", "TOP_RESOLUTION"),
        "SlotTypes/Sizes/SlotType.json": kind("Sizes", "OriginalValue", identifier="ID1"),
        "SlotTypes/Meals/SlotType.json": {"name": "Meals", "compositeSlotTypeSetting": parts},
    }
    files = {f"Bot/BotLocales/en_US/{name}": document for name, document in files.items()}
    files["Bot/BotLocales/fr_FR/Intents/Order/Intent.json"] = {"name": "Order"} | samples("un")
    for path in (*export("lex", files), "lex/Bot/BotLocales/en_US"):
        corpus = read_corpus(path)
        assert {row.source for row in corpus} == {"a {Cup}", "one {Meal.Size}", "make it {Cup}"}
        assert 'a [big]{"entity": "Cup", "value": "large"}' in marked_rows(corpus)
        assert [corpus.catalogue.is_closed(slot) for slot in ("Cup", "Meal.Size")] == [True, False]
    assert marked_rows(read_corpus("lex", language="fr")) == ["un"]


def test_dialogflow_cx_reads_parameters_and_entity_types():
    kinds = {
        "size": {"kind": "KIND_MAP"},
        "drink": {"kind": "KIND_LIST", "autoExpansionMode": "AUTO_EXPANSION_MODE_DEFAULT"},
        "code": {"kind": "KIND_REGEXP"},
    }
    parts = [{"text": "a "}, {"text": "big", "parameterId": "my-size"}]
    parameters = [{"id": f"my-{name}", "entityType": f"@{name}"} for name in kinds]
    files = {
        "agent.json": {"defaultLanguageCode": "en"},
        "intents/a%2Fb/a%2Fb.json": {"displayName": "a/b", "parameters": parameters},
        "intents/a%2Fb/trainingPhrases/en.json": {"trainingPhrases": [{"parts": parts}]},
    }
    for name, kind in kinds.items():
        entries = {"entities": [{"value": "large", "synonyms": ["large", "big"]}]}
        files[f"entityTypes/{name}/{name}.json"] = {"displayName": name} | kind
        files[f"entityTypes/{name}/entities/en.json"] = entries
    for path in export("cx", files):
        (row,) = corpus = read_corpus(path)
        assert (row.intent, row.pieces[-1].slot[:2]) == ("a/b", ("my-size", "large"))
        assert [corpus.catalogue.is_closed(f"my-{name}") for name in kinds] == [True, False, False]
        assert not corpus.catalogue.values("my-code")


def test_clu_counts_in_utf_16_and_reads_one_language():
    synonyms = [{"language": "en-us", "values": ["big"]}, {"language": "de", "values": ["groß"]}]
    size = {"category": "size", "list": {"sublists": [{"listKey": "L", "synonyms": synonyms}]}}
    entity = {"category": "size", "offset": 5.0, "length": "3"}
    utterances = [
        {"text": "🍕 a big one", "intent": "Order", "language": "en-us", "entities": [entity]},
        {"text": "eine Pizza", "intent": "Order", "language": "de"},
        {"text": "a bigger one", "intent": "Order", "language": "en-us", "entities": [entity]},
    ]
    assets = {"entities": [size | {"requiredComponents": ["list"]}], "utterances": utterances}
    write("a.json", json.dumps({"stringIndexType": "Utf16CodeUnit", "assets": assets}))
    corpus = read_corpus("a.json")
    assert marked_rows(corpus) == ['🍕 a [big]{"entity": "size", "value": "L"} one']
    assert corpus.catalogue.is_closed("size") and len(corpus.set_aside) == 2
    assert read_corpus("a.json", language="de").catalogue.values("size") == {"L": ["groß"]}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (
            {"languageModel": {"intents": "none"}},
            "`languageModel.intents` must be a list, not text",
        ),
        (alexa("hi"), r"intents\[0\].samples` must be a list"),
        (alexa(["hi"], [{"name": "x"}]), r"slots\[0\].type` is missing"),
        ({"interactionModel": 3}, "must be an object, not 3"),
        ({"metadata": {}, "assets": {"utterances": [["hi"]]}}, "must be an object, not a list"),
        ({"rasa_nlu_data": {"common_examples": [{"intent": "a"}]}}, "text` is missing"),
        ({"trainingPhrases": []}, "one file of an export"),
        ({"luis_schema_version": "7", "intents": [{"name": "a"}]}, "not a corpus in a known"),
        ([1, 2], "not a corpus in a known"),
        ("text", "not a corpus in a known"),
    ],
)
def test_other_json_gets_a_plain_refusal(document, message):
    with pytest.raises(NoisyfsError, match=f"a.json: .*{message}"):
        read_corpus(write("a.json", json.dumps(document)))


# The real samples are counted here with nothing but `json`.


def load(path):
    return json.loads(path.read_bytes())


def test_a_real_cx_agent(data):
    folder, intents, slots = data / "formats/dialogflow_cx", Counter(), Counter()
    for file in folder.glob("intents/*/trainingPhrases/en.json"):
        for phrase in load(file)["trainingPhrases"]:
            intents[file.parts[-3]] += 1
            slots.update(
                (p["parameterId"], p["text"]) for p in phrase["parts"] if "parameterId" in p
            )
    corpus = read_corpus(folder)
    assert (Counter(row.intent for row in corpus), slot_words(corpus)) == (intents, slots)
    assert (len(intents), intents.total(), corpus.set_aside) == (3, 32, {})


def test_a_real_clu_project(data):
    path = data / "formats/clu/EmailAppDemo.json"
    rows = load(path)["assets"]["utterances"]
    english = [row for row in rows if row["language"] == "en-us"]
    slots = Counter(
        (e["category"], row["text"][e["offset"] :][: e["length"]].strip())
        for row in english
        for e in row["entities"]
    )
    corpus = read_corpus(path)
    assert Counter(row.intent for row in corpus) == Counter(row["intent"] for row in english)
    assert slot_words(corpus) == slots
    assert len(corpus) + sum(map(len, corpus.set_aside.values())) == len(rows) == 607


def templates_of(corpus):
    """Each row with its slots' words replaced by their names."""
    return {
        (row.intent, "".join(f"{{{s.label}}}" if s else text for text, s in row.pieces))
        for row in corpus
    }


def test_a_real_lex_bot(data):
    with zipfile.ZipFile(path := data / "formats/lex/TravelBuddy.zip") as archive:
        files = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    samples = {
        (intent["name"], sample["utterance"])
        for name, intent in files.items()
        if name.endswith("/Intent.json")
        for sample in intent["sampleUtterances"] or []
    }
    corpus = read_corpus(path)
    assert (templates_of(corpus), len(samples)) == (samples, 12)
    values = sum(len(document.get("slotTypeValues", [])) for document in files.values())
    assert len(corpus.listed) == values
    assert all(len({words for _, words in row.values}) == len(row.values) for row in corpus)


def test_a_real_alexa_skill(data):
    folder = data / "formats/alexa_skill"
    model = load(folder / "interactionModels/custom/en-GB.json")["interactionModel"]
    samples = {
        (intent["name"], sample)
        for intent in model["languageModel"]["intents"]
        for owner in (intent, *intent.get("slots", []))
        for sample in owner["samples"]
    }
    corpus = read_corpus(folder)
    assert templates_of(corpus) == samples
    assert all(bool(row.source) == bool(re.search("B-", " ".join(row.tags))) for row in corpus)


def test_the_two_scripts_of_chinese_are_two_locales():
    texts = {"zh-hans": "打开客厅的灯", "zh-hant": "打開客廳的燈"}
    rows = [{"text": text, "language": locale, "intent": "On"} for locale, text in texts.items()]
    project = {"metadata": {"language": "zh-hant"}, "assets": {"utterances": rows}}
    for wanted, code, locale in ((None, "zh-tw", "zh-hant"), ("zh", "zh", "zh-hans")):
        corpus = read_corpus(write("clu.json", json.dumps(project)), language=wanted)
        assert ([row.text for row in corpus], corpus.language) == ([texts[locale]], code)
