"""N-way episodes, shots, groups, lists of noise levels, n-best lists and published hypotheses."""

import json
import re
from pathlib import Path

import datasets
import pytest

import noisyfs
from noisyfs.benchmark.asr import AsrJobs, AsrStep
from noisyfs.benchmark.options import AsrOptions
from noisyfs.corpus.slurp import published_hypotheses
from tests.support.builders import DEMO_TEST_ROWS, garbled, numbered_corpus, write, write_rows
from tests.support.speech import Scripted, Silence, scripted

SMALL = {"episodes": 2, "seeds": [0]}


def test_ways_are_drawn_for_each_episode_and_every_condition_follows(cli):
    cli("perturb --dataset demo --ways 2 --episodes 9 --seeds 0 --mode replace")
    benchmark = noisyfs.verify()
    intents = {frozenset(row.intent for row in e.support) for e in benchmark.episodes("replace_c1")}
    assert {len(each) for each in intents} == {2}
    assert len(intents) > 2
    assert "draws 2 of its split's intents" in (benchmark.folder / "README.md").read_text()
    assert "--overwrite --ways 4" in cli("build --ways 5", code=1).stderr


def test_shots_share_their_queries_and_can_follow_speech(bench, cli):
    cli("perturb --mode shots")
    cli("perturb --mode shots --c 1 --on asr")
    benchmark = noisyfs.verify()
    assert [name for name in benchmark.conditions if "shots" in name] == [
        "asr_shots_1",
        *(f"shots_{k}" for k in range(1, 6)),
    ]
    one, heard = benchmark.episodes("shots_1")[0], benchmark.episodes("asr_shots_1")[0]
    assert (len(one.support), one.query) == (4, bench.episodes()[0].query)
    assert (heard.support, heard.query) == (one.support, bench.episodes("asr")[0].query)
    assert "use --c 5" in cli("perturb --mode shots --c 1-10", code=1).stderr


def test_each_setting_suggested_for_a_corpus_that_is_just_too_small_works(cli):
    noisyfs.write_corpus(numbered_corpus(15, 20)[1:], "own.yml")
    line = "perturb --dataset own.yml --episodes 1 --k-support 10 --k-query 10 --mode replace --c 1"
    suggestions = re.findall(r"use (--[^,]+),", cli(line, code=1).stderr)
    assert suggestions == ["--k-support 9 --k-query 9"]
    cli(f"{line} {suggestions[0]}")


@pytest.fixture
def skill():
    verbs = ["get", "find", "show", "fetch", "list", "open", "pick", "load", "take", "bring"]
    intents = [
        {
            "name": f"Intent{number}",
            "slots": [{"name": "item", "type": "Item"}],
            "samples": [f"{verb} the {{item}} for me" for verb in verbs[number::2]],
        }
        for number in (0, 1)
    ]
    types = [{"name": "Item", "values": [{"name": {"value": f"thing {c}"}} for c in "abcdefgh"]}]
    model = {"interactionModel": {"languageModel": {"intents": intents, "types": types}}}
    return noisyfs.build(write("skill.json", json.dumps(model)), "skill", episodes=10, seeds=[0])


def test_fills_of_one_template_stay_on_one_side_without_the_corpus_at_hand(skill):
    Path("skill.json").unlink()
    noisyfs.build(None, "skill", seeds=[3])
    benchmark = noisyfs.verify(noisyfs.perturb(skill, "replace", 2))
    for episode in benchmark.episodes() + benchmark.episodes("replace_c2"):
        verbs = [{row.tokens[0] for row in rows} for rows in (episode.support, episode.query)]
        assert not verbs[0] & verbs[1]
    stored = datasets.load_dataset("skill", "utterances", split="test")
    assert len(set(stored["derived_from"])) == 10


def test_verify_finds_a_group_on_both_sides(skill):
    with skill.adding() as latest:
        rows = latest.rows("clean")
        support, query = rows[0]["support"], rows[0]["query"]
        index = next(n for n, row in enumerate(query) if row["intent"] == support[0]["intent"])
        support[0], query[index] = query[index], support[0]
        latest.put("clean", {"test": rows})
    with pytest.raises(noisyfs.NoisyfsError, match="come from one template"):
        noisyfs.verify(skill)


class Paid(Silence):
    def cost_usd(self, text):
        return 0.01


def test_a_list_of_noise_levels_makes_a_condition_each_with_one_consent(empty_cache):
    empty_cache()
    benchmark, asked = noisyfs.build("demo", k_query=1, **SMALL), []
    speech = noisyfs.Speech(tts=Paid(), asr=Scripted({}), confirm=lambda e: not asked.append(e))
    built = noisyfs.verify(noisyfs.build_asr(benchmark, speech, snr_db=[20, 7.5, -5, (0, 10)]))
    assert built.conditions == ["clean", "asr_snr0to10", "asr_snr7p5", "asr_snr20", "asr_snrm5"]
    assert {each["sweep"] for each in built.manifest["conditions"].values()} == {"asr"}
    heard = built.rows("asr_snrm5_hypotheses")
    assert {json.loads(row["acoustics"])["snr_db"] for row in heard} == {-5}
    assert [(e.to_speak, e.to_recognise) for e in asked] == [(len(heard), 4 * len(heard))]
    assert asked[0].cost_usd == pytest.approx(0.01 * len(heard))


def test_the_command_line_and_recipes_take_such_a_list(bench, cli):
    def clips(line):
        return json.loads(cli(f"{line} --dry-run --json").stdout)["to_recognise"]

    one = clips("build-asr --name x --snr-db 5:15")
    assert clips("build-asr --name x --snr-db 20,10,-5") == 3 * one
    for value, count in {"[5, 15]": 1, "[20, 10, 5]": 3, "[[20], [5, 15]]": 2}.items():
        write("r.toml", f'dataset = "demo"\nasr = {{name = "x", snr_db = {value}}}')
        assert clips("run r.toml") == count * one
    assert "not like 10" in cli("build-asr --snr-db loud", code=2).stderr


def test_a_bad_level_stops_the_list_before_any_is_made(bench):
    with pytest.raises(noisyfs.NoisyfsError):
        AsrJobs(bench, [AsrStep(scripted({}), AsrOptions(name="x"), [10, (15, 5)])]).run()
    assert noisyfs.Benchmark.open().manifest == bench.manifest


class Tuned(Scripted):
    """Its weights can change behind its name."""

    @property
    def settings(self):
        return {"engine": "tuned", "weights_sha256": json.dumps(self.scripts)}


def test_a_condition_is_made_again_when_its_engine_has_changed(bench):
    for script in ({}, {"to": "too"}):
        built = noisyfs.build_asr(bench, noisyfs.Speech(tts=Silence(), asr=Tuned(script)), name="x")
    assert any("too" in row["tokens"] for row in built.rows("x_hypotheses"))


def test_n_best_lists_are_stored_with_the_queries(bench, cli):
    rows = [
        {"id": row.id, "hypothesis": text, "score": score}
        for row in DEMO_TEST_ROWS
        for text, score in [(f"so {garbled(row.text)}", -1.0), (row.text, -2.0), ("no", -9.0)]
    ]
    write_rows("support.jsonl", rows[::3])
    options = "--name ranked --n-best 2 --support-hypotheses support.jsonl --hypotheses"
    cli(f"build-asr {options}", write_rows("ranked.jsonl", rows))
    cli("perturb --mode typo --on ranked")
    cli("perturb --mode typo --side support --on ranked")
    benchmark = noisyfs.verify()
    said, heard = bench.episodes()[0], benchmark.episodes("ranked")[0]
    assert [nbest[1] for nbest in heard.nbest] == [
        {"text": r.text, "score": -2} for r in said.query
    ]
    assert {len(nbest) for nbest in heard.nbest} == {2}
    assert benchmark.episodes("ranked_typo_support_10")[0].nbest == heard.nbest
    assert benchmark.episodes("ranked_typo_query_10")[0].nbest == ()
    loaded = datasets.load_dataset(str(benchmark.folder), "ranked", split="test")
    assert loaded.to_list() == benchmark.rows("ranked")
    assert "(the oracle WER) is 0.0%" in (benchmark.folder / "README.md").read_text()


def test_only_slurp_has_published_hypotheses(bench, cli):
    assert (
        "only the built-in corpus `slurp`" in cli("build-asr --name x --published", code=1).stderr
    )


def test_a_recipe_names_the_published_hypotheses_of_slurp(data):
    recipe = 'dataset = "slurp"\nbuild = {ways = 5, episodes = 2, seeds = 0}\n'
    built = noisyfs.run(write("r.toml", recipe + 'asr = {name = "human", published = true}'))
    recordings = published_hypotheses()
    for row in noisyfs.verify(built).rows("human_hypotheses"):
        assert (row["voice"], row["hypothesis"]) in recordings[row["id"]]
    assert {len(episode.query) for episode in built.episodes("human")} == {50}
    card = (built.folder / "README.md").read_text()
    assert "# SLURP-fs" in card
    assert "heard **people** say them" in card
