"""Real Rasa loads what the Rasa writer emits, as it was meant."""

import json
import os
import random
import subprocess
from pathlib import Path

from noisyfs import Utterance, write_corpus
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.export import entities_of
from noisyfs.corpus.formats.rasa_writer import example_problem
from noisyfs.corpus.utterance import Piece, Slot
from noisyfs.language import ENGLISH
from tests.support.rasa import RASA, needs_rasa

VALUES = ["08", "1e3", "a}b", "a]b", "a)b", "${HOME}", "no", "0o7", "19:00", r"C:\users", 2, 2.5]
MARKS = [*"ab  []{}():\\\"'#-$\n\t", r"\u", "${X}"]
LOAD = """
import json, sys
from rasa.shared.nlu.training_data.loading import load_data
for data in map(load_data, sys.argv[1:]):
    rows = {m.get("text"): [m.get("intent"), m.get("entities")] for m in data.training_examples}
    print(json.dumps([rows, data.entity_synonyms]))
"""


def awkward_rows(marks):
    chance = random.Random(0)

    def text(start):
        return start + "".join(chance.choices(marks, k=chance.randint(0, 2)))

    for number in range(300):
        slot = Slot(chance.choice(["c", "c@from", "SL:D"]), chance.choice([None, *VALUES]))
        pieces = [Piece(text(f"w{number} ")), Piece(text(f"s{number}"), slot), Piece(text(" "))]
        yield Utterance.from_pieces(
            pieces, str(chance.choice(VALUES)), source=text("from"), language=ENGLISH
        )


def as_rasa_gives(row):
    words = [{"value": row.text[e["start"] : e["end"]]} | e for e in entities_of(row)]
    return [row.intent, [{key: e[key] for key in e.keys() - {"text"}} for e in words]]


@needs_rasa
def test_awkward_values_and_texts_load_as_meant():
    listed = Catalogue()
    for number, value in enumerate(VALUES):
        listed.add("c", value, [f"word {number}"])
    # Rasa decodes a file in another way when it is all ASCII.
    files = {"ascii.yml": MARKS, "other.yml": [*MARKS, "é", "😀", "\u2028", "\x85"]}
    written = {name: list(awkward_rows(marks)) for name, marks in files.items()}
    for name, rows in written.items():
        write_corpus(Corpus(rows, listed=listed), name)
    command = [Path(RASA).with_name("python"), "-c", LOAD, *files]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": ""})
    for rows, line in zip(written.values(), output.splitlines(), strict=True):
        loaded, synonyms = json.loads(line)
        kept = [row for row in rows if not example_problem(row)]
        assert loaded == {row.text: as_rasa_gives(row) for row in kept}
        assert len(kept) > 0.8 * len(rows)
        assert [synonyms[f"word {n}"] for n in range(len(VALUES))] == list(map(str, VALUES))
