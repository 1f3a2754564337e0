"""Runs the commands and the Python of each page as written, on a benchmark of one small episode."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import noisyfs
from noisyfs.models import settings
from noisyfs.models.adaptation import training
from noisyfs.speech import calibrate
from tests.support.builders import DEMO_TEST_ROWS, garbled, write, write_rows

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# `.ci/run` itself runs the lines that install and test, and `test_main_job` runs the demo.
NOT_RUN = ("python3 -m venv", ".venv")
SMALL = {"k_support": 6, "k_query": 1, "episodes": 1, "seeds": [0]}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def snips(data, tmp_path_factory):
    benchmark = noisyfs.build("snips", tmp_path_factory.mktemp("docs") / "snips", **SMALL)
    return noisyfs.build_asr(benchmark).folder


@pytest.fixture
def workplace(snips, hub, monkeypatch):
    """What the pages take for granted: a benchmark, and a few files of the reader's own."""
    benchmark = noisyfs.Benchmark.open(shutil.copytree(snips, "noisyfs-out/snips"))
    rows = DEMO_TEST_ROWS[:3] + DEMO_TEST_ROWS[-3:]
    noisyfs.write_corpus(rows, "nlu.yml")
    write_rows("logs.jsonl", [{"reference": r.text, "hypothesis": garbled(r.text)} for r in rows])
    write_rows("corrections-asr.jsonl", benchmark.rows("asr_hypotheses")[:1])
    (episode,) = benchmark.episodes()
    place = {"condition": "clean", "episode_id": episode.episode_id}
    write_rows("predictions.jsonl", [place | row.to_row() for row in episode.query])
    write("my_module.py", "from tests.support.models import Overlap\nclass MyModel(Overlap): ...")
    recipe = re.sub(
        r"(?m)^(seeds|episodes|k_\w+) = .*\n", "", (ROOT / "pipelines/snips-fs.toml").read_text()
    )
    write("pipelines/snips-fs.toml", recipe.replace("[1, 2, 3, 4, 5]", "[1]"))
    brief = replace(
        settings.SCHEDULES["short"], epochs=1, episodes_per_epoch=1, validation_episodes=1
    )
    monkeypatch.setitem(settings.SCHEDULES, "short", brief)
    monkeypatch.setattr(training, "_FEWEST_STEPS_PER_EPOCH", 1)
    monkeypatch.setattr(calibrate, "_MAX_PROBES", 1)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_a_page_runs_as_written(page, workplace, cli):
    names, ran = {}, 0
    for language, block in blocks(page):
        if language == "python":
            exec(block, names)
            ran += 1
            continue
        for line in block.splitlines():
            if (words := shlex.split(line, comments=True)) and not line.startswith(NOT_RUN):
                if words[0] == "python":
                    subprocess.run([sys.executable, *words[1:]], check=True)
                else:
                    assert words[0] == "noisyfs"
                    cli("", *words[1:])
                ran += 1
    assert ran


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("models/*/README.md")], ids=lambda p: p.relative_to(ROOT).as_posix()
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert heading in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], heading
