import json
import shutil
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.benchmark.edits import merged, replaces
from noisyfs.benchmark.manifest import row_hashes
from tests.support.builders import marked, write, write_rows
from tests.support.review import (
    CITIES,
    flights,
    rebuilt_from_file,
    released_review,
    stored_tags,
    with_hypotheses,
)

PROJECTED, WIDER, NONE = "O O B-city O B-time", "O B-city I-city O B-time", "O O O O O"


@pytest.fixture
def review(cli):
    with_hypotheses()
    return lambda *arguments, code=0: cli("review --out trips", *arguments, code=code)


def line(id, tags, *earlier, **more):
    """With no `earlier`, it is as the first release exported it."""
    row = {"condition": "asr", "id": id, "tokens": ["fly", "to", id, "at", "noon"]}
    known = {"earlier": [tags and tags.split() for tags in earlier]} if earlier else {}
    return row | {"tags": tags.split()} | known | more


def applying(*files):
    paths = (write_rows(f"{n}.jsonl", lines) for n, lines in enumerate(files))
    return [word for path in paths for word in ("--apply", path)]


def test_corrections_reach_every_episode_and_survive_a_rebuild(review):
    review(*applying([line("oslo", NONE)], [line("lima", WIDER)]))
    assert (stored_tags("oslo"), stored_tags("lima")) == (NONE, WIDER)
    assert "corrected in review: 2" in Path("trips/README.md").read_text()
    before = row_hashes(noisyfs.verify("trips").manifest)
    with_hypotheses(seeds=[5])
    assert row_hashes(with_hypotheses().manifest) == before


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_an_older_export_does_not_revert_a_newer_one(review, flags):
    old = [line("oslo", NONE), line("lima", NONE)]
    new = [line("oslo", WIDER, NONE), line("lima", PROJECTED, NONE, withdrawn=True)]
    review(*applying(new, old), *flags)
    from_the_page = [each | {"earlier": []} for each in old]
    assert "Skipped 2 older" in review(*applying(from_the_page), *flags).stderr
    assert (stored_tags("oslo"), stored_tags("lima")) == (WIDER, PROJECTED)


def test_force_makes_a_line_with_no_history_the_newest(review):
    review(*applying([line("oslo", WIDER, NONE)]))
    review(*applying([line("oslo", NONE)]), "--force")
    assert stored_tags("oslo") == NONE


def test_edits_that_clash_are_both_kept_until_one_is_chosen(review, cli):
    shutil.copytree("trips", "other")
    files = [write_rows(f"{n}.jsonl", [line("oslo", tags)]) for n, tags in enumerate([NONE, WIDER])]
    for folder, (first, second) in {"trips": files, "other": files[::-1]}.items():
        cli(f"review --out {folder} --apply {first}")
        assert "clash on oslo" in cli(f"review --out {folder} --apply {second}").stderr
    assert Path("trips/manifest.json").read_text() == Path("other/manifest.json").read_text()
    assert "clash on oslo" in cli("verify --out trips").stderr
    for folder, file in zip(("trips", "other"), files, strict=True):
        assert "clash" not in cli(f"review --out {folder} --force --apply {file}").stderr
    assert (stored_tags("oslo"), stored_tags("oslo", "other")) == (NONE, WIDER)


def test_a_clash_and_its_settlement_apply_in_any_order():
    lines = [line("oslo", NONE), line("oslo", WIDER), line("oslo", WIDER, NONE)]
    files = [write_rows(f"{n}.jsonl", [each]) for n, each in enumerate(lines)]
    with_hypotheses()
    for number, order in enumerate(permutations(files)):
        folder = shutil.copytree("trips", f"copy{number}")
        for batch in order if number % 2 else [order]:
            noisyfs.apply_corrections(batch, folder)
        assert stored_tags("oslo", folder) == WIDER


REVISIONS = st.lists(st.sampled_from([["O"], ["B-x"], None]), min_size=1, max_size=4)
EDITS = st.fixed_dictionaries({"revisions": REVISIONS, "reference": st.sampled_from("ab")})


@given(st.lists(EDITS, max_size=6), st.data())
def test_a_merge_ignores_order_and_repeats_and_drops_only_what_was_replaced(edits, data):
    stored = []
    for edit in data.draw(st.permutations(edits * 2)):
        stored = merged([*stored, edit])
    assert stored == merged(edits)
    assert all(edit in stored or any(replaces(kept, edit) for kept in stored) for edit in edits)


def test_corrections_outlive_the_renaming_of_an_intent_in_a_corpus_with_no_ids(cli):
    released_review()
    before = stored_tags("San Remo")
    rebuilt_from_file("intent: fly", "intent: book_flight")
    cli("review --out trips --apply unapplied.jsonl --apply first.jsonl")
    assert (stored_tags("San Remo"), stored_tags("Lima")) == (before, "O O B-city O O")
    assert noisyfs.verify("trips").manifest["conditions"]["asr"]["reviewed"] == 2


def test_they_go_stale_when_a_slot_is_renamed_in_such_a_corpus(cli):
    released_review()
    before = stored_tags("San Remo")
    rebuilt_from_file("(city)", "(town)")
    assert "is stale: its slots have changed" in cli("verify --out trips", code=1).stderr
    rebuilt_from_file("(town)", "(city)")
    assert stored_tags("San Remo") == before


def test_a_withdrawal_restores_the_rows_and_outlives_the_old_export(review):
    before = row_hashes(noisyfs.Benchmark.open("trips").manifest)
    export = applying([line("oslo", NONE)])
    review(*export)
    assert "no correction of lima" in review("--withdraw", "lima", code=1).stderr
    review("--withdraw", "oslo")
    review(*export)
    assert row_hashes(noisyfs.verify("trips").manifest) == before


def test_a_row_that_left_the_episodes_can_be_skipped(review):
    export = applying([line("rome", NONE), line("oslo", NONE)])
    assert "--skip-changed" in review(*export, code=1).stderr
    assert "no row with the id 'rome'" in review(*export, "--skip-changed").stderr
    assert stored_tags("oslo") == NONE


def test_a_correction_goes_stale_when_its_hypothesis_changes(review, cli):
    export = applying([line("oslo", NONE)])
    review(*export)
    with_hypotheses(heard="so {}".format)
    assert stored_tags("oslo") == f"O {PROJECTED}"
    assert "(oslo). They are stale" in cli("verify --out trips").stderr
    assert "now heard as other words" in review(*export, code=1).stderr
    with_hypotheses()
    assert stored_tags("oslo") == NONE


SWAPPED = [marked(f"fly to [{c}](time) at [noon](city)", "fly", id) for id, c in CITIES.items()]


@pytest.mark.parametrize(
    ("rows", "tags"), [(flights("town"), "O O B-town O B-time"), (SWAPPED, "O O B-time O B-city")]
)
def test_a_correction_goes_stale_when_its_slots_change(review, cli, rows, tags):
    export = applying([line("oslo", WIDER)])
    review(*export)
    assert with_hypotheses(rows).manifest["conditions"]["asr"]["stale_corrections"] == 1
    assert stored_tags("oslo") == tags
    assert "correction of oslo is stale" in cli("verify --out trips", code=1).stderr
    assert "Withdrew 1" in review("--withdraw-stale").stdout
    assert noisyfs.verify("trips").manifest["conditions"]["asr"]["stale_corrections"] == 0


def test_an_export_belongs_to_its_benchmark(review):
    export = applying([line("oslo", NONE, benchmark="other", benchmark_id="0" * 16)])
    assert "reviewed in the benchmark 'other'" in review(*export, code=1).stderr
    export = applying([line("oslo", NONE, benchmark="trips", benchmark_id="0" * 16)])
    assert "another folder called 'trips'" in review(*export).stderr
    assert stored_tags("oslo") == NONE


def test_a_correction_of_the_first_release_stays_and_can_be_withdrawn():
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/v1/benchmark", "old")
    rows = noisyfs.Benchmark.open(folder).rows("asr_hypotheses")
    (old,), other = [r for r in rows if r["corrected"]], next(r for r in rows if r["values_kept"])
    export = [old, other | {"tags": ["O"] * len(other["tags"])}]
    assert noisyfs.apply_corrections(write_rows("c.jsonl", export), folder) == {"asr": 1}
    assert old in noisyfs.verify(folder).rows("asr_hypotheses")
    assert noisyfs.withdraw_corrections([old["id"]], folder) == {"asr": 1}
    assert noisyfs.verify(folder).manifest["conditions"]["asr"]["reviewed"] == 1
    assert "B-" in stored_tags(old["id"], folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tags": ["I-time", *"OOOO"]}, "opens with I-"),
        ({"tags": ["B-typo", *"OOOO"]}, "no slot called typo"),
        ({"tags": [1, *"OOOO"]}, "must be valid text"),
        ({"tags": ["O"]}, "but 1 tags"),
        ({"tags": None}, "needs the lists"),
        ({"id": None}, "needs an `id`"),
        ({"earlier": ["O"]}, "list of lists"),
        ({"reference_hash": "0"}, "now has other slots"),
    ],
)
def test_one_bad_correction_stops_them_all(review, change, message):
    before = json.loads(Path("trips/manifest.json").read_text())
    stderr = review(*applying([line("lima", NONE), line("oslo", NONE) | change]), code=1).stderr
    assert "0.jsonl, line 2" in stderr
    assert message in stderr
    assert json.loads(Path("trips/manifest.json").read_text()) == before


def test_an_empty_export_is_named(review):
    assert "no corrections in c.jsonl" in review("--apply", write("c.jsonl", "\n"), code=1).stderr
