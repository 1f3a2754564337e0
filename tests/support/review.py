"""A small benchmark whose hypotheses need correcting."""

import noisyfs
from tests.support.builders import marked, write_rows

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


def stored_tags(id, out="trips"):
    """A query's tags, which must be the same in all the episodes of `asr`."""
    episodes = noisyfs.Benchmark.open(out).episodes("asr")
    (tags,) = {row.tags for episode in episodes for row in episode.query if row.id == id}
    return " ".join(tags)
