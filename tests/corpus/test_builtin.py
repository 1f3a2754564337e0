import hashlib
import json
from collections import Counter

import pytest
from werkzeug import Response

import noisyfs
from noisyfs.corpus import builtin
from noisyfs.corpus.slurp import published_hypotheses
from noisyfs.corpus.splits import SplitRule
from tests.support.builders import DEMO, write
from tests.support.servers import serving

TOP_ROWS_NOT_AT_HAND = 1_046


@pytest.mark.parametrize(
    ("name", "table_1", "ways"),
    [
        ("snips", {"pretrain": 20_345 + 4_373, "validation": 4_333 + 662, "test": 6_254}, 3),
        ("atis", {"pretrain": 20_345 + 8_230, "validation": 4_333, "test": 829}, 6),
        ("top", {"pretrain": 4_373 + 8_230, "validation": 662, "test": 4_426}, 6),
    ],
)
def test_splits_match_table_1(data, name, table_1, ways):
    benchmark = noisyfs.build(name, episodes=1, seeds=[0])
    if name != "top" and not (data / "top/train.tsv").exists():
        table_1 = table_1 | {"pretrain": table_1["pretrain"] - TOP_ROWS_NOT_AT_HAND}
    assert {split: benchmark.entry("utterances", split)["rows"] for split in table_1} == table_1
    assert len(benchmark.episodes()[0].support) == 10 * ways


def test_every_slurp_row_has_hypotheses_of_peoples_recordings(data):
    corpus, hypotheses = noisyfs.read_corpus("slurp"), published_hypotheses()
    assert len(corpus) + sum(map(len, corpus.set_aside.values())) == 2_974
    assert sum(map(len, hypotheses.values())) == 13_071
    assert all(hypotheses[row.id] for row in corpus)
    exact = sum(any(h.text == row.text for h in hypotheses[row.id]) for row in corpus)
    assert exact > len(corpus) / 2  # so the two files are joined on the right key
    counts = Counter(row.intent for row in corpus)
    listed = builtin.builtin_corpora()["slurp"]["intents"]["test"]
    assert sorted(intent for intent, count in counts.items() if count >= 20) == listed


def test_the_demo_has_twelve_intents_of_forty():
    assert list(Counter(row.intent for row in DEMO).values()) == [40] * 12


@pytest.fixture
def served(monkeypatch, empty_cache):
    """Point SNIPS at a server of our own, which holds one small pinned file."""
    content = json.dumps({"Greet": [{"data": [{"text": "hello"}]}]}).encode()
    state = {"content": content, "status": 200, "requests": 0}

    def application(environ, start_response):
        state["requests"] += 1
        return Response(state["content"], state["status"])(environ, start_response)

    empty_cache()
    monkeypatch.delenv("NOISYFS_DATA_DIR", raising=False)
    with serving(application) as url:
        monkeypatch.setitem(builtin.builtin_corpora()["snips"], "url", url)
        monkeypatch.setitem(
            builtin.builtin_corpora()["snips"],
            "files",
            {"a/b.json": hashlib.sha256(content).hexdigest()},
        )
        yield state


def test_a_download_is_checked_and_cached(served):
    assert noisyfs.read_corpus("snips")[0].text == noisyfs.read_corpus("snips")[0].text == "hello"
    assert served["requests"] == 1


def test_a_download_with_other_bytes_is_refused(served):
    served["content"] += b" "
    with pytest.raises(noisyfs.NoisyfsError, match="pinned hash"):
        noisyfs.read_corpus("snips")


def test_a_failed_download_takes_one_line_and_leads_to_what_to_fetch(served, monkeypatch):
    served["status"] = 503
    with pytest.raises(noisyfs.NoisyfsError, match=r"\A.*a/b.json.*NOISYFS_DATA_DIR.*\Z"):
        noisyfs.read_corpus("snips")
    monkeypatch.setenv("NOISYFS_DATA_DIR", "DIR")
    with pytest.raises(noisyfs.NoisyfsError, match=r"(?s)DIR/snips_original:\n  a/b.json.*DIR/top"):
        noisyfs.read_corpus("snips")


def test_a_data_folder_replaces_the_download_and_is_checked_too(served, monkeypatch):
    monkeypatch.setenv("NOISYFS_DATA_DIR", "data")
    write("data/snips_original/a/b.json", "{}")
    with pytest.raises(noisyfs.NoisyfsError, match="differs from the pinned file"):
        noisyfs.read_corpus("snips")
    assert served["requests"] == 0


def test_a_git_blob_id_pins_a_file():
    assert builtin._is_intact(write("a", "hello\n"), "git:ce013625030ba8dba906f756967f9e9ca394464a")


def by_intent(rows):
    return {intent: [r for r in rows if r.intent == intent] for intent in {r.intent for r in rows}}


def test_listed_and_random_splits():
    rows = by_intent(DEMO)
    assert set(SplitRule().assign(rows).values()) == {"test"}
    listed = SplitRule(listed={"test": ["set_alarm"], "validation": ["book_taxi"]}).assign(rows)
    assert Counter(listed.values()) == {"pretrain": 10, "validation": 1, "test": 1}
    first, second = (SplitRule("random", seed=seed).assign(rows) for seed in (0, 1))
    assert Counter(first.values()) == {"pretrain": 7, "validation": 2, "test": 3}
    assert first != second
    with pytest.raises(noisyfs.NoisyfsError, match="no intent is called 'nap'"):
        SplitRule(listed={"test": ["nap"]}).assign(rows)


def test_the_farthest_split_keeps_twins_together():
    rows = by_intent(DEMO)
    topics = ("set_alarm", "order_food", "transfer_money")
    twins = {f"{topic}{half}": rows[topic][half::2] for topic in topics for half in (0, 1)}
    assigned = SplitRule("farthest").assign(twins)
    assert all(assigned[f"{topic}0"] == assigned[f"{topic}1"] for topic in topics)
