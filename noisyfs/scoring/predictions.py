"""Scores a predictions file."""

from pathlib import Path

from noisyfs.benchmark.folder import Benchmark
from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.records import json_lines_records, text_field
from noisyfs.corpus.utterance import Utterance
from noisyfs.scoring.outcomes import TaggedAnswer
from noisyfs.scoring.result import Result
from noisyfs.scoring.selection import Selection
from noisyfs.scoring.stored import keep_result
from noisyfs.scoring.tally import as_answer

_KEY_FIELDS = ("condition", "episode_id", "id")


def score(
    file: str | Path,
    benchmark: Benchmark | str | Path | None = None,
    *,
    name: str | None = None,
    split: str = "test",
    seeds: list[int] | None = None,
    episodes: int | None = None,
    reads_label_names: bool | None = None,
) -> Result:
    """Score predictions that were made elsewhere, and keep the result in the benchmark.

    Args:
        file: JSON Lines, with one prediction for every query of each condition that it names.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        name: The result's name; by default the file's.
        split: `test` or `validation`.
        seeds: Only these of the benchmark's seeds.
        episodes: Only the first few of each seed.
        reads_label_names: Whether the model read them, for the record.

    Returns:
        The scores, with their intervals.
    """
    path = Path(file)
    selection = Selection(Benchmark.open(benchmark), split, seeds, episodes)
    queries: dict[str, dict[tuple[str, str], Utterance]] = {}
    found: dict[tuple[str, str, str], TaggedAnswer] = {}
    for where, record in json_lines_records(path):
        with located(where):
            condition, episode_id, id = (text_field(record, field) for field in _KEY_FIELDS)
            if not (condition and episode_id and id):
                raise NoisyfsError(f"a prediction needs {listing(_KEY_FIELDS)}, intent and tags")
            if condition not in queries:
                stored = selection.episodes(condition)
                queries[condition] = {(e.episode_id, q.id): q for e in stored for q in e.query}
            query = queries[condition].get((episode_id, id))
            if query is None or (condition, episode_id, id) in found:
                problem = "a second prediction for" if query else f"the {split} split has no query"
                raise NoisyfsError(f"{problem} {id} in episode {episode_id} of {condition}")
            found[condition, episode_id, id] = as_answer(record, query)
    if not found:
        raise NoisyfsError(f"{path} holds no predictions")
    wanted = ((condition, *key) for condition, keys in queries.items() for key in keys)
    if missing := ["/".join(key) for key in wanted if key not in found]:
        raise NoisyfsError(
            f"{path} lacks {len(missing):,} predictions (condition/episode_id/id): "
            f"{listing(missing)}. To score fewer episodes, use --seeds or --episodes."
        )
    answers = {
        c: [[found[c, e.episode_id, row.id] for row in e.query] for e in selection.episodes(c)]
        for c in queries
    }
    model = {"predictions": path.name, "reads_label_names": reads_label_names}
    result = selection.result(name or path.stem, model, answers)
    keep_result(result, selection.benchmark)
    return result
