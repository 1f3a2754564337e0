"""Times reading and using a catalogue of slot values, at two sizes, in CPU seconds."""

import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from noisyfs.corpus.read import read_corpus

NLU = "nlu:\n- intent: fly\n  examples: |\n    - to [Oslo](city)\n"


@contextmanager
def timed() -> Iterator[None]:
    start = time.process_time()
    yield
    print(f" {time.process_time() - start:.2f} s |", end="")


def measure(count: int, folder: Path) -> None:
    chance = random.Random(count)

    def word() -> str:
        return "".join(chance.choices("abcdefghij", k=7)).title()

    values = [f"{word()} {word()}" for _ in range(count)]
    corpus, table, lookup = (folder / name for name in ("nlu.yml", "values.csv", "lookup.yml"))
    corpus.write_text(NLU)
    table.write_text("slot,value,synonym\n" + "".join(f"city,{v},{word()}\n" for v in values))
    entries = "".join(f"    - {value}\n" for value in values)
    lookup.write_text(f"{NLU}- lookup: city\n  examples: |\n{entries}")
    print(f"| {count:,} |", end="")
    with timed():
        catalogue = read_corpus(corpus, catalogue=table).catalogue
    with timed():
        assert len(read_corpus(lookup).catalogue) > 0.99 * count
    with timed():
        assert all(catalogue.resolve("city", value.lower()) for value in values)
    print()


if __name__ == "__main__":
    print("| Values | Read a table | Read a Rasa lookup | Resolve them all |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for size in (10_000, 100_000):
            measure(size, Path(scratch))
