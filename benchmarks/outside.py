"""SNIPS as another recogniser heard it (Huang and Chen 2020), from `NOISYFS_DATA_DIR`."""

import csv
import os
from pathlib import Path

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
