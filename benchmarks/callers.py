"""Names and postcodes as EVI's callers gave them; and the repair's speed with 100,000 values.

    python -m benchmarks.callers             the callers that nothing was tuned on
    python -m benchmarks.callers --tuning    the other half
    python -m benchmarks.callers --speed

EVI is by Spithourakis et al. (2022), CC-BY 4.0, and is read from `NOISYFS_DATA_DIR`.
"""

import csv
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import click
from rapidfuzz import fuzz, process, utils

import noisyfs
from noisyfs.core.hashing import Draws

TASKS = ("Postcodes", "Spelled names", "Names")
UNLISTED_SHARE, PREFERRED = 0.2, 5


class Turn(NamedTuple):
    task: str
    slot: str
    text: str
    alternatives: list[str]
    value: str  # what the caller was asked to give
    is_listed: bool
    speaker: str


def _open(name):
    return gzip.open(Path(os.environ["NOISYFS_DATA_DIR"], "evi", name), "rt", encoding="utf-8")


def _is_listed(value):
    return Draws("listed", value).uniform() >= UNLISTED_SHARE


@cache
def listed_values():
    """The profiles' names and postcodes, less a fifth of each."""
    with _open("records.csv.gz") as file:
        rows = list(csv.DictReader(file))
    return {s: sorted(filter(_is_listed, {row[s] for row in rows})) for s in ("name", "postcode")}


def turns(is_tuning):
    """The turns of half of the callers. At the third attempt, callers were asked to spell."""
    with _open("turns.jsonl.gz") as file:
        rows = [row for row in map(json.loads, file) if row["slot"] != "dob"]
    return [
        Turn(
            TASKS[0 if row["slot"] == "postcode" else 1 if row["attempt"] == 2 else 2],
            row["slot"],
            row["hypothesis"],
            row["nbest"][1:],
            row["value"],
            _is_listed(row["value"]),
            row["speaker"],
        )
        for row in rows
        if (int(row["speaker"][:4], 16) % 2 == 0) == is_tuning
    ]


def preferred(turn, holds_value):
    """Five listed values for this caller, with or without the one that was given."""
    drawn = Draws("prefer", turn.value).sample(listed_values()[turn.slot], PREFERRED + 1)
    others = [value for value in drawn if value != turn.value]
    return {turn.slot: [turn.value] * holds_value + others[: PREFERRED - holds_value]}


def tuning_names():
    """A repair, and (text, alternatives, value, is_listed) for the tuning callers' plain names."""
    plain = [turn[2:6] for turn in turns(is_tuning=True) if turn.task == "Names" and turn.text]
    return noisyfs.Repair.from_values(listed_values()), plain


def _by_repair(repair, holds_value=None):
    def answer(turn):
        prefer = None if holds_value is None else preferred(turn, holds_value and turn.is_listed)
        result = repair.rewrite(turn.text, turn.alternatives, slot=turn.slot, prefer=prefer)
        found, suggested = (
            [each.value for each in part if each.slot == turn.slot]
            for part in (result.found, result.suggested)
        )
        return found, list(dict.fromkeys(found + suggested))

    return answer


def _by_look_up():
    """Look each hypothesis up, without its spaces."""

    def key(text):
        return "".join(filter(str.isalnum, text.lower()))

    tables = {slot: {key(v): v for v in values} for slot, values in listed_values().items()}

    def answer(turn):
        hits = (tables[turn.slot].get(key(text)) for text in (turn.text, *turn.alternatives))
        found = list(dict.fromkeys(filter(None, hits)))
        return found[:1], found

    return answer


def _by_rapidfuzz(turn):
    """Take the best match of the first hypothesis, with or without spaces."""

    def key(text):
        return utils.default_process(text).replace(" ", "")

    best = process.extract(turn.text, listed_values()[turn.slot], scorer=fuzz.ratio, processor=key)
    found = [value for value, score, _ in best if score]
    return found[:1], found


def table_row(name, asked, answers):
    """Score answers, each of which is what was resolved and what was ranked."""
    pairs = list(zip(asked, answers, strict=True))
    listed = [(turn.value, *answer) for turn, answer in pairs if turn.is_listed]
    unlisted = [(turn.value, *answer) for turn, answer in pairs if not turn.is_listed]
    shares = (
        [found == [value] for value, found, _ in listed],
        [value in ranked[:3] for value, _, ranked in listed],
        [bool(set(found) - {value}) for value, found, _ in listed],
        [bool(set(found) - {value}) for value, found, _ in unlisted],
    )
    return f"| {name} | " + " | ".join(f"{100 * mean(share):.1f}" for share in shares) + " |"


def _print_tables(is_tuning):
    repair, every = noisyfs.Repair.from_values(listed_values()), turns(is_tuning)
    methods = {
        "The repair": _by_repair(repair),
        "With `prefer`, value among them": _by_repair(repair, holds_value=True),
        "With `prefer`, value not among them": _by_repair(repair, holds_value=False),
        "Exact look-up": _by_look_up(),
        "rapidfuzz's best match": _by_rapidfuzz,
    }
    for task in TASKS:
        asked = [turn for turn in every if turn.task == task]
        count = sum(turn.is_listed for turn in asked)
        print(f"\n| {task}: {count} listed, {len(asked) - count} not ", end="")
        print(
            "| Resolved | In the first three | Wrong | Unlisted, made another |\n"
            + "|---" * 5
            + "|"
        )
        for name, answer in methods.items():
            print(table_row(name, asked, map(answer, asked)), flush=True)


_FIRST_ANSWER = """
import sys, time
from noisyfs import load_repair
start = time.perf_counter()
load_repair(sys.argv[1]).fix(sys.argv[2])
print(time.perf_counter() - start)
"""


def _milliseconds(call, arguments):
    times = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - start)
    return f"{1000 * median(times):.2f} ms"


def _print_speeds(count=100_000):
    """Time a repair of names whose words are nearly all distinct."""
    from wordfreq import top_n_list

    words = [w.title() for w in top_n_list("en", 320_000, "large")[30_000:] if w.isalpha()]
    draws = Draws("names")
    names = [f"{draws.choice(words)} {draws.choice(words)}" for _ in range(count + 2_000)]
    known, new = names[:count], names[count:]
    texts = [f"please put me through to {name[:-1]}er" for name in known[:300]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "repair.json")
        noisyfs.Repair.from_values({"name": known}).save(path)
        command = [sys.executable, "-c", _FIRST_ANSWER, path, texts[0]]
        seconds = median(float(subprocess.check_output(command)) for _ in range(3))
        repair = noisyfs.load_repair(path)
    print(f"Loading, and the first answer: {seconds:.2f} s")
    repair.fix(texts[0])
    batches = [{"name": new[n : n + 100]} for n in range(0, 1_000, 100)]
    timings = {
        "fix": (repair.fix, texts[100:200]),
        "fix, with five new preferred values": (
            lambda n: repair.fix(texts[n], prefer={"name": known[5 * n : 5 * n + 5]}),
            range(200, 300),
        ),
        "fix, of a spelled name": (repair.fix, ["-".join(name.upper()) for name in known[:50]]),
        "with_values, of 100": (repair.with_values, batches),
        "with_values, and its first answer": (
            lambda v: repair.with_values(v).fix(texts[0]),
            batches,
        ),
    }
    for name, (call, arguments) in timings.items():
        print(f"{name}: {_milliseconds(call, arguments)}")


@click.command(help=__doc__)
@click.option("--tuning", is_flag=True)
@click.option("--speed", is_flag=True)
def main(tuning, speed):
    _print_speeds() if speed else _print_tables(tuning)


if __name__ == "__main__":
    main()
