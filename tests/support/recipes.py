"""A recipe with every kind of step, which runs in seconds."""

import json

import noisyfs
from noisyfs.benchmark.manifest import row_hashes
from tests.support.builders import write
from tests.support.models import small_glove

RECIPE = """
dataset = "demo"
build = {episodes = 4, seeds = 0, k_support = 5, k_query = 4}
asr = {asr = "simulated"}
perturb = [{mode = "typo", rate = 0.2, on = "asr"}, {mode = "remove", c = [1, 2]}]

[[score]]
model = "proto"
glove = "glove.txt"
epochs = 3
episodes_per_epoch = 4
validation_episodes = 1
"""


def small_recipe(folder):
    small_glove(folder / "glove.txt")
    return write(folder / "recipe.toml", RECIPE)


def state_of(folder):
    """The hashes of a verified benchmark's rows, and its scores."""
    results = (json.loads(path.read_text()) for path in sorted(folder.glob("results/*.json")))
    return row_hashes(noisyfs.verify(folder).manifest), [result["conditions"] for result in results]
