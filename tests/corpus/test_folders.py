"""Folders with stray files, and workbooks."""

import datetime
import json

import openpyxl
import pytest

from noisyfs import NoisyfsError, read_corpus, write_corpus
from noisyfs.corpus.catalogue import read_catalogue
from tests.support.builders import write

RASA = "nlu:\n- intent: greet\n  examples: |\n    - hello\n"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("path", ["bot", "bot/data"])
def test_a_rasa_project_skips_and_names_what_rasa_would_not_read(cli, path):
    write("bot/config.yml", "language: en\n")
    write("bot/data/nlu.yml", RASA)
    write("bot/data/stories.yml", "stories:\n- story: a\n")
    write("bot/data/log.csv", "text,intent\nbye,leave\n")
    write("bot/data/nlu.repair.json", "{broken")
    write("bot/tests/nlu.yml", RASA.replace("hello", "held out"))
    result = cli(f"convert {path} --to csv")
    assert result.stdout.count("greet") == 1 and "leave" not in result.stdout
    assert "log.csv, bot/data/nlu.repair.json (not Rasa's NLU data)" in result.stderr
    assert "stories" not in result.stderr


def test_a_folder_pools_corpora_and_names_the_rest():
    write("c/a.csv", "text,intent\nbye,leave\n")
    write("c/b.yml", RASA)
    workbook("c/c.xlsx", Sheet=[["Text", "Intent"], ["thanks", "thank"]])
    strays = {"ids.csv": "a,b\n", "p.json": '{"a": 1}', "log.jsonl": '{"a": 1}', "old.xls": "x"}
    strays["more.txt"] = "text,intent\nhi,greet\n"
    for name, content in (strays | {"~$c.xlsx": "lock", "README.md": "hi"}).items():
        write(f"c/{name}", content)
    write_corpus(read_corpus("c"), "c/all.jsonl")
    corpus = read_corpus("c")
    assert sorted(row.intent for row in corpus) == ["greet", "leave", "thank"]
    assert sorted(corpus.files) == ["a.csv", "b.yml", "c.xlsx"]
    skipped = {name for names in corpus.skipped.values() for name in names}
    assert skipped == {f"c/{name}" for name in (*strays, "all.jsonl")}


def test_a_malformed_corpus_in_a_folder_still_stops_the_command():
    write("c/a.yml", RASA)
    write("c/b.csv", "text,intent\nbye,\n")
    with pytest.raises(NoisyfsError, match=r"b\.csv, line 2: no intent"):
        read_corpus("c")


def test_a_folder_of_locales_gives_one_language():
    for locale, text in {"de-DE": "hallo", "fr-FR": "salut"}.items():
        write(f"c/{locale}.jsonl", json.dumps({"utt": text, "intent": "greet"}))
    assert [row.text for row in read_corpus("c", language="fr")] == ["salut"]
    with pytest.raises(NoisyfsError, match="Choose from de-DE, fr-FR"):
        read_corpus("c")


@pytest.mark.parametrize("name", ["{}.csv", "{}/train.csv", "train_{}.csv", "{}.valid.csv"])
def test_a_language_may_be_named_anywhere_in_a_path(name):
    for language, text in {"de": "hallo", "en": "hello"}.items():
        write(f"c/{name.format(language)}", f"text,intent\n{text},greet\n")
    assert [row.text for row in read_corpus("c")] == ["hello"]
    assert [row.text for row in read_corpus("c", language="de")] == ["hallo"]


def test_a_word_is_not_taken_for_a_language():
    for team in ("it", "hr"):
        write(f"c/{team}.csv", f"text,intent\ncall {team},{team}\n")
    assert len(read_corpus("c")) == 2
    for code in ("de", "fr"):
        write(f"c/{code}.csv", "text,intent\nhallo,greet\n")
    with pytest.raises(NoisyfsError, match="Choose from de, fr, it"):
        read_corpus("c")


def test_a_workbook_pools_its_visible_tables(caplog):
    first = [["Our examples"], [], [None, "Utterance", "Intent"], [None, "to [Oslo](city)", "fly"]]
    table = [["intent", "text"], ["pin", 1234]]
    book = workbook("a.xlsx", Notes=[["Read me"]], Flights=first, More=table, Old=table)
    book["Old"].sheet_state = "hidden"
    book.save("a.xlsx")
    rows = [(row.text, row.tags, row.intent) for row in read_corpus("a.xlsx")]
    assert rows == [("to Oslo", ("O", "B-city"), "fly"), ("1234", ("O",), "pin")]
    assert "Notes, Old" in caplog.text


def test_a_cell_is_read_as_excel_shows_it():
    shown = {
        "2.50": (2.5, "0.00"),
        "40%": (0.4, "0%"),
        "02139": (2139, "00000"),
        "$5.00": (5, '"$"#,##0.00'),
        "-18": (-18.0, "General"),
        "0.3": (0.1 + 0.2, "General"),
        "6:45": (datetime.time(6, 45), "h:mm"),
        "6:45 PM": (datetime.time(18, 45), "h:mm AM/PM"),
        "2026-03-01": (datetime.date(2026, 3, 1), "yyyy-mm-dd"),
    }
    book = workbook("v.xlsx", Sheet=[["slot", "value"], *(["x", v] for v, _ in shown.values())])
    for row, (_, number_format) in enumerate(shown.values(), 2):
        book["Sheet"].cell(row, 2).number_format = number_format
    book.save("v.xlsx")
    assert list(read_catalogue("v.xlsx").values("x")) == list(shown)


@pytest.mark.parametrize(
    ("row", "message"),
    [(["hi", None, "chat"], "no intent"), (["hi", "#N/A"], "`intent` holds the error #N/A")],
)
def test_a_bad_row_of_a_workbook_is_named(row, message):
    workbook("a.xlsx", Mine=[["text", "intent", "category"], [], row])
    with pytest.raises(NoisyfsError, match=f"a.xlsx, sheet Mine, row 3: {message}"):
        read_corpus("a.xlsx")
