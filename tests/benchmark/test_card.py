from pathlib import Path

import datasets
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.benchmark import folder as folder_module
from noisyfs.benchmark.card import render_card
from noisyfs.benchmark.card_notes import with_edits
from tests.support.builders import numbered_corpus, write

CARD = Path("own/README.md")
NOTE = "## Licence\n\nFor research only; ask Zoë.\n"


@pytest.fixture
def own():
    return noisyfs.build(numbered_corpus(2, 8), "own", episodes=1, seeds=[0])


@pytest.mark.parametrize(
    "edit",
    [
        lambda card: f"{card}\n{NOTE}",
        lambda card: f"{NOTE}\n{card}",
        lambda card: card.replace("## Content hashes", f"{NOTE}\n## Content hashes"),
        lambda card: "\ufeff" + f"{card}\n{NOTE}".replace("\n", "\r\n"),
        lambda card: NOTE,
    ],
)
def test_a_note_outlives_every_change_and_the_rest_stays_current(own, edit):
    write(CARD, edit(CARD.read_text()))
    noisyfs.perturb(own, "remove", [1, 2])
    noisyfs.build(None, "own", seeds=[4], overwrite=True)
    card, generated = CARD.read_text(), render_card(noisyfs.verify(own).manifest)
    assert card.count(NOTE) == 1
    assert card.replace(NOTE, "").split() == generated.split()


def test_a_licence_written_into_the_header_and_the_table_is_kept(own):
    edited = CARD.read_text().replace("license: other", "license: mit\nsize_categories: [n<1K]")
    write(CARD, edited.replace("| not stated | not stated |", "| Acme | MIT |"))
    for c in (1, 2):
        noisyfs.perturb(own, "remove", c)
    header = yaml.safe_load(CARD.read_text().split("---\n")[1])
    assert (header["license"], header["size_categories"]) == ("mit", ["n<1K"])
    assert "| Acme | MIT |" in CARD.read_text()
    assert "not stated" not in CARD.read_text()
    assert len(datasets.load_dataset("own", "remove_c2", split="test")) == 1


def test_a_card_that_a_kill_left_behind_is_not_taken_for_notes(own, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(folder_module, "write_file", None)
        noisyfs.build(None, "own", seeds=[4])
    benchmark = noisyfs.build(None, "own")
    assert CARD.read_text() == render_card(benchmark.manifest)


def test_a_card_that_cannot_be_read_is_named_and_left_alone(own):
    content = (CARD.read_text() + NOTE).encode("cp1252")
    write(CARD, content)
    with pytest.raises(noisyfs.NoisyfsError, match=r"README.md, line \d+: not UTF-8"):
        noisyfs.perturb(own, "remove")
    assert CARD.read_bytes() == content


LINES = st.lists(st.sampled_from(["", "", "a", "b", "c", "d", "e"]), max_size=12)


@given(LINES, LINES, st.lists(st.integers(0, 12), max_size=4))
def test_no_added_line_is_lost_or_doubled_whatever_else_changes(old, new, places):
    theirs, notes = list(old), [f"note {n}" for n in range(len(places))]
    for place, note in zip(places, notes, strict=True):
        theirs.insert(place, note)
    old, new, theirs = (
        "---\nconfigs: []\n---\n" + "".join(f"{x}\n" for x in c) for c in (old, new, theirs)
    )
    merged = with_edits(new, theirs, [old]).splitlines()
    assert sorted(line for line in merged if line.startswith("note")) == notes
