"""What a catalogue and the repair gain from the text alone, where slots have thousands of values.

    python -m benchmarks.open_domains snips --out noisyfs-out/snips   # needs its `asr` condition
    python -m benchmarks.open_domains slurp
    python -m benchmarks.open_domains nbest

All read `NOISYFS_DATA_DIR`.
"""

import argparse
import gzip
import json
from collections import Counter

import noisyfs
from benchmarks.outside import DATA, all_outside_pairs
from noisyfs import tokenise
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import Draws
from noisyfs.core.markdown import table
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.slurp import published_hypotheses
from noisyfs.corpus.utterance import Piece, Slot, Utterance
from noisyfs.language import ENGLISH
from noisyfs.language.tokens import text_key
from noisyfs.language.values import same_value
from noisyfs.repair.file import Repair


def is_right(slot, label, tokens):
    """A resolved slot counts by its canonical value, and any other by its words."""
    answer = slot["value"] if slot["resolved"] is None else slot["resolved"]
    return slot["slot"] == label and same_value(tokenise(str(answer)), tokens)


def tally(model, queries, texts):
    """Count the true values, those recalled, those unknown, and those resolved to another."""
    counts = Counter()
    scored = {(row.intent, span.label) for row in model.support for span in row.spans}
    mend = model.repair.fix if model.uses_catalogue else str
    model.embedder.prepare(tuple(tokenise(mend(text))) for text in texts)  # kept for the next run
    for query, parsed in zip(queries, noisyfs.parse(model, texts), strict=True):
        slots = parsed["slots"]
        if not model.uses_catalogue:  # as in `evaluate`
            slots = [slot | {"resolved": None} for slot in slots]
        wrong = [s for s in slots if not any(is_right(s, *value) for value in query.values)]
        for (label, tokens), piece in zip(query.values, marked(query), strict=True):
            if (query.intent, label) in scored:
                is_found = any(is_right(slot, label, tokens) for slot in slots)
                counts.update(values=1, recalled=is_found and parsed["intent"] == query.intent)
                if model.repair.catalogue.resolve(label, piece.text) is None:
                    others = [s for s in wrong if s["slot"] == label and s["resolved"] is not None]
                    counts.update(unknown=1, misresolved=bool(others) and not is_found)
    return counts


def marked(row):
    return [piece for piece in row.pieces if piece.slot]


def measure(episodes, catalogues):
    """Print a table. An episode is its support, its queries, and their texts by condition."""
    model, lines = noisyfs.load_model(), []
    for name, catalogue_for in catalogues.items():
        totals = {}
        for support, queries, conditions in episodes:
            model.prepare(support, [])
            model.fit(support, catalogue_for(support))
            for condition, texts in conditions.items():
                totals.setdefault(condition, Counter()).update(tally(model, queries, texts))
        recalls = {key: 100 * count["recalled"] / count["values"] for key, count in totals.items()}
        for condition, count in totals.items():
            cost, unknown = recalls["Clean"] - recalls[condition], count["unknown"]
            is_partial = unknown and model.uses_catalogue
            harm = f"{count['misresolved'] / unknown:.1%} of {unknown}" if is_partial else ""
            lines.append([name, condition, f"{recalls[condition]:.1f}", f"{cost:.1f}", harm])
    header = ["Catalogue", "Queries", "Value recall", "Cost", "Unknown values resolved to another"]
    print(table(header, lines))


def half_of(catalogue):
    half = Catalogue()
    for slot, value, wording in catalogue.entries():
        if Draws("left out", text_key(str(value))).below(2):
            half.add(slot, value, [wording])
    return half


def snips(arguments):
    """SNIPS-fs's test episodes of seed 0, as heard by Whisper and by SpokenVec's recogniser."""
    benchmark = noisyfs.Benchmark.open(arguments.out)
    whisper = {row["id"]: row["hypothesis"] for row in benchmark.rows("asr_hypotheses")}
    outside = {letters(said): heard for said, heard in all_outside_pairs()}
    episodes = []
    for episode in [each for each in benchmark.episodes() if each.seed == 0][: arguments.episodes]:
        queries = [row for row in episode.query if letters(row.text) in outside]
        conditions = {
            "Clean": [row.text for row in queries],
            "Whisper": [whisper[row.id] for row in queries],
            "SpokenVec": [outside[letters(row.text)] for row in queries],
        }
        episodes.append((episode.support, queries, conditions))
    whole = Catalogue.from_rows(row for rows in benchmark.utterances().values() for row in rows)
    half = half_of(whole)
    catalogues = {
        "None": lambda support: None,
        "Every value": lambda support: whole,
        "Half": lambda support: half,
        # Nothing in the examples now shows that the list is incomplete.
        "Half, and the support's": half.with_rows,
    }
    print(f"{sum(len(queries) for _, queries, _ in episodes)} queries, {len(whole):,} values")
    measure(episodes, catalogues)


def letters(text):
    return "".join(filter(str.isalnum, text.lower()))


def slurp(arguments):
    """Episodes of 5 intents with 10 examples and 10 queries each, in one recording by a person."""
    corpus, recordings = noisyfs.read_corpus("slurp"), published_hypotheses()
    by_intent = grouped((row for row in corpus if recordings[row.id]), lambda row: row.intent)
    pools = [rows for _, rows in sorted(by_intent.items()) if len(rows) >= 20]
    episodes = []
    for number in range(arguments.episodes):
        draws = Draws("slurp", number)
        drawn = [draws.sample(rows, 20) for rows in draws.sample(pools, 5)]
        support, queries = ([row for rows in drawn for row in rows[n : n + 10]] for n in (0, 10))
        heard = [draws.choice(recordings[row.id]).text for row in queries]
        episodes.append(
            (support, queries, {"Clean": [row.text for row in queries], "Heard": heard})
        )
    measure(episodes, {"None": lambda _: None, "Every value": lambda _: corpus.catalogue})


def nbest(arguments):
    """DSTC2: a repair from the first half's transcripts, on the second half's ranked hypotheses."""
    with gzip.open(DATA / "dstc2_nbest/turns.jsonl.gz", "rt", encoding="utf-8") as file:
        turns = list(map(json.loads, file))
    catalogue, rows = Catalogue(), []
    for turn in turns:
        pairs = (label.split("-", 2)[1:] for label in turn["labels"] if label.count("-") >= 2)
        said = f" {turn['reference']} "
        turn["values"] = {(slot, value) for slot, value in pairs if f" {value} " in said}
        pieces = [Piece(said)]
        for slot, value in sorted(turn["values"], key=lambda pair: said.index(f" {pair[1]} ")):
            catalogue.add(slot, value)
            before, found, after = pieces.pop().text.partition(value)
            pieces += [Piece(before), Piece(found, Slot(slot)), Piece(after)]
        rows.append(Utterance.from_pieces(pieces, "turn", language=ENGLISH))
    repair, held_out = (
        Repair.from_corpus(rows[: len(rows) // 2], catalogue),
        turns[len(rows) // 2 :],
    )
    ways = {
        "As heard": lambda ranked: ranked[0],
        "`fix`": lambda ranked: repair.fix(ranked[0]),
        "`fix`, with the n-best list": lambda ranked: repair.fix(ranked[0], ranked[1:]),
    }
    known, lines = {value for _, value, _ in catalogue.entries()}, []
    for name, mend in ways.items():
        counts = Counter()
        for turn in held_out:
            text, said = f" {mend(turn['nbest'])} ", f" {turn['reference']} "
            counts.update(kept=sum(f" {value} " in text for _, value in turn["values"]))
            counts.update(false=sum(f" {v} " in text and f" {v} " not in said for v in known))
        lines.append([name, counts["kept"], counts["false"]])
    total = sum(len(turn["values"]) for turn in held_out)
    print(table(["Text", f"Values in it, of {total}", "Values that were not said"], lines))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (snips, slurp, nbest)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--out", help="The SNIPS-fs benchmark's folder.")
    parser.add_argument("--episodes", type=int, default=20)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
