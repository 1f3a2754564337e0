"""Checks by simulation how often a 95% interval holds the true score.

    python -m benchmarks.coverage

Each trial draws a corpus whose utterances differ in difficulty, then episodes that reuse them and
whose support sets differ in quality. With `ways`, each episode draws some of the intents, and
these differ widely.
"""

import numpy as np

from noisyfs.scoring.bootstrap import describe
from noisyfs.scoring.metrics import Layout, Metric
from noisyfs.scoring.outcomes import Counts

QUERIES = 10


def chance(ease):
    return 1 / (1 + np.exp(-ease))


def coverage(texts_per_intent, episodes, trials, intents=6, ways=None):
    """The share of trials covered by our interval, and by one over episodes alone."""
    random, means = np.random.RandomState(0), np.linspace(-2 if ways else 0.5, 2.5, intents)
    truth = 100 * chance(means + np.hypot(2, 0.4) * random.randn(200_000, intents)).mean()
    names = np.repeat(np.arange(intents), texts_per_intent)
    ours = naive = 0
    for _ in range(trials):
        ease = means[names] + 2 * random.randn(len(names))
        drawn = random.rand(episodes, intents, texts_per_intent).argpartition(QUERIES)[
            ..., :QUERIES
        ]
        queries = drawn + texts_per_intent * np.arange(intents)[:, None]
        if ways:
            chosen = random.rand(episodes, intents).argsort()[:, :ways]
            queries = queries[np.arange(episodes)[:, None], chosen]
        queries = queries.reshape(episodes, -1)
        right = random.rand(*queries.shape) < chance(
            ease[queries] + 0.4 * random.randn(episodes, 1)
        )
        counts = np.zeros((right.size, len(Counts._fields)), int)
        counts[:, 0], counts[:, 1] = 1, right.ravel()
        layout = Layout([""] * episodes, [0] * episodes, queries.tolist(), [], names.tolist())
        metric = Metric("intent_accuracy", counts, layout)
        low, high = describe(metric)["interval"]
        ours += low <= truth <= high
        naive += abs(metric.mean - truth) <= 1.96 * metric.by_episode.std() / episodes**0.5
    return ours / trials, naive / trials


if __name__ == "__main__":
    for title, texts, intents, ways in (
        ("ATIS-like", 120, 6, None),
        ("SNIPS-like", 2000, 3, None),
        ("SLURP-like, 5-way", 60, 46, 5),
    ):
        ours, naive = coverage(texts, episodes=300, trials=500, intents=intents, ways=ways)
        print(f"{title}: {ours:.1%} covered; {naive:.1%} by resampling episodes alone")
