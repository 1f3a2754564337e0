"""Reads the corpora behind a benchmark into its splits, and records where they came from."""

from collections import defaultdict
from pathlib import Path

from noisyfs.benchmark.manifest import Source
from noisyfs.corpus.builtin import NAMES, builtin_corpora, is_builtin
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.read import Dataset, read_corpus
from noisyfs.corpus.splits import SPLITS, SplitRule
from noisyfs.corpus.utterance import Utterance

Splits = dict[str, list[Utterance]]
Sources = list[Source]


def benchmark_name(dataset: Dataset) -> str:
    """The name that a corpus gives to its benchmark, and to the default folder."""
    if not isinstance(dataset, (str, Path)):
        return "corpus"
    if is_builtin(dataset):
        return str(dataset).lower()
    path = Path(str(dataset).removeprefix("hf:").replace(":", "-")).resolve()
    return (path.name if path.is_dir() else path.stem) or "corpus"


def builtin_splits(name: str) -> tuple[Splits, Sources]:
    """The fixed splits of a built-in benchmark, which borrows intents from the other corpora."""
    plan = builtin_corpora()["benchmarks"][name]
    splits, sources = defaultdict(list), []
    for corpus_name in sorted({lender for lenders in plan.values() for lender in lenders}):
        entry, corpus = builtin_corpora()[corpus_name], read_corpus(corpus_name)
        split_of = {
            intent: split
            for split, lenders in plan.items()
            if corpus_name in lenders
            for intent in entry["intents"][split]
        }
        for row in corpus:
            if row.intent in split_of:
                splits[split_of[row.intent]].append(row)
        sources.append(_source(corpus_name, corpus, sorted(split_of)))
    return _ordered(splits), sources


def own_splits(corpus: Corpus) -> tuple[Splits, Sources]:
    """A user's corpus, all in the test split until `resplit` divides it."""
    intents = sorted({row.intent for row in corpus})
    return _ordered({"test": list(corpus)}), [_source(_recognise(corpus), corpus, intents)]


def resplit(splits: Splits, rule: SplitRule) -> Splits:
    """Divide the rows again, by intent."""
    by_intent = defaultdict(list)
    result: Splits = defaultdict(list)
    for rows in splits.values():
        for row in rows:
            by_intent[row.intent].append(row)
    for intent, split in rule.assign(by_intent).items():
        result[split] += by_intent[intent]
    return _ordered(result)


def _ordered(splits: Splits) -> Splits:
    return {
        split: sorted(splits[split], key=lambda row: (row.intent, row.id))
        for split in SPLITS
        if splits.get(split)
    }


def _recognise(corpus: Corpus) -> str | None:
    """A built-in corpus keeps its licence when it is given by its path, or was converted."""
    intents = {row.intent for row in corpus}
    for name in sorted(NAMES, key=lambda name: builtin_corpora()[name]["may_redistribute"]):
        entry = builtin_corpora()[name]
        pins = set(entry.get("files", {}).values())
        has_its_intents = any(intents.intersection(names) for names in entry["intents"].values())
        if pins & set(corpus.files.values()) or (has_its_intents and not entry["may_redistribute"]):
            return name
    return None


def _source(name: str | None, corpus: Corpus, intents: list[str]) -> Source:
    entry = builtin_corpora()[name] if name else {}
    return {
        "name": name,
        "title": entry.get("title", "The builder's own corpus"),
        "licence": entry.get("licence", "not stated"),
        "may_redistribute": entry.get("may_redistribute", True),
        "credit": entry.get("credit", "not stated"),
        "url": entry.get("url"),
        "files": corpus.files,
        "set_aside": {reason: len(places) for reason, places in corpus.set_aside.items()},
        "intents": intents,
    }
