import subprocess
import sys
from pathlib import Path

import pytest

import noisyfs
from noisyfs.models.baselines.proto import Proto
from noisyfs.recipes.recipe import read_recipe
from tests.support.builders import write
from tests.support.recipes import small_recipe, state_of

PIPELINES = Path(__file__).parents[2] / "pipelines"


def test_a_recipe_builds_scores_and_reports_and_a_rerun_touches_nothing(cli, monkeypatch):
    line = f"run {small_recipe(Path('elsewhere'))} --out b"
    cli(line)
    assert noisyfs.verify("b").conditions == [
        "clean",
        "asr",
        "asr_typo_query_20",
        "remove_c1",
        "remove_c2",
    ]
    assert "proto-glove" in Path("b/report/table2.md").read_text()
    files = [*Path("b").glob("data/*/*"), *Path("b").glob("results/*"), Path("b/manifest.json")]
    written = [file.stat().st_mtime_ns for file in files]
    monkeypatch.setattr(Proto, "fit", None)
    assert cli(line).stderr.count("is up to date") == 2
    assert [file.stat().st_mtime_ns for file in files] == written


def test_scoring_resumes_where_it_stopped(monkeypatch):
    recipe, fits, fit = small_recipe(Path()), [], Proto.fit

    def failing(self, support):
        if len(fits) == 7:
            fits.append(None)
            raise KeyboardInterrupt
        fits.append(support)
        return fit(self, support)

    whole = state_of(noisyfs.run(recipe, "whole").folder)
    monkeypatch.setattr(Proto, "fit", failing)
    with pytest.raises(KeyboardInterrupt):
        noisyfs.run(recipe, "b")
    assert state_of(noisyfs.run(recipe, "b").folder) == whole
    assert len(fits) == 4 * 3 + 2  # only the fits of the episode that was cut short are repeated


def test_a_changed_recipe_replaces_nothing_unasked(cli):
    recipe = write("r.toml", 'dataset = "demo"\nbuild.episodes = 1\nasr.asr = "simulated"')
    cli("run r.toml")
    recipe.write_text(recipe.read_text() + "\nasr.Speech-Seed = 1")
    assert "--overwrite" in cli("run r.toml", code=1).stderr
    cli("run r.toml --overwrite")
    assert noisyfs.verify().manifest["conditions"]["asr"]["settings"]["query"]["seed"] == 1


def test_overwrite_leaves_alone_what_has_not_changed(cli):
    write("r.toml", 'dataset = "demo"\nbuild.episodes = 1\nasr.asr = "simulated"')
    cli("run r.toml")
    assert "asr is up to date" in cli("run r.toml --overwrite").stderr


def test_a_recipe_cannot_agree_to_spend(cli):
    write("r.toml", 'dataset = "demo"\nbuild.episodes = 1\nasr.tts = "polly"')
    assert "$" in cli("run r.toml --dry-run").stdout
    assert "nothing was sent" in cli("run r.toml", code=1).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dataset = demo", "r.toml: not valid TOML (Invalid value (at line 1"),
        ("[build]", "`dataset` is missing"),
        ('dataset = "demo"\nbuild.episode = 3', "unknown key 'episode': did you mean episodes?"),
        ('dataset = "demo"\nbuild.seeds = "0,1"', "`seeds`: must be a valid integer"),
        ('dataset = "demo"\nasr.max_cost = 9', "[[asr]] number 1: unknown key 'max_cost'"),
        ('dataset = "demo"\nscore.model = "os:abort"', "must name a built-in"),
        ('dataset = "demo"\nasr.asr = "https://asr.invalid/v1"', "an address on this machine"),
        ('dataset = "demo"\nasr.repair = 3', "`repair`: must be a valid string"),
        ('dataset = "demo"\nscore.model = "gpt"', "r.toml: gpt is not a model"),
        ('dataset = "demo"\nasr = [{}, {}]', "have one `name`"),
    ],
)
def test_a_slip_is_named_before_anything_is_built(cli, content, message):
    write("r.toml", content)
    assert message in cli("run r.toml", code=1).stderr
    assert not Path("noisyfs-out").exists()


def test_a_committed_card_has_the_hashes_that_its_recipe_gives(data):
    """SNIPS-fs draws on all three corpora."""
    recipes = {path.stem: read_recipe(path, noisyfs.Speech()) for path in PIPELINES.glob("*.toml")}
    recipe = recipes["snips-fs"]
    benchmark = noisyfs.build(recipe.dataset, **recipe.build)
    benchmark = noisyfs.perturb(benchmark, "replace", 5)
    for mode in ("disfluency", "correction", "values", "labels"):
        benchmark = noisyfs.perturb(benchmark, mode)
    card = (PIPELINES.parent / "data_cards/snips-fs.md").read_text()
    for splits in benchmark.manifest["configs"].values():
        assert all(entry["sha256"] in card for entry in splits.values())


def test_a_cached_rerun_loads_no_speech_model():
    arguments = [
        "build-asr",
        "--dataset",
        "demo",
        "--episodes",
        "1",
        "--seeds",
        "0",
        "--k-query",
        "1",
        "--overwrite",
    ]
    script = (
        "import sys; from noisyfs.cli.main import main; main(sys.argv[1:], standalone_mode=False)"
    )
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    refuse = "import onnxruntime; onnxruntime.InferenceSession = None; "
    script = refuse + script + "; assert not {'torch', 'transformers'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
