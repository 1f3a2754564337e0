"""Chooses each baseline's layer and rates by least validation loss, as Li et al. do (section 3.1).

    python -m benchmarks.baseline_grid noisyfs-out/snips noisyfs-out/atis noisyfs-out/top

The loss is the mean over the benchmarks' validation splits. The grid is searched one setting at a
time: the layer and the rates of adaptation with the untrained BiLSTM, then the rate of
pre-training. The first value of each list is the paper's. Finished points are kept, so it resumes.
"""

import json
import statistics
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import noisyfs
from noisyfs.core.markdown import table
from noisyfs.core.store import Store
from noisyfs.models.load import create_model
from noisyfs.models.settings import RATES, BaselineSettings
from noisyfs.training.pretraining import pretrain

VALIDATION_EPISODES = {"proto": 4, "finetune": 4, "maml": 2}
TRAINING_EPISODES = {"proto": 40, "finetune": 40, "maml": 8}
LAYERS = (12, 8, 4)
ADAPTATION = {
    "proto": [{}],
    "maml": [{"encoder_rate": rate} for rate in (0.01, 0.001, 0.0003)],
    "finetune": [{}]
    + [
        {"row_by_row": False, "adaptation_steps": 100, "head_rate": rate}
        for rate in (0.003, 0.01, 0.03)
    ],
}
LEARNING_RATES = (0.0003, 0.0001)
KEPT = Store("baseline-grid", folder=Path("noisyfs-out"))


def loss(settings, benchmark, is_trained):
    key = json.dumps([asdict(settings), benchmark.entry("clean", "validation"), is_trained])
    if key not in KEPT:
        model = create_model(settings, benchmark.language)
        episodes = benchmark.episodes("clean", "validation")[: settings.validation_episodes]
        model.embedder.prepare(row.tokens for e in episodes for row in e.support + e.query)
        if is_trained:
            with tempfile.TemporaryDirectory() as scratch:
                found = pretrain(model, benchmark, 0, Path(scratch, "run")).validation_losses[-1]
        else:
            found = model.validation_loss(episodes)
        KEPT.put(key, repr(found).encode())
    return float(KEPT.get(key))


def search(method, benchmarks):
    """Yield a row for each point, and go on from the best of each stage."""
    best = BaselineSettings(
        method,
        epochs=1,
        episodes_per_epoch=TRAINING_EPISODES[method],
        validation_episodes=VALIDATION_EPISODES[method],
        rates=RATES["paper"][method],
    )
    rates = (best.rates.learning_rate, *LEARNING_RATES)
    stages = [
        (ADAPTATION[method], False),
        ([{"layer": layer} for layer in LAYERS], False),
        ([{"learning_rate": rate} for rate in rates], True),
    ]
    for changes, is_trained in (stage for stage in stages if len(stage[0]) > 1):
        points = [
            replace(best, **c) if "layer" in c else replace(best, rates=replace(best.rates, **c))
            for c in changes
        ]
        losses = [statistics.mean(loss(p, b, is_trained) for b in benchmarks) for p in points]
        best = points[losses.index(min(losses))]
        for change, found in zip(changes, losses, strict=True):
            setting = ", ".join(f"{name} {value}" for name, value in change.items())
            row = [method, setting or "the paper's", f"{found:.3f}", "yes" * (found == min(losses))]
            print(*row, file=sys.stderr)
            yield row


if __name__ == "__main__":
    opened = list(map(noisyfs.Benchmark.open, sys.argv[1:]))
    rows = [row for method in ADAPTATION for row in search(method, opened)]
    print(table(["Method", "Setting", "Validation loss", "Chosen"], rows))
