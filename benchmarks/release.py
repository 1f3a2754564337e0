"""Times the recommended model beside that of another release, in whole processes.

    git worktree add ../other COMMIT
    NOISYFS_DATA_DIR=... python -m benchmarks.release ../other

Each job starts with no cached embeddings. Run it from the repository's root, on an idle machine.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import measure, write_inputs, write_lines
from noisyfs.core.markdown import table

CLINC = Path(os.environ["NOISYFS_DATA_DIR"], "few_shot_intents/CLINC150")
EPISODE = """
import json, noisyfs as n
support, queries = ([json.loads(line) for line in open(f)] for f in ("train_10", "valid"))
n.load_model().fit(support).predict([row["tokens"] for row in queries[::2]])
"""
JOBS = {
    "`fit`, 200 rows": "fit small/rows.jsonl --out model200",
    "`fit`, 2,000 rows": "fit rows.jsonl --out model2000",
    "A cold `predict`, model of 200 rows": "predict --model model200 wake_me_at_six",
    "A cold `predict`, model of 2,000 rows": "predict --model model2000 wake_me_at_six",
    "`evaluate`, 20 episodes of SNIPS-fs": "evaluate --out b --conditions clean",
    "150 intents × 10 rows, and 1,500 queries": None,
}


def command(line):
    return ["-m", "noisyfs", *(word.replace("_", " ") for word in line.split())]


def column(checkout, folder):
    for place, size in (folder, 2_000), (folder / "small", 200):
        place.mkdir(exist_ok=True)
        write_inputs(place, size, 2)
    for name in "train_10", "valid":
        texts, labels = ((CLINC / name / f).read_text().splitlines() for f in ("seq.in", "label"))
        rows = zip(texts, labels, strict=True)
        write_lines(folder / name, ({"tokens": t.split(), "intent": label} for t, label in rows))
    path = {"PYTHONPATH": str(checkout.resolve())}
    measure(command("build --dataset snips --out b --episodes 20 --seeds 0"), folder, path)
    for number, line in enumerate(JOBS.values()):
        cache = shutil.copytree(folder / "cache", folder / f"cache{number}", copy_function=link)
        arguments = command(line) if line else ["-c", EPISODE]
        yield measure(arguments, folder, path | {"NOISYFS_CACHE_DIR": str(cache)})


def link(source, destination):
    """Graphs are large and never change; the lexicon is small and does."""
    (os.link if "graphs" in source else shutil.copy)(source, destination)


if __name__ == "__main__":
    columns = []
    for checkout in Path(), Path(sys.argv[1]):
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(list(column(checkout, Path(scratch))))
    cell = "{:.1f} s, {:,.0f} MB".format
    lines = [
        [title, cell(*ours), cell(*theirs), f"{theirs[0] / ours[0]:.1f}"]
        for title, ours, theirs in zip(JOBS, *columns, strict=True)
    ]
    print(table(["Job", "This release", "The other", "Ratio"], lines))
