"""The results that a benchmark folder keeps. None is ever lost: a displaced one is set aside."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from noisyfs.benchmark.folder import Benchmark, lock
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_file
from noisyfs.core.hashing import file_hash
from noisyfs.scoring.result import ConditionScores, Result

logger = logging.getLogger(__name__)

RESULTS = "results"
EARLIER = "earlier"


def result_path(benchmark: Benchmark, name: str, split: str = "test") -> Path:
    """Where the benchmark keeps the result of this name."""
    stem = re.sub(r"[^\w.\-]+", "-", name).strip(".-") or "model"
    return benchmark.folder / RESULTS / f"{stem}{'' if split == 'test' else f'-{split}'}.json"


def _stored(path: Path) -> Result | None:
    with suppress(NoisyfsError, FileNotFoundError):  # a damaged one is scored afresh
        return Result.load(path)
    return None


def free_name(benchmark: Benchmark, name: str, identity: str, split: str) -> str:
    """Give `name`, with a suffix if another model's result already has it."""
    old = _stored(result_path(benchmark, name, split))
    if not old or old.model.get("identity", identity) == identity:
        return name
    other = f"{name}-{identity[:6]}"
    logger.info(f"Another model's result is called {name}, so this one is {other}. See --name.")
    return other


def current_part(result: Result, benchmark: Benchmark) -> Result:
    """Keep only the conditions whose rows the benchmark still has, unchanged."""
    conditions = {
        name: scores
        for name in benchmark.conditions
        if (scores := result.conditions.get(name)) and result.split in benchmark.splits(name)
        if benchmark.entry(name, result.split)["sha256"] == scores.sha256
    }
    return replace(result, conditions=conditions)


def _is_same_run(a: Result, b: Result) -> bool:
    """Whether the model, the episodes and the rules of scoring are all the same."""
    return replace(a, conditions={}) == replace(b, conditions={})


def scored_before(result: Result, benchmark: Benchmark) -> dict[str, ConditionScores]:
    """Give the stored scores that still hold: for the same model, episodes and rows."""
    old = _stored(result_path(benchmark, result.name, result.split))
    if old and "fingerprint" in result.model and _is_same_run(old, result):
        return current_part(old, benchmark).conditions
    return {}


def keep_result(result: Result, benchmark: Benchmark) -> None:
    """Add to the stored result of the very same model. What is displaced goes to `earlier/`."""
    path = result_path(benchmark, result.name, result.split)
    with lock(benchmark.folder, RESULTS):
        stored = replace(result, conditions=scored_before(result, benchmark) | result.conditions)
        order = [name for name in benchmark.conditions if name in stored.conditions]
        stored.conditions = {name: stored.conditions[name] for name in order}
        if path.exists() and not _is_within(path, stored):
            earlier = path.parent / EARLIER / f"{path.stem}-{file_hash(path)[:8]}.json"
            write_file(earlier, path.read_bytes())
        write_file(path, stored.to_json())
    result.path = path


def _is_within(path: Path, result: Result) -> bool:
    """Whether the file can be replaced: it is unedited, and `result` has all its scores."""
    old = _stored(path)
    return (
        old is not None
        and _is_same_run(old, result)
        and all(result.conditions.get(name) == scores for name, scores in old.conditions.items())
        and path.read_bytes() == old.to_json().encode()
    )
