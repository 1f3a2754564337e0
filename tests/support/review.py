"""A small benchmark whose hypotheses need correcting."""

import shutil
from pathlib import Path

import noisyfs
from tests.support.builders import marked, write, write_rows

CITIES = {"oslo": "Oslo", "lima": "Lima", "remo": "San Remo"}


def flights(slot="city", **cities):
    return [
        marked(f"fly to [{city}]({slot}) at [noon](time)", "fly", id)
        for id, city in (CITIES | cities).items()
    ]


def mishear(text):
    return text.replace("San Remo", "sand dream oh")


def with_hypotheses(rows=None, heard=mishear, out="trips", **options):
    """Build, or rebuild, a benchmark in which every row is a query."""
    rows = rows or flights()
    sizes = {"k_support": 1, "k_query": 2, "episodes": 12, "seeds": [0]}
    benchmark = noisyfs.build(rows, out, overwrite=True, **sizes | options)
    pairs = [{"reference": row.text, "hypothesis": heard(row.text)} for row in rows]
    return noisyfs.build_asr(benchmark, hypotheses=write_rows("heard.jsonl", pairs), overwrite=True)


def released_review():
    """Copy in a review by release 0.2.0: `trips`, its corpus, exports and the browser's storage."""
    shutil.copytree(Path(__file__).parents[1] / "fixtures/v2/review", Path(), dirs_exist_ok=True)
    record = {"id": "7e154259ad7c9966", "folder": str(Path("trips").resolve())}
    write_rows("trips/.noisyfs/review.json", [record])


def rebuilt_from_file(old, new):
    """Rebuild that benchmark after an edit to its corpus."""
    write("nlu.yml", Path("nlu.yml").read_text().replace(old, new))
    benchmark = noisyfs.build("nlu.yml", "trips", overwrite=True)
    return noisyfs.build_asr(benchmark, hypotheses="heard.jsonl")


def stored_tags(name, out="trips"):
    """A query's tags, by its id or its city. They must be the same in all the episodes of `asr`."""
    benchmark = noisyfs.Benchmark.open(out)
    ids = {name, *(row["id"] for row in benchmark.rows("utterances") if name in row["text"])}
    episodes = benchmark.episodes("asr")
    (tags,) = {row.tags for episode in episodes for row in episode.query if row.id in ids}
    return " ".join(tags)
