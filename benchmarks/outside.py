"""SNIPS as another recogniser heard it (Huang and Chen 2020), from `NOISYFS_DATA_DIR`."""

import csv
import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import noisyfs

DATA = Path(os.environ["NOISYFS_DATA_DIR"])


def outside_pairs(split):
    """References and hypotheses of `train`, `valid` or `test`, in the order of `snips/`."""
    texts = []
    for folder in ("snips_tts", "snips_tts_asr"):
        with (DATA / "asr_snips_spokenvec" / folder / f"{split}.csv").open(
            encoding="utf-8"
        ) as file:
            texts.append([row["text"] for row in csv.DictReader(file)])
    return list(zip(*texts, strict=True))


def all_outside_pairs():
    return [pair for split in ("train", "valid", "test") for pair in outside_pairs(split)]


@contextmanager
def scratch_copy(folder):
    """A benchmark to add conditions to, with the answers that models have already given."""
    skipped = shutil.ignore_patterns("checkpoints", "audio", "results")
    with tempfile.TemporaryDirectory() as scratch:
        source = noisyfs.Benchmark.open(folder).folder
        yield noisyfs.Benchmark.open(shutil.copytree(source, Path(scratch, "b"), ignore=skipped))


def with_outside_hypotheses(benchmark, name):
    path = benchmark.folder / "outside.jsonl"
    rows = ({"reference": said, "hypothesis": heard} for said, heard in all_outside_pairs())
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return noisyfs.build_asr(benchmark, name=name, hypotheses=path)
