import pytest

import noisyfs
from noisyfs.benchmark.manifest import row_hashes
from tests.support.builders import DEMO_TEST_ROWS, garbled, read_rows, write, write_rows


def test_queries_are_replaced_under_the_same_id(bench):
    for clean, noisy in zip(bench.episodes(), bench.episodes("asr"), strict=True):
        assert noisy.support == clean.support
        assert [(r.id, r.text) for r in noisy.query] == [
            (r.id, garbled(r.text)) for r in clean.query
        ]


def test_hypotheses_join_by_reference_in_any_style(bench, cli):
    lines = [f"{row.text.upper().replace(',', '')};{garbled(row.text)}" for row in DEMO_TEST_ROWS]
    write("mine.csv", "\r\n".join(["Reference;Hypothesis", *lines]))
    cli("build-asr --name mine --hypotheses mine.csv")
    hashes = row_hashes(noisyfs.verify().manifest)
    assert hashes["mine/test"] == hashes["asr/test"]


def test_missing_rows_are_listed(bench, cli):
    first, *rest = read_rows(cli("build-asr --list-needed").stdout)
    write_rows("mine.jsonl", [row | {"hypothesis": "x"} for row in rest])
    message = cli("build-asr --name mine --hypotheses mine.jsonl", code=1).stderr
    assert "lacks 1 of" in message
    assert first["id"] in message


def test_an_empty_hypothesis_stays_and_is_flagged(cli):
    write("a.csv", "text,intent\nlights off,off\nset it to [forty two](level),set\n")
    write_rows(
        "h.jsonl",
        [
            {"reference": "lights off", "hypothesis": ""},
            {"reference": "Set it to forty two!", "hypothesis": " Set it to 42."},
        ],
    )
    empty, number = read_rows(cli("transcribe a.csv --hypotheses h.jsonl").stdout)
    assert (empty["tokens"], empty["flags"], empty["deletions"]) == ([], ["empty"], 2)
    assert (number["hypothesis"], number["tags"][-1], number["normalised_errors"]) == (
        " Set it to 42.",
        "B-level",
        0,
    )


def test_a_name_is_not_reused_for_other_settings_unasked(bench, cli):
    write_rows("same.jsonl", [{"id": row.id, "hypothesis": row.text} for row in DEMO_TEST_ROWS])
    assert "--name" in cli("build-asr --hypotheses same.jsonl", code=1).stderr
    cli("build-asr --hypotheses same.jsonl --overwrite")
    assert noisyfs.verify().episodes("asr") == bench.episodes()


@pytest.mark.parametrize("name", ["clean", "remove_c1", "../up", "x_hypotheses"])
def test_bad_names_are_refused(bench, name):
    with pytest.raises(noisyfs.NoisyfsError, match="cannot name a condition"):
        noisyfs.build_asr(bench, name=name)


def test_support_and_queries_can_be_heard_differently(bench, cli):
    for name in ("old", "new"):
        write_rows(
            f"{name}.jsonl",
            [{"id": r.id, "hypothesis": f"{name} {r.text}"} for r in DEMO_TEST_ROWS],
        )
    cli("build-asr --name both --support-hypotheses old.jsonl --hypotheses new.jsonl")
    cli("build-asr --name support --support-hypotheses old.jsonl --asr none")
    both, support = (noisyfs.verify().episodes(name)[0] for name in ("both", "support"))
    assert {row.tokens[0] for row in both.support + support.support} == {"old"}
    assert {row.tokens[0] for row in both.query} == {"new"}
    assert (support.query, support.scored_slots) == (bench.episodes()[0].query, both.scored_slots)
