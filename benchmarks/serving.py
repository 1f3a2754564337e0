"""Times `noisyfs serve` beside Rasa's DIET, over HTTP on loopback, on 15 intents x 20 of SLURP.

    NOISYFS_RASA=.../rasa NOISYFS_DATA_DIR=... python -m benchmarks.serving FOLDER [--only-train]

FOLDER keeps the models. No text is sent twice, so no cache answers. Run it on an idle machine.
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

import noisyfs
from noisyfs.assistant.acceptance import is_accepted, label_of
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import Draws
from noisyfs.core.markdown import table
from noisyfs.models.answers import read_answer
from tests.support import rasa, serve

SLURP = Path(os.environ["NOISYFS_DATA_DIR"], "formats/slurp/devel.jsonl")
CLIENTS, ROUNDS, WARM_UP = 8, 4, 100
ENCODERS = {"default": None, "small": "small"}


def ask(url, texts):
    """Each request's milliseconds and answer, on one connection."""
    connection, found = HTTPConnection(urlsplit(url).netloc), []
    for text in texts:
        start = time.perf_counter()
        connection.request("POST", "/model/parse", json.dumps({"text": text}))
        response = connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        found.append((1000 * (time.perf_counter() - start), json.loads(body)))
    return found


def at_once(url, texts):
    with ThreadPoolExecutor(CLIENTS) as pool:
        parts = pool.map(lambda n: ask(url, texts[n::CLIENTS]), range(CLIENTS))
        return [each for part in parts for each in part]


def in_turns(urls, texts, send):
    """The servers take turns, so that a change in the machine's pace slows both alike."""
    found = {name: [] for name in urls}
    for part in np.array_split(texts, ROUNDS):
        for name, url in urls.items():
            found[name] += send(url, part.tolist())
    return found


def main(folder, only_train):
    corpus = noisyfs.read_corpus(SLURP)
    distinct = Draws("serving").sample(list({r.tokens: r for r in corpus}.values()), len(corpus))
    groups = sorted(grouped(distinct, lambda row: row.intent).values(), key=len)[-15:]
    support, queries = ([r for rows in groups for r in rows[n : n + 20]] for n in (0, 20))
    used = {*support, *queries}
    others = [row.text for row in distinct if row not in used]
    if not (folder / "models/nlu.tar.gz").exists():
        noisyfs.write_corpus(support, folder / "nlu.yml")
        rasa.train(folder / "nlu.yml", folder, rasa.DIET)
    for name, encoder in ENCODERS.items():
        if not (folder / name).exists():
            model = noisyfs.load_model(encoder=encoder)
            model.fit(noisyfs.read_corpus(folder / "nlu.yml")).save(folder / name)
    if only_train:
        return
    with ExitStack() as stack:
        urls = {n: stack.enter_context(serve.running("--model", folder / n)).url for n in ENCODERS}
        urls["Rasa"] = stack.enter_context(rasa.running(folder.resolve() / "models/nlu.tar.gz"))
        in_turns(urls, others[:WARM_UP], ask)
        alone = in_turns(urls, [row.text for row in queries], ask)
        together = in_turns(urls, others[WARM_UP : WARM_UP + 480], at_once)
    labels, lines = [label_of(row, corpus.catalogue) for row in queries], []
    for name in urls:
        pairs = zip(labels, (read_answer(answer) for _, answer in alone[name]), strict=True)
        acceptance = 100 * np.mean([is_accepted(*pair, corpus.language) for pair in pairs])
        times = [[ms for ms, _ in found[name]] for found in (alone, together)]
        cells = ["{:.1f}, {:.0f}".format(*np.quantile(each, [0.5, 0.99])) for each in times]
        lines.append([name, f"{acceptance:.1f}", *cells])
    print(table(["Median and 99th percentile, ms", "Acceptance", "1 client", "8 clients"], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--only-train" in sys.argv)
