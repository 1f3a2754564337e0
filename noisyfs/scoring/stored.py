"""The results that a benchmark folder keeps."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from noisyfs.benchmark.folder import Benchmark, lock
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_file
from noisyfs.core.hashing import file_hash
from noisyfs.scoring.result import ConditionScores, Result

RESULTS = "results"


def result_path(benchmark: Benchmark, name: str, split: str = "test") -> Path:
    stem = re.sub(r"[^\w.\-]+", "-", name).strip(".-") or "model"
    return benchmark.folder / RESULTS / f"{stem}{'' if split == 'test' else f'-{split}'}.json"


def current_part(result: Result, benchmark: Benchmark) -> Result:
    """Only the conditions that the benchmark still has, with the same rows."""
    conditions = {
        name: scores
        for name in benchmark.conditions
        if (scores := result.conditions.get(name)) and result.split in benchmark.splits(name)
        if benchmark.entry(name, result.split)["sha256"] == scores.sha256
    }
    return replace(result, conditions=conditions)


def scored_before(result: Result, benchmark: Benchmark) -> dict[str, ConditionScores]:
    """What the very same model is stored as scoring, on these episodes as they are now."""
    path = result_path(benchmark, result.name, result.split)
    with suppress(NoisyfsError, FileNotFoundError):  # a damaged one is scored afresh
        old = Result.load(path)
        if "fingerprint" in result.model and (old.model, old.layout) == (
            result.model,
            result.layout,
        ):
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
            earlier = path.parent / "earlier" / f"{path.stem}-{file_hash(path)[:8]}.json"
            write_file(earlier, path.read_bytes())
        stored.save(path)
    result.path = path


def _is_within(path: Path, result: Result) -> bool:
    """Whether the result in the file says nothing that `result` does not."""
    with suppress(NoisyfsError):
        old = Result.load(path)
        return (old.model, old.layout) == (result.model, result.layout) and all(
            result.conditions.get(name) == scores for name, scores in old.conditions.items()
        )
    return False
