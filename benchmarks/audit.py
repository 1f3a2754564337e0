"""Measures `audit`: how well it predicts people, and what a rerun or a long list costs.

python -m benchmarks.audit people    needs NOISYFS_DATA_DIR
python -m benchmarks.audit repeat [CORPUS] [MORE OPTIONS OF AUDIT]
python -m benchmarks.audit catalogue [MORE OPTIONS OF AUDIT]
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import noisyfs
from noisyfs.core.files import cache_dir

_FEWEST_HEARINGS = 10
_SPOKEN = 150
_RUNS = 3


class NoNlu:
    """Whether a value is misheard does not depend on the NLU."""

    def parse(self, text: str) -> dict:
        return {"intent": None}


def break_rates(found: dict) -> dict[tuple[str, str], float]:
    """For each value that was heard often enough, the share of hearings in which it broke."""
    heard, broken = Counter(), Counter()
    for command in found["commands"]:
        for each in command["values"]:
            wording = (
                command["text"][each["start"] : each["end"]] if "end" in each else each["value"]
            )
            heard[each["slot"], wording.lower()] += len(command["cases"])
    for row in found["misheard_values"]:
        broken[row["slot"], row["value"].lower()] += row["broken"]
    return {key: broken[key] / count for key, count in heard.items() if count >= _FEWEST_HEARINGS}


def correlation(first: dict, second: dict) -> str:
    """Spearman's, over the values of both, with a 95% bootstrap interval."""
    pairs = np.array([(first[key], second[key]) for key in sorted(first.keys() & second.keys())])
    draws = np.random.RandomState(0).randint(len(pairs), size=(1_000, len(pairs)))
    low, high = np.nanquantile([spearmanr(pairs[draw])[0] for draw in draws], [0.025, 0.975])
    return f"{spearmanr(pairs)[0]:.2f} ({low:.2f} to {high:.2f}) over {len(pairs)} values"


def people() -> None:
    """Synthetic speech of the barista agent's examples, against recordings of people's orders."""
    data = Path(os.environ["NOISYFS_DATA_DIR"])
    agent = noisyfs.read_corpus(data / "formats/dialogflow/barista_432.zip")
    real = noisyfs.audit(agent, model=NoNlu(), audio=data / "barista/labels.json")
    print(f"People: value survival {real['heard']['value_survival']}")
    labels = sorted(json.loads((data / "barista/labels.json").read_text()).items())
    rows = [{"audio": str(data / "barista/clips" / name), **label} for name, label in labels]
    halves = []
    with tempfile.TemporaryDirectory() as folder:
        for half in (rows[::2], rows[1::2]):
            (manifest := Path(folder, "half.jsonl")).write_text("\n".join(map(json.dumps, half)))
            halves.append(break_rates(noisyfs.audit(agent, model=NoNlu(), audio=manifest)))
    print(f"One half of the people against the other: rank correlation {correlation(*halves)}")
    for presets in (["clean"], None):
        found = noisyfs.audit(
            agent, model=NoNlu(), presets=presets, max_utterances=_SPOKEN, max_values=0
        )
        rates, truth = break_rates(found), break_rates(real)
        shared = sorted(rates.keys() & truth.keys())
        worst, truly = (sorted(shared, key=each.get)[-10:] for each in (rates, truth))
        print(
            f"{', '.join(found['presets'])}: value survival {found['heard']['value_survival']}, "
            f"rank correlation {correlation(rates, truth)}; "
            f"{len(set(worst) & set(truly))} of people's 10 worst values are among its 10 worst"
        )


class Instant(BaseHTTPRequestHandler):
    """An endpoint that takes as little time as can be, so that none of the audit's hides in it."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    requests: list[bytes] = []  # noqa: RUF012

    def do_POST(self) -> None:
        self.requests.append(self.rfile.read(int(self.headers["Content-Length"])))
        body = b'{"intent": {"name": "none"}, "entities": []}'
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


def repeat(corpus: str = "demo", *options: str) -> None:
    """Time whole `audit` processes, beside the same requests from a bare loop."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Instant)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "noisyfs", "audit", corpus, *options, "--json"]
        command += ["--endpoint", f"http://127.0.0.1:{server.server_port}"]
        command += ["--out", f"{folder}/audit.html", "--junit", f"{folder}/junit.xml"]
        baseline = Path(folder, "baseline.json")
        baseline.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        cases = sum(len(each["cases"]) for each in json.loads(baseline.read_bytes())["commands"])
        requests, connection = list(Instant.requests), HTTPConnection(*server.server_address)
        started = time.perf_counter()
        for body in requests:
            connection.request("POST", "/model/parse", body)
            connection.getresponse().read()
        print(f"{cases:,} cases; {len(requests):,} requests: {time.perf_counter() - started:.2f} s")
        for name, more in (("Again", []), ("With --baseline", ["--baseline", str(baseline)])):
            wall, cpu = min(_timed([*command, *more]) for _ in range(_RUNS))
            print(f"{name}: {wall:.2f} s ({cpu:.2f} s of CPU)")
        print(f"The page: {Path(folder, 'audit.html').stat().st_size / 1e6:.1f} MB")


def catalogue(*options: str) -> None:
    """Time the default audit of 20 examples with 100 listed names and with 100,000, uncached."""
    draw = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    names = dict.fromkeys("".join(draw.choices(syllables, k=3)).title() for _ in range(125_000))
    demo = noisyfs.read_corpus("demo")
    intents = ("transfer_money", "set_alarm")
    rows = [row for intent in intents for row in [r for r in demo if r.intent == intent][:10]]
    graphs, times = cache_dir() / "graphs", []
    for size in (100, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "graphs").symlink_to(graphs)
            os.environ["NOISYFS_CACHE_DIR"] = folder
            noisyfs.write_corpus(rows, corpus := f"{folder}/nlu.yml")
            lines = ["slot,value", *(f"payee,{name}" for name in list(names)[:size])]
            (table := Path(folder, "payees.csv")).write_text("\n".join(lines))
            command = [sys.executable, "-m", "noisyfs", "audit", corpus, "--catalogue", str(table)]
            times.append(_timed([*command, "--out", f"{folder}/audit.html", *options]))
        print(f"{len(lines) - 1:,} values: {times[-1][0]:.1f} s ({times[-1][1]:.1f} s of CPU)")
    print(f"Ratio: {times[1][0] / times[0][0]:.2f} ({times[1][1] / times[0][1]:.2f} in CPU)")


def _timed(command: list[str]) -> tuple[float, float]:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2])


if __name__ == "__main__":
    {"people": people, "repeat": repeat, "catalogue": catalogue}[sys.argv[1]](*sys.argv[2:])
