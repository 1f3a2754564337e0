"""Leaves text that may not be redistributed out of a public copy."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import Manifest, Source, entries
from noisyfs.benchmark.tables import write_table
from noisyfs.core.hashing import file_hash, rows_hash

Row = dict[str, Any]
_BLANKS: Row = {"text": "", "tokens": [], "tags": [], "reference": "", "hypothesis": ""}
_BLANKS |= {"derived_from": "", "nbest": [], "true_tags": []}


def restricted_sources(manifest: Manifest) -> list[Source]:
    """The corpora that have no licence to redistribute."""
    return [source for source in manifest["sources"] if not source["may_redistribute"]]


def restricted_intents(manifest: Manifest) -> set[str]:
    return {intent for source in restricted_sources(manifest) for intent in source["intents"]}


def utterance_rows(rows: list[Row]) -> list[Row]:
    """The rows themselves or, for episodes, those inside them."""
    return [
        inner
        for row in rows
        for inner in (row["support"] + row["query"] if "query" in row else [row])
    ]


def public_copy(benchmark: Benchmark, scratch: Path) -> tuple[Manifest, dict[str, Path]]:
    """A manifest, and the files that differ from the benchmark's. Row hashes stay the true ones."""
    manifest, files = deepcopy(benchmark.manifest), {}
    intents = restricted_intents(manifest)
    for config, split, entry in entries(manifest) if intents else []:
        rows = benchmark.rows(config, split)
        restricted = [
            row for row in utterance_rows(rows) if row.get("true_intent", row["intent"]) in intents
        ]
        for row in restricted:
            row |= {column: blank for column, blank in _BLANKS.items() if column in row}
        if restricted:
            name = f"data/{config}/{split}-{rows_hash(rows)[:16]}.parquet"
            files[name] = scratch / name
            write_table(files[name], config, rows)
            entry |= {"file": name, "file_sha256": file_hash(files[name]), "withheld": True}
    if files:
        manifest["withheld"] = {
            "titles": [source["title"] for source in restricted_sources(manifest)]
        }
    return manifest, files
