import json

import pytest

from noisyfs import NoisyfsError, read_corpus, write_corpus
from noisyfs.corpus.catalogue import MOST_VALUES, Catalogue, read_catalogue
from noisyfs.corpus.formats.markup import to_rasa
from tests.support.builders import marked, write


def nlu(*examples, intent="pay", more=""):
    lines = "".join(f"    - {example}\n" for example in examples)
    return f"nlu:\n- intent: {intent}\n  examples: |\n{lines}{more}"


def listed(kind, name, *entries):
    return f"- {kind}: {name}\n  examples: |\n" + "".join(f"    - {e}\n" for e in entries)


def values_of(corpus):
    return [corpus.catalogue.value_of(p) for row in corpus for p in row.pieces if p.slot]


def test_rows_give_values_and_a_role_shares_its_entitys():
    rows = [
        marked("from [the big apple](city)"),
        marked('to [The Big Apple]{"entity": "city", "role": "to", "value": "NYC"}'),
        marked("to [Oslo](city) or [oslo](city)"),
    ]
    catalogue = Catalogue.from_rows(rows)
    assert catalogue.slots == ["city"]
    assert list(catalogue.values("city@from")) == ["NYC", "Oslo"]
    assert catalogue.resolve("city@from", "the big  apple!") == "NYC"
    assert catalogue.resolve("city", "nyc") == "NYC"
    assert catalogue.resolve("city", "Bergen") is catalogue.resolve("date", "Oslo") is None
    assert catalogue.is_closed("city") is None


def test_signs_and_points_tell_values_apart():
    texts = ["-4", "4", "1.5", "15", "C++", "C#", "0"]
    catalogue = Catalogue.from_rows(marked(f"use [{text}](x)") for text in texts)
    assert [catalogue.resolve("x", text) for text in texts] == texts


def test_a_wording_of_two_values_resolves_to_neither():
    catalogue = Catalogue()
    catalogue.add("city", "Portland OR", ["Portland"])
    catalogue.add("city", "Portland ME", ["Portland"])
    catalogue.add("person", "Portland")
    assert catalogue.resolve("city", "portland") is None
    assert [slot for slot, _ in catalogue.meanings("portland")] == ["city", "city", "person"]


def test_it_survives_json_and_merging_leaves_its_parts_alone():
    first, second = Catalogue({"two": 2}), Catalogue()
    first.add("n", 2, ["two"])
    first.add("n", 0, ["none"])
    first.describe("n", True)
    second.add("n", 2, ["a pair"])
    second.describe("n", False, "sys.number")
    merged = first | second
    assert (merged.values("n")[2], first.values("n")[2]) == (["two", "a pair"], ["two"])
    assert (merged.is_closed("n"), merged.resolve("n", "none")) == (False, 0)
    assert Catalogue.from_json(json.loads(json.dumps(merged.to_json()))) == merged
    with pytest.raises(NoisyfsError, match="damaged"):
        Catalogue.from_json({"slots": 3})


@pytest.mark.parametrize("path", ["bot", "bot/data", "bot/data/nlu/pay.yml"])
def test_a_rasa_project_has_one_table_for_all_files_and_entities(path):
    write("bot/config.yml", "language: en\n")
    write("bot/data/nlu/pay.yml", nlu("by [mastercard](card)", "to [mastercard](payee)"))
    write("bot/data/z.yml", "nlu:\n" + listed("synonym", "MC", "Mastercard", "master card"))
    corpus = read_corpus(path)
    assert values_of(corpus) == ["MC", "MC"]
    assert corpus.catalogue.resolve("anything", "master card") == "MC"
    assert "master card" in corpus.listed.values("card")["MC"]


def test_a_value_on_one_example_holds_for_all_but_is_not_listed():
    corpus = read_corpus(write("a.yml", nlu("by [mastercard](card)", "[mastercard](card:MC) it")))
    assert [piece.slot.value for row in corpus for piece in row.pieces if piece.slot] == ["MC"] * 2
    assert corpus.catalogue.shared_synonyms == {"mastercard": "MC"}
    assert corpus.listed.resolve("card", "mastercard") is None  # so a held-out row cannot leak


def test_rasa_does_not_chain_synonyms():
    lists = listed("synonym", "amex", "american express") + listed("synonym", "AX", "amex")
    corpus = read_corpus(write("a.yml", nlu("[american express](c) or [amex](c)", more=lists)))
    assert values_of(corpus) == ["amex", "AX"]


def test_lookups_find_their_entity_and_the_domain_closes_it():
    lists = listed("lookup", "cities", "Bergen") + listed("lookup", "staff", "Jon", "John")
    write("bot/data/nlu.yml", nlu("a [Large](size) for [Jon](name) in [Oslo](city)", more=lists))
    write(
        "bot/domain.yml",
        "slots:\n  cup:\n    type: categorical\n    values: [small, large, 08]\n"
        "    mappings:\n    - {type: from_entity, entity: size}\n"
        "  city:\n    type: text\n    mappings:\n    - {type: from_entity, entity: city}\n",
    )
    catalogue = read_corpus("bot").catalogue
    assert list(catalogue.values("size")) == ["small", "large", "08"]
    assert [catalogue.is_closed(slot) for slot in ("size", "city")] == [True, None]
    assert catalogue.meanings("bergen") == [("city", "Bergen")]
    assert catalogue.meanings("john") == [("name", "John")]


def test_rasa_json_gives_its_synonyms_and_lookups():
    entity = {"start": 3, "end": 13, "entity": "card", "value": "mastercard"}
    data = {
        "common_examples": [{"text": "by mastercard", "intent": "pay", "entities": [entity]}],
        "entity_synonyms": [{"value": "MC", "synonyms": ["mastercard"]}],
        "lookup_tables": [{"name": "card", "elements": ["visa"]}],
    }
    corpus = read_corpus(write("a.json", json.dumps({"rasa_nlu_data": data})))
    assert values_of(corpus) == ["MC"]
    assert list(corpus.catalogue.values("card")) == ["MC", "visa"]


def test_a_snips_dataset_says_which_entities_are_closed():
    chunks = [{"text": "big", "entity": "Size", "slot_name": "cup"}]
    size = {"data": [{"value": "large", "synonyms": ["big"]}], "automatically_extensible": False}
    dataset = {"intents": {"brew": {"utterances": [{"data": chunks}]}}, "entities": {"Size": size}}
    corpus = read_corpus(write("a.json", json.dumps(dataset)))
    assert (values_of(corpus), corpus.catalogue.is_closed("cup")) == (["large"], True)


def test_a_catalogue_file_adds_values_and_an_unknown_slot_is_named(caplog):
    write("a.csv", "text,intent\nto [nyc](city),fly\n")
    write("v.csv", "Ours\nSlot;Value;Synonym;Synonym\ncity;New York;NYC;Gotham\nctiy;Oslo\n")
    corpus = read_corpus("a.csv", catalogue="v.csv")
    assert values_of(corpus) == ["New York"]
    assert corpus.catalogue.resolve("city", "gotham") == "New York"
    assert "values for ctiy, which no example marks" in caplog.text


@pytest.mark.parametrize("column", ["synonyms", "Aliases"])
def test_a_catalogue_as_people_type_it(column):
    write("a.csv", "text,intent\nto [Oslo](city),fly\n")
    write(
        "v.csv",
        f'entity,value,{column}\nCity,New\xa0York,"NYC, Gotham; 1,000 towers"\nCITY.,Rome,\n',
    )
    assert read_corpus("a.csv", catalogue="v.csv").listed.values("city") == {
        "New York": ["New York", "NYC", "Gotham", "1,000 towers"],
        "Rome": ["Rome"],
    }


def test_slots_that_differ_only_in_case_are_named(caplog):
    read_corpus(write("a.csv", "text,intent\n[Oslo](city) to [Rome](City),fly\n"))
    assert "City, city count as different slots" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("slot,value\ncity,Oslo\ncity,\n", "line 3: each row needs a slot and a value"),
        ("name,thing\ncity,Oslo\n", "no header row"),
        ("slot,value\n", "holds no values"),
    ],
)
def test_a_bad_catalogue_names_the_cause(content, message):
    with pytest.raises(NoisyfsError, match=f"v.csv.*{message}"):
        read_catalogue(write("v.csv", content))


@pytest.mark.parametrize("name", ["v.csv", "v.tsv", "v.xlsx"])
def test_a_corpus_writes_the_catalogue_that_is_read(name):
    corpus = read_corpus(write("a.yml", nlu("[-4](t) [=1](t:one) [08](t) [2.50](t)")))
    write_corpus(corpus, name, "catalogue")
    assert set(read_catalogue(name).values("t")) == {"-4", "one", "08", "2.50"}


def test_converting_to_rasa_keeps_lists_and_names_a_wording_with_two_values(caplog):
    write("v.csv", "slot,value,synonym\nsize,large,big\nsize,small,\nfont,bold,big\nfont,i,slant\n")
    corpus = read_corpus(
        write("a.csv", "text,intent\n[small](size) [i](font),x"), catalogue="v.csv"
    )
    write_corpus(corpus, "out.yml")
    back = read_corpus("out.yml")
    assert [to_rasa(row.pieces) for row in back] == ["[small](size) [i](font)"]
    assert back.catalogue.shared_synonyms == {"slant": "i"}
    assert "large" in back.catalogue.values("size")
    assert "which have several: big" in caplog.text


def test_a_frozen_catalogue_only_gives_changed_copies():
    own = Catalogue.from_values({"city": {"NYC": "the big apple", "Leeds": []}})
    frozen = own.frozen()
    assert frozen.resolve("city", "The Big Apple") == "NYC"
    own.add("city", "Hull", "Kingston upon Hull")
    assert own.values("city")["Hull"] == ["Kingston upon Hull"]
    with pytest.raises(NoisyfsError, match="with_values"):
        frozen.add("city", "York")
    with pytest.raises(TypeError):
        frozen.values("city")["York"] = ["York"]
    changed = frozen.with_values({"city@to": {"Leeds": ["LS"]}}).without({"city": ["NYC"]})
    assert [changed.resolve("city", text) for text in ("ls", "the big apple")] == ["Leeds", None]
    assert frozen.values("city") == {"NYC": ["NYC", "the big apple"], "Leeds": ["Leeds"]}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["Leeds"], "by their slot"),
        ({"city": [None]}, "slot `city`: null is no value"),
        ({"city": [" "]}, "is no value"),
        ({"city": {"NYC": [3]}}, "synonyms"),
        ({"n": range(MOST_VALUES + 1)}, "limit of 500,000"),
    ],
)
def test_a_bad_list_of_values_is_refused(values, message):
    with pytest.raises(NoisyfsError, match=message):
        Catalogue.from_values(values)


def test_values_that_were_edited_by_hand_are_read_as_meant_or_refused():
    def stored(*values):
        return Catalogue.from_json(
            {"slots": {"city": {"values": [*values]}}, "shared_synonyms": None}
        )

    catalogue = stored(["Houston", "Houston"], "LA", ["Reno"], ["NYC", ["the big apple"]], 7)
    wordings = [["Houston"], ["LA"], ["Reno"], ["the big apple"], ["7"]]
    assert list(catalogue.values("city").values()) == wordings
    for entry in (["Austin", "Dallas"], ["a", "b", "c"], {"LA": 1}, ["LA", [1]], None):
        with pytest.raises(NoisyfsError, match="slot `city`: value 2: cannot read"):
            stored("LA", entry)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("drug.txt", "\ufeffaspirin\r\n\r\n  vitamin  B12, oral \r\n"),
        ("drug.json", '["aspirin", "vitamin B12, oral"]'),
        ("all.json", '{"drug": ["aspirin", "vitamin B12, oral"]}'),
        ("all.txt", "slot\tvalue\ndrug\taspirin\ndrug\tvitamin B12, oral\n"),
    ],
)
def test_a_bare_list_is_a_catalogue(name, content):
    catalogue = read_catalogue(write(name, content))
    assert list(catalogue.values("drug")) == ["aspirin", "vitamin B12, oral"]


def test_a_file_past_the_limit_is_refused_before_it_is_read():
    with pytest.raises(NoisyfsError, match=r"v\.csv: more than the limit of 500,000 rows"):
        read_catalogue(write("v.csv", "slot,value\n" + "a,b\n" * (MOST_VALUES + 1)))
