"""Times the recommended model against SetFit, and the scorer against seqeval.

    pip install setfit seqeval
    python -m benchmarks.models setfit --out noisyfs-out/snips --episodes 3
    python -m benchmarks.models seqeval --out noisyfs-out/snips

Model loading is left out on both sides. Run it on an idle machine.
"""

import argparse
import gc
import tempfile
import time

import numpy as np

import noisyfs
from noisyfs.core.hashing import Draws
from noisyfs.models.settings import RecommendedSettings
from noisyfs.scoring.metrics import METRICS, Metric
from noisyfs.scoring.outcomes import TaggedAnswer
from noisyfs.scoring.rows import answers_for
from noisyfs.scoring.tally import layout_of, tally


def run_ours(episode):
    model = noisyfs.load_model()  # afresh, so that no utterance is already embedded
    model.fit(list(noisyfs.read_corpus("demo"))[::20]).predict([["warming", "up"]])
    start = time.perf_counter()
    intents = [answer.intent for answer in answers_for(model.fit(episode.support), episode.query)]
    return intents, time.perf_counter() - start


def run_setfit(episode):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(RecommendedSettings.encoder)
    rows = Dataset.from_list([{"text": row.text, "label": row.intent} for row in episode.support])
    with tempfile.TemporaryDirectory() as folder:
        quiet = TrainingArguments(
            folder, save_strategy="no", report_to="none", show_progress_bar=False
        )
        trainer = Trainer(model, quiet, rows)
        start = time.perf_counter()
        trainer.train()
        intents = list(model.predict([row.text for row in episode.query]))
    return intents, time.perf_counter() - start


def against_setfit(episodes):
    gold = [row.intent for episode in episodes for row in episode.query]
    seconds = {}
    for name, run in ("noisyfs", run_ours), ("SetFit", run_setfit):
        intents, times = zip(*map(run, episodes), strict=True)
        seconds[name] = np.mean(times)
        accuracy = np.mean(np.concatenate(intents) == gold)
        print(
            f"{name}: {seconds[name]:.2f} s an episode, intent accuracy {accuracy:.1%}", flush=True
        )
    print(f"noisyfs is {seconds['SetFit'] / seconds['noisyfs']:.0f}x")


def against_seqeval(episodes):
    """seqeval gives the two slot F1s; noisyfs gives those, four more metrics and the breakdown."""
    from seqeval.metrics import f1_score

    draws = Draws("mistakes")

    def spoiled(row):
        return tuple("O" if draws.below(8) == 0 else tag for tag in row.tags)

    def with_intent(row, tags):
        return [tag if tag == "O" else f"{tag[:2]}{row.intent}/{tag[2:]}" for tag in tags]

    answers = [
        [TaggedAnswer(row.intent, spoiled(row)) for row in episode.query] for episode in episodes
    ]
    gc.freeze()  # or one side would pay for a sweep through the loaded episodes
    start = time.perf_counter()
    counts = tally(episodes, episodes, answers).counts
    layout = layout_of(episodes)
    scores = {name: Metric(name, counts, layout).mean for name in METRICS}
    ours, start = time.perf_counter() - start, time.perf_counter()
    for episode, found in zip(episodes, answers, strict=True):
        gold = [list(q.tags) for q in episode.query]
        predicted = [list(answer.tags) for answer in found]
        f1_score(gold, predicted)
        f1_score(*(list(map(with_intent, episode.query, side)) for side in (gold, predicted)))
    theirs = time.perf_counter() - start
    print(f"{len(counts):,} predictions at F1 {scores['slot_f1']:.1f}: ", end="")
    print(f"noisyfs {ours:.3f} s, seqeval {theirs:.3f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rival", choices=["setfit", "seqeval"])
    parser.add_argument("--out")
    parser.add_argument("--episodes", type=int)
    options = parser.parse_args()
    chosen = noisyfs.Benchmark.open(options.out).episodes()[: options.episodes]
    {"setfit": against_setfit, "seqeval": against_seqeval}[options.rival](chosen)
