"""Command acceptance on people's coffee orders in kitchen noise, with and without a repair."""

import json
import os
import random
from functools import cache
from pathlib import Path

import numpy as np

from noisyfs.speech.audio import read_audio

DATA = Path(os.environ["NOISYFS_DATA_DIR"])
LABELS = json.loads((DATA / "barista/labels.json").read_text())
SNRS_DB = (6, 9, 12, 15, 18, 21, 24)
_FRAME = 2_048


@cache
def _kitchen() -> np.ndarray:
    return read_audio(DATA / "barista/kitchen.flac", 600)


def _peak_energy(samples: np.ndarray) -> float:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    return float((frames**2).sum(axis=1).max())


def mixed(name: str, snr_db: int | None) -> np.ndarray:
    """A recording in kitchen noise, as Picovoice mixes it: by the loudest frame of each."""
    speech = read_audio(DATA / "barista/clips" / name)
    if snr_db is None:
        return speech
    start = random.Random(f"{name} {snr_db}").randrange(len(_kitchen()) - len(speech))
    noise = _kitchen()[start : start + len(speech)]
    gain = np.sqrt(_peak_energy(speech) / (_peak_energy(noise) * 10 ** (snr_db / 10)))
    samples = speech + gain * noise
    return (samples / (2 * np.abs(samples).max())).astype(np.float32)
