"""What a benchmark of noisyfs 0.1.0 may still do.

Its rows have the first tokeniser's tokens. It opens, verifies, scores, is published and pulled,
and takes corrections and changes to its support. Anything that makes new text needs a rebuild.
"""

from typing import Any

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.ownership import has_same_files
from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.languages import retokenised


def is_first_release(benchmark: Benchmark) -> bool:
    return benchmark.tokeniser == 1


def refuse_new_rows(benchmark: Benchmark) -> None:
    """Stop where rows would be added to such a benchmark, or drawn again."""
    if is_first_release(benchmark):
        dataset = benchmark.manifest["dataset"] or "CORPUS"
        raise NoisyfsError(
            f"{benchmark.folder} has the tokens of noisyfs 0.1.0, so it takes no new rows. Rebuild "
            f"it: `noisyfs build --dataset {dataset}` with another --out, or with --overwrite, "
            "which removes its conditions and keeps its corrections."
        )


def holds_corpus(benchmark: Benchmark, corpus: Corpus) -> bool:
    """Whether the corpus is unchanged since the benchmark was built."""
    if has_same_files(benchmark, corpus):
        return True
    stored = {row for rows in benchmark.utterances().values() for row in rows}
    return stored == set(retokenised(corpus, benchmark.language))


def differs_by_upgrade(name: str, old: dict[str, Any]) -> bool:
    """Whether an ASR setting can differ from the `old` ones with no change on the user's side."""
    side, _, key = name.partition(".")
    if name not in old:
        return key in ("n_best", "nbest_sha256")
    is_local_model = "/" not in str(old.get(f"{side}.recogniser.model"))
    return key == "recogniser.revision" and is_local_model
