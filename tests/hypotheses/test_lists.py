"""N-best lists from files, and what the commands may write."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.hypotheses.clips import saved_clips
from noisyfs.hypotheses.summary import summarise
from noisyfs.language import ENGLISH
from tests.support.builders import marked, read_rows, write, write_rows
from tests.support.speech import scripted

SAID = marked("call [Zoe](who)", id="7")
RANKED = [("call zo", -1.0), ("call Zoe", -2.5), ("all zoe", -4.0)]
OBJECTS = [{"text": text, "score": score} for text, score in RANKED]
TEXTS = [text for text, _ in RANKED]


def heard(path, **options):
    return noisyfs.transcribe([SAID], noisyfs.Speech(**options), hypotheses=path)[0]


@pytest.mark.parametrize(
    "rows",
    [
        [{"id": 7, "nbest": OBJECTS}],
        [{"id": 7, "hypothesis": "call zo", "nbest": OBJECTS}],
        [{"reference": "Call Zoe.", "hypothesis": RANKED}],
        [{"id": 7, "hypotheses": TEXTS, "scores": [-1, -2.5, -4]}],
        [{"id": 7, "Alternatives": [{"Transcript": t, "Confidence": s} for t, s in RANKED]}],
        [{"id": 7, "hypothesis": t, "score": s} for t, s in reversed(RANKED)],
        [{"id": 7, "hypothesis": t, "score": s, "rank": -s} for t, s in sorted(RANKED)],
    ],
)
def test_every_shape_of_list_gives_the_same_row(rows):
    row = heard(write_rows("a.jsonl", rows))
    assert (row["hypothesis"], row["nbest"]) == ("call zo", OBJECTS)
    assert (
        summarise([row], ENGLISH)["normalised_wer"],
        summarise([row], ENGLISH)["oracle_wer"],
    ) == (50, 0)


def test_lists_in_a_spreadsheet():
    by_row = "ID;Rank;Hypothesis;Score\n7;10;all zoe;-4\n7;2;call Zoe;-2,5\n7;1;call zo;-1\n"
    assert heard(write("a.csv", by_row))["nbest"] == OBJECTS
    cell = json.dumps(OBJECTS).replace('"', '""')
    assert heard(write("b.csv", f'id,nbest\n7,"{cell}"\n'))["nbest"] == OBJECTS


@given(st.permutations(range(5)))
def test_the_first_in_rank_is_the_hypothesis_in_any_order_of_rows(ranks):
    rows = [{"reference": SAID.text, "hypothesis": "zyxwv"[rank], "rank": rank} for rank in ranks]
    row = heard(write_rows("a.jsonl", rows))
    assert [entry["text"] for entry in row["nbest"]] == list("zyxwv")


def test_unranked_rows_of_one_reference_give_the_first():
    rows = [{"reference": SAID.text, "hypothesis": text} for text in ("zoo", "all zoe")]
    row = heard(write_rows("a.jsonl", rows))
    assert row["hypothesis"] == "zoo"
    assert "nbest" not in row
    assert "oracle_wer" not in summarise([row], ENGLISH)


def test_n_best_cuts_a_files_lists():
    path = write_rows("a.jsonl", [{"id": 7, "nbest": OBJECTS}])
    assert heard(path, n_best=2)["nbest"] == OBJECTS[:2]
    assert "nbest" not in heard(path, n_best=1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"nbest": "call zoe"}, "must be a list"),
        ({"nbest": [{"score": 1}]}, "needs a `text`"),
        ({"nbest": [{"text": "a", "score": "high"}]}, "`score` must be a number"),
        ({"nbest": ["a"], "scores": [1, 2]}, "1 hypotheses and 2 scores"),
        ({"nbest": ["a"] * 1001}, "limit of 1,000"),
        ({"hypothesis": "a", "rank": "nan"}, "`rank` must be a number"),
    ],
)
def test_a_bad_list_is_named_with_its_line(fields, message):
    with pytest.raises(noisyfs.NoisyfsError, match=rf"a\.jsonl, line 1: .*{message}"):
        heard(write_rows("a.jsonl", [{"id": 7} | fields]))


@pytest.mark.parametrize("options", [{"asr": "simulated"}, {"asr": scripted({}).asr}])
def test_a_recogniser_that_cannot_rank_says_so(options):
    with pytest.raises(noisyfs.NoisyfsError, match="--n-best needs Whisper"):
        noisyfs.transcribe([SAID], noisyfs.Speech(n_best=3, **options))


def test_real_lists(data):
    turns = read_rows(gzip.decompress((data / "dstc2_nbest/turns.jsonl.gz").read_bytes()).decode())
    turns = [turn | {"id": n} for n, turn in enumerate(turns[:100]) if turn["reference"]]
    corpus = [marked(turn["reference"], id=str(turn["id"])) for turn in turns]
    rows = noisyfs.transcribe(corpus, hypotheses=write_rows("a.jsonl", turns))
    assert [[entry["text"] for entry in row["nbest"]] for row in rows] == [
        [text.strip() for text in turn["nbest"]] for turn in turns
    ]
    assert (
        0
        < summarise(rows, ENGLISH)["oracle_wer"]
        < 0.8 * summarise(rows, ENGLISH)["normalised_wer"]
    )


def test_a_clip_belongs_to_its_text():
    noisyfs.transcribe([SAID], scripted({}), keep_audio="clips")
    assert list(saved_clips(Path("clips"))) == [("7", "call Zoe")]
    noisyfs.transcribe([marked("call Max", id="7")], scripted({}), keep_audio="clips")
    assert list(saved_clips(Path("clips"))) == [("7", "call Max")]


def test_the_users_own_manifest_is_not_replaced_by_kept_audio():
    mine = write("clips/index.jsonl", '{"id": "7", "audio": "mine.wav"}\n')
    with pytest.raises(noisyfs.NoisyfsError, match="Choose another --keep-audio"):
        noisyfs.transcribe([SAID], scripted({}), keep_audio="clips")
    assert "mine.wav" in mine.read_text()
    noisyfs.transcribe([SAID], scripted({}), keep_audio="clips", overwrite=True)
    assert saved_clips(Path("clips"))


@pytest.mark.parametrize(
    "command", ["transcribe a.csv --hypotheses a.jsonl", "learn-channel a.jsonl"]
)
def test_only_our_own_output_is_replaced(cli, command):
    write("a.csv", "id,text,intent\n7,call Zoe,call\n")
    write_rows("a.jsonl", [{"id": 7, "reference": "call Zoe", "hypothesis": "call zo"}] * 60)
    theirs = write("out.json", "mine")
    assert "--overwrite" in cli(f"{command} --out out.json", code=1).stderr
    assert theirs.read_text() == "mine"
    cli(f"{command} --out out.json --overwrite")
    cli(f"{command} --out out.json")
    assert "is an input" in cli(f"{command} --out a.jsonl --overwrite", code=1).stderr
