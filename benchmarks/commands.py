"""Times every command and its API call, with peak memory, at two sizes of SLURP.

    python -m benchmarks.commands [--only build,fit] [--rows 200] [--spoken 10]
    python -m benchmarks.commands --limits

Run it from the repository's root, on an idle machine. The large input is ten times the small one.
A command's time is its whole process; a call's leaves out `import noisyfs`, but not what the call
itself imports. Every column starts with empty caches of audio, hypotheses and embeddings.
`publish` and `pull` talk to a stand-in for the Hub, on loopback.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import noisyfs
from noisyfs.core.files import cache_dir
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.markdown import table
from noisyfs.speech.engines import round_trip
from tests.support.hub import FakeHub
from tests.support.servers import serving

SLURP = Path(os.environ["NOISYFS_DATA_DIR"], "formats/slurp/devel.jsonl")
SIMULATED = "speech=n.Speech(asr='simulated')"
BRIEF = "--epochs 1 --episodes-per-epoch {episodes} --validation-episodes 1"
# The name, the command line and the call. Later steps use what earlier ones wrote.
STEPS = [
    (
        "convert",
        "convert rows.jsonl --out c.yml",
        "n.write_corpus(n.read_corpus('rows.jsonl'), 'c.yml')",
    ),
    (
        "build",
        "build --dataset rows.jsonl --out b --split random --episodes {episodes} --min-examples 12",
        "n.build('rows.jsonl', 'b', split='random', episodes={episodes}, min_examples=12)",
    ),
    ("perturb", "perturb --out b --mode replace --c 1-2", "n.perturb('b', 'replace', [1, 2])"),
    ("perturb, typos", "perturb --out b --mode typo", "n.perturb('b', 'typo')"),
    ("build-asr, simulated", "build-asr --out b --asr simulated", f"n.build_asr('b', {SIMULATED})"),
    ("verify", "verify --out b", "n.verify('b')"),
    ("review", "review --out b", "n.write_review('b')"),
    ("learn-channel", "learn-channel logs.jsonl", "n.learn_channel('logs.jsonl').save('c.json')"),
    ("publish", "publish a/{repository} --out b", "n.publish('a/{repository}', 'b')"),
    ("pull", "pull a/{repository} --out pulled", "n.pull('a/{repository}', 'pulled')"),
    (
        "evaluate",
        "evaluate --out b --seeds 0 --conditions clean",
        "n.evaluate('recommended', 'b', seeds=[0], conditions=['clean'])",
    ),
    ("score", "score gold.jsonl --out b", "n.score('gold.jsonl', 'b')"),
    (
        "compare",
        "compare gold gold --out b",
        "n.compare('b/results/gold.json', 'b/results/gold.json')",
    ),
    ("report", "report --out b", "n.write_report('b')"),
    (
        "train",
        f"train --out b --seeds 0 {BRIEF}",
        "n.train('proto', 'b', seeds=[0], epochs=1, episodes_per_epoch={episodes}, "
        "validation_episodes=1)",
    ),
    ("run", "run recipe.toml", "n.run('recipe.toml')"),
    (
        "fit",
        "fit rows.jsonl",
        "n.load_model().fit(n.read_corpus('rows.jsonl')).save('noisyfs-model')",
    ),
    ("predict", "predict", "n.parse(n.load_model('noisyfs-model'), list(sys.stdin))"),
    (
        "adapt",
        "adapt rows.jsonl --asr-output logs.jsonl --epochs {epochs} --out adapted",
        "n.adapt('rows.jsonl', 'logs.jsonl', epochs={epochs}).save('adapted')",
    ),
    ("transcribe", "transcribe spoken.yml", "n.transcribe('spoken.yml')"),
    (
        "build-asr",
        "build-asr --dataset spoken.yml --out s --noise pink --snr-db 15",
        "n.build_asr(n.build('spoken.yml', 's'), n.Speech(noise='pink', snr_db=15))",
    ),
    (
        "audit",
        "audit spoken.yml --presets clean",
        "n.audit('spoken.yml', 'a.html', presets=['clean'])",
    ),
    ("harden", "harden spoken.yml --presets clean", "n.harden('spoken.yml', presets=['clean'])"),
]
RECIPE = """
dataset = "rows.jsonl"
out = "b"
asr = {asr = "simulated"}
perturb = {mode = "replace", c = [1, 2]}
score = {model = "recommended", seeds = 0, conditions = ["clean", "replace_c1"]}
"""
TIMED_CALL = """
import pathlib, sys, time, noisyfs as n
start = time.perf_counter()
{call}
pathlib.Path("seconds").write_text(str(time.perf_counter() - start))
"""


# A process starts with its parent's peak memory, so a small parent stands in between.
LAUNCHER = """
import pathlib, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
used, seconds = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
usage = f"{seconds} {used.ru_maxrss / 1024} {used.ru_utime + used.ru_stime}"
pathlib.Path("usage").write_text(usage)
"""


def measure(arguments, folder, environment=None):
    """Seconds, peak memory in MB, and CPU seconds."""
    (folder / "texts.txt").touch()
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *arguments],
        cwd=folder,
        env=os.environ | (environment or {}),
        input=(folder / "texts.txt").read_text(),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr[-3000:]}")
    return tuple(map(float, (folder / "usage").read_text().split()))


def write_lines(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def write_inputs(folder, size, spoken):
    """The largest intents, evenly, so that the small corpus has twenty rows of each."""
    groups = grouped(noisyfs.read_corpus(SLURP), lambda row: row.intent).values()
    largest = sorted(groups, key=len, reverse=True)
    rows = list(in_turn(largest[: size // 20]))[:size]
    noisyfs.write_corpus(rows, folder / "rows.jsonl")
    noisyfs.write_corpus(list(in_turn(largest[:2]))[:spoken], folder / "spoken.yml")
    hear = noisyfs.Channel.load().hear
    logs = ({"reference": row.text, "hypothesis": hear(row.text)} for row in rows)
    write_lines(folder / "logs.jsonl", logs)
    (folder / "texts.txt").write_text("".join(hear(row.text, 1) + "\n" for row in rows[::10]))
    (folder / "recipe.toml").write_text(RECIPE)
    shutil.copytree(cache_dir("graphs"), folder / "cache/graphs")
    shutil.copy(cache_dir() / "lexicon.sqlite", folder / "cache")


def write_gold(folder):
    episodes = noisyfs.Benchmark.open(folder / "b").episodes()
    rows = (
        {"condition": "clean", "episode_id": episode.episode_id, **row.to_row()}
        for episode in episodes
        for row in episode.query
    )
    write_lines(folder / "gold.jsonl", rows)


def column(options, scale, is_call, hub):
    sizes = {"episodes": 2 * scale, "epochs": 2, "repository": f"r{scale}{is_call}"}
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name), options.rows * scale, options.spoken * scale)
        for title, line, call in STEPS:
            if options.only and title.partition(",")[0] not in options.only:
                continue
            environment = {"NOISYFS_CACHE_DIR": str(folder / "cache")}
            if title in ("publish", "pull"):
                environment |= {"HF_ENDPOINT": hub, "HF_TOKEN": "hf_dummy", "HF_HOME": name}
            if title == "score":
                write_gold(folder)
            command = ["-m", "noisyfs", *shlex.split(line.format(**sizes))]
            script = ["-c", TIMED_CALL.format(call=call.format(**sizes))]
            seconds, memory, _ = measure(script if is_call else command, folder, environment)
            seconds = float((folder / "seconds").read_text()) if is_call else seconds
            print(title, scale, "API" if is_call else "CLI", f"{seconds:.1f}", file=sys.stderr)
            yield title, f"{seconds:.1f} s, {memory:,.0f} MB"


def commands(options):
    with serving(FakeHub()) as hub:
        columns = [dict(column(options, s, api, hub)) for s in (1, 10) for api in (False, True)]
    header = ["Command", "Small, CLI", "Small, API", "Large, CLI", "Large, API"]
    print(table(header, [[title, *(found[title] for found in columns)] for title in columns[0]]))


def limits(folder):
    def fastest(*arguments):
        return min(measure(arguments, folder)[0] for _ in range(10))

    bare, helped = fastest("-c", "import click"), fastest("-m", "noisyfs", "--help")
    print(f"--help: {helped:.3f} s, {helped / bare:.1f}x importing click")
    slurp = noisyfs.read_corpus(SLURP)
    for size in (100_000, 1_000_000):
        rows = (
            replace(r, id="", text=f"{r.text} {n}", tokens=(*r.tokens, str(n)), tags=(*r.tags, "O"))
            for n in range(size)
            for r in [slurp[n % len(slurp)]]
        )
        write_lines(folder / "many.jsonl", (row.to_row() for row in rows))
        line = f"-m noisyfs build --dataset many.jsonl --out b{size} --episodes 10"
        print(
            "build on {:,} rows: {:.1f} s, {:,.0f} MB".format(size, *measure(line.split(), folder))
        )
    os.environ["NOISYFS_CACHE_DIR"] = str(
        shutil.copytree(cache_dir("graphs"), folder / "c/graphs").parent
    )
    trip, rows = round_trip(noisyfs.Speech(), slurp.language), slurp[::10]
    trip.hear([trip.request("warming up")])
    start = time.perf_counter()
    heard = trip.hear([trip.request(row.text) for row in rows])
    speech, start = time.perf_counter() - start, time.perf_counter()
    for row, hypothesis in zip(rows, heard, strict=True):
        noisyfs.project(row.tokens, row.tags, hypothesis)
    print(f"Projection: {(time.perf_counter() - start) / speech:.2%} of the round trip's time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=lambda text: text.split(","))
    parser.add_argument("--rows", type=int, default=200, help="In the small corpus.")
    parser.add_argument("--spoken", type=int, default=10, help="Of those, how many are spoken.")
    parser.add_argument("--limits", action="store_true", help="--help, a million rows, projection.")
    arguments = parser.parse_args()
    if arguments.limits:
        with tempfile.TemporaryDirectory() as scratch:
            limits(Path(scratch))
    else:
        commands(arguments)
