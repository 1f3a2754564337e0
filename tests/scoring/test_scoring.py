from pathlib import Path

import conlleval
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from benchmarks.coverage import coverage
from noisyfs import Utterance
from noisyfs.core.groups import grouped
from noisyfs.episodes.episode import Episode, slot_labels
from noisyfs.scoring.metrics import METRICS, Metric
from noisyfs.scoring.outcomes import TaggedAnswer
from noisyfs.scoring.tally import layout_of, tally
from tests.support.builders import (
    DEMO,
    DEMO_TEST_ROWS,
    legal_tags,
    marked,
    tag_lists,
    write,
    write_rows,
)
from tests.support.models import Overlap

INTENTS = st.sampled_from("ab")
PAIRS = st.integers(1, 7).flatmap(
    lambda n: st.tuples(INTENTS, legal_tags(n), INTENTS, tag_lists(n))
)


def metrics(queries, answers, scored=None, heard=None):
    clean = Episode("e", 0, (), tuple(queries), scored or slot_labels(queries))
    noisy = Episode("e", 0, (), tuple(heard or queries), clean.scored_slots)
    counts = tally(
        [clean], [noisy], [[TaggedAnswer(intent, tuple(tags)) for intent, tags in answers]]
    ).counts
    found = {name: Metric(name, counts, layout_of([clean])) for name in METRICS}
    return {name: metric.mean if metric else None for name, metric in found.items()}


def outside_f1(sentences):
    lines = [line for pairs in sentences for line in [*(f"w {g} {p}" for g, p in pairs), ""]]
    stats = conlleval.evaluate(lines)["overall"]["chunks"]["stats"]
    return 200 * stats["correct"] / total if (total := stats["gold"] + stats["pred"]) else None


@given(st.lists(PAIRS, min_size=1, max_size=6))
def test_slot_f1_agrees_with_conlleval(pairs):
    queries = [Utterance(str(n), "", ["w"] * len(t), t, i) for n, (i, t, _, _) in enumerate(pairs)]
    found = metrics(queries, [pair[2:] for pair in pairs])

    def with_intent(intent, tags):
        return [tag if tag == "O" else f"{tag[:2]}{intent}/{tag[2:]}" for tag in tags]

    joint = [zip(with_intent(*pair[:2]), with_intent(*pair[2:]), strict=True) for pair in pairs]
    plain = [zip(pair[1], pair[3], strict=True) for pair in pairs]
    assert found["slot_f1"] == pytest.approx(outside_f1(joint))
    assert found["plain_slot_f1"] == pytest.approx(outside_f1(plain))


@pytest.mark.parametrize(
    ("tags", "f1"),
    [("B-x O O O", 100), ("B-x O B-x O", 100), ("B-x B-x I-x O", 200 / 3), ("O O O O", 0)],
)
def test_slots_that_the_support_lacks_are_ignored(tags, f1):
    found = metrics([marked("[a](x) b [c d](new)", "i", "1")], [("i", tags.split())], ("i/x",))
    assert found["slot_f1"] == pytest.approx(f1)


def test_value_metrics_see_what_slot_f1_misses():
    said = marked("[two](n) [teas](drink) for [Ann](who) [now](time)", "i", "1")
    heard = marked("[2](n) [tees](drink) for [ann](who)", "i", "1")
    found = metrics([said], [("i", heard.tags)], heard=[heard])
    assert (found["slot_f1"], found["value_survival"], found["value_recall"]) == (100, 50, 50)
    wrong_intent = metrics([said], [("j", heard.tags)], heard=[heard])
    assert (
        wrong_intent["slot_f1"],
        wrong_intent["plain_slot_f1"],
        wrong_intent["value_recall"],
    ) == (0, 100, 0)


def test_an_empty_hypothesis_is_still_scored():
    found = metrics([marked("lights off", "i", "1")], [("j", [])], heard=[marked("", "i", "1")])
    assert (found["intent_accuracy"], found["slot_f1"]) == (0, None)


def test_intervals_cover_the_truth_when_episodes_reuse_utterances():
    covered, by_episodes_alone = coverage(texts_per_intent=40, episodes=60, trials=150)
    assert 0.9 <= covered <= 0.99
    assert by_episodes_alone < 0.7


def test_intervals_cover_the_truth_when_episodes_draw_different_intents():
    covered, _ = coverage(texts_per_intent=100, episodes=40, trials=150, intents=20, ways=3)
    assert 0.9 <= covered <= 0.99


def test_an_intents_figures_come_from_the_episodes_that_drew_it():
    benchmark = noisyfs.build(DEMO, "b", ways=2, episodes=3, seeds=[0], k_support=2, k_query=3)
    result, rows = noisyfs.evaluate(Overlap(), benchmark), predictions(benchmark, ["clean"])
    intents = {row.id: row.intent for row in DEMO}
    for part in (result, result.only({result.layout.episode_ids[-1]})):
        chosen = [row for row in rows if row["episode_id"] in part.layout.episode_ids]
        expected = {
            intent: 100 * np.mean([row["intent"] == intent for row in found])
            for intent, found in grouped(chosen, lambda row: intents[row["id"]]).items()
        }
        by_intent = part.summary()["conditions"]["clean"]["per_intent"]
        assert {i: s["intent_accuracy"] for i, s in by_intent.items()} == pytest.approx(expected)


def test_the_share_of_spans_scored_counts_unseen_and_lost_slots():
    said = marked("[two](n) [teas](drink) for [Ann](who) [now](new)", "i", "1")
    heard = marked("[2](n) [tees](drink) for [now](new)", "i", "1")
    clean, noisy = (Episode("e", 0, (), (q,), ("i/n", "i/drink", "i/who")) for q in (said, heard))
    shares = [
        tally([clean], [e], [[TaggedAnswer("i", e.query[0].tags)]]).spans_scored
        for e in (clean, noisy)
    ]
    assert shares == [75, 50]


@pytest.mark.parametrize(("heard", "recall"), [("minus 18", 100), ("18", 0), ("-1.8", 0)])
def test_value_metrics_follow_what_a_value_means(heard, recall):
    said, heard = (marked(f"set it to [{value}](t)", "i", "1") for value in ("-18", heard))
    found = metrics([said], [("i", heard.tags)], heard=[heard])
    assert (found["value_recall"], found["value_survival"]) == (recall, recall)


def test_ranked_hypotheses_reach_a_model_that_asks_for_them(bench):
    class Asking(Overlap):
        def __init__(self):
            self.lists = []

        def predict(self, queries, nbest):
            self.lists += nbest
            return super().predict(queries)

    rows = [
        {"id": row.id, "hypothesis": text, "rank": rank, "score": -rank}
        for row in DEMO_TEST_ROWS
        for rank, text in enumerate([f"so {row.text}", row.text], 1)
    ]
    ranked = noisyfs.build_asr(bench, name="ranked", hypotheses=write_rows("ranked.jsonl", rows))
    noisyfs.evaluate(model := Asking(), ranked, conditions=["clean", "ranked"], seeds=[0])
    texts = [query.text for query in bench.episodes()[0].query]
    assert model.lists[: 2 * len(texts)] == [[{"text": t, "score": None}] for t in texts] + [
        [{"text": f"so {t}", "score": -1}, {"text": t, "score": -2}] for t in texts
    ]
    assert noisyfs.evaluate(Overlap(), ranked, conditions=["ranked"]).scores("ranked")["slot_f1"]


def predictions(bench, conditions=("clean", "asr")):
    model, rows = Overlap(), []
    for condition in conditions:
        for episode in bench.episodes(condition):
            model.fit(episode.support)
            for query, found in zip(
                episode.query, model.predict([q.tokens for q in episode.query]), strict=True
            ):
                key = {"condition": condition, "episode_id": episode.episode_id, "id": query.id}
                rows.append(key | {"intent": found.intent, "tags": found.tags})
    return rows


def test_a_file_scores_as_its_model_does(bench, cli):
    output = cli("evaluate --model tests.support.models:Overlap --details").stdout
    assert all(text in output for text in ("±", "replace_c2", "set_alarm/time"))
    cli("score", write_rows("mine.jsonl", predictions(bench)[::-1]))
    ran, read = (
        noisyfs.Result.load(bench.folder / f"results/{name}.json") for name in ("Overlap", "mine")
    )
    assert read.conditions == {name: ran.conditions[name] for name in ("clean", "asr")}
    assert read.conditions["asr"].sha256 == bench.entry("asr", "test")["sha256"]
    same = noisyfs.compare(ran, read)["conditions"]["asr"]["slot_f1"]
    assert (same["signed"], same["p_value"]) == (0, 1)


def test_spreads_are_over_seeds_and_absolute_differences_over_episodes(bench):
    result = noisyfs.evaluate(Overlap(), bench)
    clean, noisy = (result.metric(name, "slot_f1").by_episode for name in ("clean", "remove_c2"))
    described = result.scores("remove_c2")["slot_f1"]
    assert described["std"] == pytest.approx(np.std([noisy[:3].mean(), noisy[3:].mean()], ddof=1))
    assert described["from_clean"]["absolute_mean"] == pytest.approx(np.abs(noisy - clean).mean())
    assert described["interval"][0] < noisy.mean() < described["interval"][1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], "lacks 1 predictions"),
        (lambda rows: [rows[0], *rows], "line 2: a second prediction"),
        (
            lambda rows: [rows[0] | {"episode_id": "other"}, *rows],
            "line 1: the test split has no query",
        ),
        (lambda rows: [rows[0] | {"tags": ["O"]}, *rows[1:]], "line 1: 1 tags for the"),
    ],
)
def test_bad_predictions_are_refused_by_name(bench, cli, change, message):
    rows = predictions(bench, ["clean"])
    stderr = cli("score", write_rows("mine.jsonl", change(rows)), code=1).stderr
    assert message in stderr
    assert rows[0]["id"] in stderr


def test_compare_finds_a_real_difference(bench, cli):
    gold = [
        {"condition": "clean", "episode_id": e.episode_id, **q.to_row()}
        for e in bench.episodes()
        for q in e.query
    ]
    noisyfs.score(write_rows("gold.jsonl", gold))
    noisyfs.evaluate(Overlap(), conditions=["clean"])
    line = next(
        line for line in cli("compare Overlap gold").stdout.splitlines() if "Slot F1" in line
    )
    assert line.split()[-2:] == ["<0.001", "0.00"]


def test_results_on_different_rows_are_never_compared_silently(bench):
    whole, part = (noisyfs.evaluate(Overlap(), bench, seeds=seeds) for seeds in (None, [1]))
    with pytest.raises(noisyfs.NoisyfsError, match="different episodes"):
        noisyfs.compare(whole, part)
    assert noisyfs.compare(whole, part, shared_episodes=True)["episodes"] == 3
    other = noisyfs.evaluate(Overlap(), noisyfs.build("demo", "other", episodes=3))
    with pytest.raises(noisyfs.NoisyfsError, match="different rows"):
        noisyfs.compare(whole, other)
    assert len(list(Path(bench.folder, "results/earlier").iterdir())) == 1


def test_a_users_class_sees_tokens_only_and_is_checked(bench, cli):
    write(
        "own_model.py",
        "class Short:\n"
        "    def fit(self, support): pass\n"
        "    def predict(self, queries):\n"
        "        assert all(type(token) is str for query in queries for token in query)\n"
        "        return [{'intent': 'x', 'tags': []} for _ in queries]\n",
    )
    assert "0 tags for the" in cli("evaluate --model own_model:Short", code=1).stderr
