"""Measures the CPU time and memory of `audit`, `harden` and `fit` at two sizes of TOP.

    python -m benchmarks.jobs [--only audit,fit] [--scales 1,10] [--api]

At scale 1 the corpus has 1,000 rows, and each job has its default size. At scale 10 both are ten
times as large. Speech is simulated, so this is all the work but synthesis and recognition. Every
run starts with no cached embeddings or repairs.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import noisyfs
from benchmarks.commands import measure
from noisyfs.core.files import cache_dir
from noisyfs.core.hashing import Draws

TOP = Path(os.environ["NOISYFS_DATA_DIR"], "top/train_rebuilt.tsv")
ROWS = 1_000
SPEECH = "speech=n.Speech(asr='simulated')"
# The command line, the call, and the default of --max-utterances.
JOBS = {
    "audit": (
        "audit top.jsonl --asr simulated --max-utterances {}",
        f"n.audit('top.jsonl', 'audit.html', {SPEECH}, max_utterances={{}})",
        1_000,
    ),
    "harden": (
        "harden top.jsonl --asr simulated --max-utterances {}",
        f"n.harden('top.jsonl', {SPEECH}, max_utterances={{}})",
        200,
    ),
    "fit": ("fit top.jsonl", "n.load_model().fit(n.read_corpus('top.jsonl')).save('model')", 0),
}


def run(job, rows, scale, is_call):
    line, call, size = JOBS[job]
    command = ["-m", "noisyfs", *line.format(size * scale).split()]
    script = ["-c", "import noisyfs as n; " + call.format(size * scale)]
    with tempfile.TemporaryDirectory() as name:
        folder, cache = Path(name), Path(name, "cache")
        noisyfs.write_corpus(rows[: ROWS * scale], folder / "top.jsonl")
        cache.mkdir()
        (cache / "graphs").symlink_to(cache_dir("graphs"))
        shutil.copy(cache_dir() / "lexicon.sqlite", cache)
        return measure(script if is_call else command, folder, {"NOISYFS_CACHE_DIR": str(cache)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(JOBS))
    parser.add_argument("--scales", type=lambda t: list(map(int, t.split(","))), default=[1, 10])
    parser.add_argument("--api", action="store_true", help="Call Python, not the command line.")
    options = parser.parse_args()
    noisyfs.Channel.load().hear("zorblat", strength=30)  # so that its word list is cached
    drawn = Draws("jobs").sample(noisyfs.read_corpus(TOP), ROWS * max(options.scales))
    for scale in options.scales:
        for job in options.only:
            _, memory, cpu = run(job, drawn, scale, options.api)
            print(f"{job}, {ROWS * scale:,} rows: {cpu:.1f} CPU s, {memory:,.0f} MB", flush=True)
