import json
import zipfile

import datasets
import pytest

from noisyfs import NoisyfsError, read_corpus
from noisyfs.corpus.formats.markup import to_rasa
from tests.support.builders import marked, read_rows, write

TOKENS, TAGS = ("fly", "to", "new", "york"), ("O", "O", "B-city", "I-city")
RASA = "nlu:\n- intent: book\n  examples: |\n    - Fly to [New York](city)\n"
CSV = "text,intent\nFly to [New York](city),book\n"
CHUNKS = [{"text": "Fly to "}, {"text": "New York", "entity": "city"}]
ENTITY = {"start": 7, "end": 15, "entity": "city"}
FILES = {
    "rasa.yml": RASA,
    "long-form.yaml": RASA.replace("|\n    - ", "\n  - text: |\n      "),
    "inline.csv": CSV,
    "semicolons.csv": "\ufeffMy examples;;\r\n;;\r\n Intent ; Utterance ;\r\n"
    "book;Fly to [New York](city);\r\n;;\r\n",
    "tags.tsv": "sentence\tslot-labels\tlabel\nFly to New York !\tO O B-city I-city O\tbook\n",
    "plain-labels.tsv": "utterance\ttags\tintent\nfly to new york\tO O book/city book/city\tbook\n",
    "quoted.tsv": 'text\tintent\n"""Fly""\tto [New York](city)"\tbook\n',
    "bare-quote.tsv": 'text\tintent\n"Fly to [New York](city)\tbook\n',
    "list.jsonl": json.dumps([{"tokens": TOKENS, "tags": TAGS, "intent": "book"}], indent=1),
    "pandas.csv": f'tokens,tags,intent\n"{list(TOKENS)}","{list(TAGS)}",book\n',
    "rows.jsonl": json.dumps({"tokens": TOKENS, "tags": TAGS, "intent": "book"}),
    "offsets.jsonl": json.dumps(
        {"text": "Fly to New York", "entities": [ENTITY], "intent": "book"}
    ),
    "massive.jsonl": json.dumps({"annot_utt": "fly to [city : new york]", "intent": "book"}),
    "snips.json": json.dumps({"book": [{"data": CHUNKS}]}),
    "atis.iob": "BOS fly to new york EOS\tO O O B-city I-city book\n",
    "words.txt": "# intent: book\n1\tfly\tO\n2\tto\tO\n3\tnew\tB-city\n4\tyork\tI-city\n\n",
    "spaces.conll": "# intent: book\n1\tfly\tx\tO\n2\tto\tx\tO\n3\t \tx\tO\n4\tnew york\tx\tB-city",
    "intent-last.conll": "fly O\nto O\nnew B-city\nyork E-city\nbook\n",
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_utterance(name):
    (row,) = read_corpus(write(name, FILES[name]))
    assert (row.tokens, row.tags, row.intent) == (TOKENS, TAGS, "book")


def test_top_keeps_flat_trees_and_counts_the_rest():
    flat = "nav\tWhat's in Reno?\t[IN:GET What 's in [SL:PLACE Reno ] ? ]\n"
    nested = "nav\tgo home\t[IN:GO go [SL:TO [IN:HOME home ] ] ]\n"
    corpus = read_corpus(write("top.tsv", "domain\tutterance\tsemantic_parse\n" + flat + nested))
    assert [(row.text, row.tags) for row in corpus] == [
        ("What's in Reno?", ("O", "O", "O", "B-SL:PLACE"))
    ]
    assert corpus.set_aside == {"nested intents": ["top.tsv, line 3"]}


def test_seq_folders_name_a_mismatch_and_accept_doubled_spaces():
    write("c/seq.in", "hi\nfly  to oslo \n")
    write("c/label", "greet\nbook\n")
    write("c/seq.out", "O\nO O B-city O\n")
    with pytest.raises(NoisyfsError, match=r"seq.out, line 2: 4 tags, but seq.in has 3 tokens"):
        read_corpus("c")
    write("c/seq.out", "O\nO O B-city\n")
    assert read_corpus("c")[1].tags == ("O", "O", "B-city")
    write("c/label", "greet\n")
    with pytest.raises(NoisyfsError, match="label ends before line 2"):
        read_corpus("c")


def test_rasa_keeps_on_and_no_as_text():
    (row,) = read_corpus(
        write("a.yml", "nlu:\n- intent: no\n  examples: |\n    - phone light [on](state)\n")
    )
    assert (row.intent, row.tags) == ("no", ("O", "O", "B-state"))


def test_rasa_synonyms_give_canonical_values():
    (row,) = read_corpus(write("a.yml", RASA + "- synonym: NYC\n  examples: |\n    - new york\n"))
    assert row.pieces[-1].slot.value == "NYC"


def alexa_model(samples, values, slots=(("drink", "DRINK"),)):
    intent = {
        "name": "Brew",
        "samples": samples,
        "slots": [{"name": n, "type": t} for n, t in slots],
    }
    types = [{"name": "DRINK", "values": [{"name": value} for value in values]}]
    model = {"interactionModel": {"languageModel": {"intents": [intent], "types": types}}}
    return write("alexa.json", json.dumps(model))


def test_alexa_uses_every_value_and_synonym():
    values = [{"value": "mocha"}, {"value": "oolong", "synonyms": ["tea"]}, {"value": "flat white"}]
    assert {to_rasa(row.pieces) for row in read_corpus(alexa_model(["brew {drink}"], values))} == {
        "brew [mocha](drink)",
        "brew [oolong](drink)",
        'brew [tea]{"entity": "drink", "value": "oolong"}',
        "brew [flat white](drink)",
    }


def test_alexa_fills_built_in_types_and_counts_unknown_ones():
    slots = [("a", "AMAZON.US_CITY"), ("b", "AMAZON.US_CITY"), ("odd", "AMAZON.Landform")]
    corpus = read_corpus(alexa_model(["from {a} to {b}", "see {odd}"], [], slots))
    assert all(row.values[0][1] != row.values[1][1] and "{" not in row.text for row in corpus)
    (reason,) = corpus.set_aside
    assert "no values for the slot type AMAZON.Landform" in reason and "--catalogue" in reason


def test_many_gaps_do_not_multiply():
    slots = [(f"s{n}", "DRINK") for n in range(12)]
    sample = " ".join(f"{{{name}}}" for name, _ in slots)
    assert (
        len(read_corpus(alexa_model([sample], [{"value": f"v{n}"} for n in range(50)], slots)))
        == 50
    )


def test_dialogflow_examples_and_templates():
    example = [
        {"text": "a "},
        {"text": "big", "alias": "size", "meta": "@size"},
        {"text": " one", "meta": "@sys.ignore"},
    ]
    phrases = [{"data": example}, {"data": [{"text": "make it @size:size"}], "isTemplate": True}]
    with zipfile.ZipFile("agent.zip", "w") as archive:
        archive.writestr("intents/Order_.json", json.dumps({"name": "Order?"}))
        archive.writestr("intents/Order__usersays_en.json", json.dumps(phrases))
        archive.writestr(
            "entities/size_entries_en.json", '[{"value": "small", "synonyms": ["small"]}]'
        )
        archive.extractall("agent")
    for path in ("agent.zip", "agent"):
        rows = [(row.intent, to_rasa(row.pieces)) for row in read_corpus(path)]
        assert rows == [("Order?", "a [big](size) one"), ("Order?", "make it [small](size)")]


def test_hugging_face_datasets_with_class_labels():
    tag_names = datasets.List(datasets.ClassLabel(names=["O", "B-city", "I-city"]))
    features = {"tokens": datasets.List(datasets.Value("string")), "ner_tags": tag_names}
    features = datasets.Features(features | {"label": datasets.ClassLabel(names=["x", "book"])})
    dataset = datasets.Dataset.from_dict(
        {"tokens": [TOKENS], "ner_tags": [[0, 0, 1, 2]], "label": [1]}, features
    )
    datasets.DatasetDict(train=dataset).save_to_disk("saved")
    dataset.to_parquet("repo/train.parquet")
    for path in ("saved", "repo", "repo/train.parquet", "hf:repo"):
        assert [(row.tags, row.intent) for row in read_corpus(path)] == [(TAGS, "book")]


def test_a_row_with_no_words_is_named_and_set_aside(cli):
    write("a.csv", "text,intent\n?!,off\nlights off,off\n")
    result = cli("convert a.csv --to jsonl")
    assert [row["text"] for row in read_rows(result.stdout)] == ["lights off"]
    assert "a.csv, line 2 '?!'" in result.stderr


def test_repeats_get_distinct_ids_from_their_content():
    first, second = read_corpus(write("a.csv", CSV + CSV))
    assert second.id == f"{first.id}-2" == f"{read_corpus(write('b.yml', RASA))[0].id}-2"


def test_a_users_own_reader():
    class Pipes:
        def read(self, path):
            return [marked(*line.split("|")) for line in path.read_text().splitlines()]

    assert read_corpus(write("own", "Fly to [New York](city)|book"), Pipes())[0].tags == TAGS


ALIASES = "a0: &a0 [xxxxxxxxxx]\n" + "".join(
    f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12)
)
BAD_FILES = {
    "broken.jsonl": ('{"text": "a", "intent": "b"}\n{"text": \n', "line 2: not valid JSON"),
    "no-intent.jsonl": ('{"text": "a"}\n', "line 1: no intent"),
    "twice.jsonl": (
        '{"id": 1, "text": "a", "intent": "b"}\n' * 2,
        "line 2: the id '1' is used twice",
    ),
    "latin.csv": ("text,intent\ncafé,order\n".encode("latin-1"), "line 2: not UTF-8"),
    "commas.csv": ("text,intent\nwell, hello,greet\n", "line 2: 3 cells under 2 columns"),
    "two-spellings.csv": ("text,intent\nhi,greet\nyo,Greet\n", "line 3: .* is written 'greet'"),
    "disagree.jsonl": (
        json.dumps(
            {
                "text": "Fly to New York",
                "tokens": TOKENS,
                "tags": ["O"] * 4,
                "entities": [ENTITY],
                "intent": "a",
            }
        ),
        "line 1: its `tags` and its `entities` disagree",
    ),
    "headless.csv": ("hello,greet\n", "no header row"),
    "open-slot.yml": (RASA.replace("(city)", "(city"), "line 4: a slot is not closed"),
    "tabs.yml": ("nlu:\n\t- intent: a\n", "line 2: not valid YAML"),
    "other.json": ('{"name": "package"}', "not a corpus in a known format"),
    "empty.jsonl": ("\n", "holds no utterances"),
    "cut.zip": (b"PK\x03\x04", "cannot be read as a zip"),
    "cut.xlsx": (b"PK\x05\x06" + bytes(18), "cannot be read as a workbook"),
    "agent.blob": (b"\x00", "as a JSON package"),
    "open-quote.csv": ('text,intent\n"hi,greet\n', "line 2: not valid CSV. A quoted cell"),
    "long-line.jsonl": ("x" * 1_000_001, "line 1: longer than the limit"),
    "long-text.csv": ("text,intent\n" + "a " * 3000 + ",b", "line 2: .* the limit is 5,000"),
    "deep.json": ("[" * 100_000, "nested deeper than 100"),
    "deep.jsonl": ('{"a":' * 150 + "1" + "}" * 150, "nested deeper than 100"),
    "deep.yml": ("nlu: " + "[" * 150, "nested deeper than 100"),
    "deep.tsv": ("[IN:A " + "[SL:B " * 500, "nested deeper than 100"),
    "aliases.yml": (ALIASES, "aliases expand past the limit"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_input_names_the_file_and_the_cause(name):
    content, message = BAD_FILES[name]
    with pytest.raises(NoisyfsError, match=f"{name}.*{message}"):
        read_corpus(write(name, content))


def test_a_zip_that_expands_too_far_is_refused():
    with zipfile.ZipFile("big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("intents/a_usersays_en.json", bytes(257 * 2**20))
    with pytest.raises(NoisyfsError, match="over the limit of 256 MiB"):
        read_corpus("big.zip")


def test_too_many_filled_templates_are_refused():
    with pytest.raises(NoisyfsError, match="limit of 200,000 rows"):
        read_corpus(alexa_model(["brew {drink}"] * 40_000, [{"value": v} for v in "abcdef"]))


@pytest.mark.parametrize(
    ("path", "rows"),
    [
        ("snips", 14_484),
        ("snips_lex", 14_484),
        ("atis_iob", 5_871),
        ("formats/rasa/nlu.yml", 578),
        ("formats/alexa/en-US.json", 21),
        ("formats/slurp/devel.jsonl", 2_033),
        ("formats/dialogflow/barista_432.zip", 449),
        ("real_world_noise/snips", 995),
    ],
)
def test_real_files_are_read_whole(data, path, rows):
    corpus = read_corpus(data / path)
    assert (len(corpus), corpus.set_aside) == (rows, {})


def test_a_table_of_several_locales_is_read_in_one_language():
    rows = "id,locale,text,intent\n1,de-DE,Licht an,on\n1,en-US,light on,on\n2,en-GB,lamp on,on\n"
    english = read_corpus(write("all.csv", rows))
    assert [row.text for row in english] == ["light on", "lamp on"]
    assert english.set_aside == {"in de-DE; --language chooses": ["all.csv, line 2"]}
    assert [row.text for row in read_corpus("all.csv", language="de")] == ["Licht an"]
