"""Measures `serve` under load: short requests beside idle and long ones, and memory over time.

    python -m benchmarks.load FOLDER stall
    python -m benchmarks.load FOLDER memory [REQUESTS]

FOLDER keeps a model and a repair of the demo corpus. No text is sent twice, so no cache answers.
"""

import random
import sys
import threading
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil

import noisyfs
from noisyfs.core.markdown import table
from noisyfs.language import ENGLISH
from noisyfs.speech.audio import SAMPLE_RATE, encode
from tests.support.serve import connect, converse, recording_events, running, send, spoken

CORPUS = noisyfs.read_corpus("demo")
WAV = {"Content-Type": "audio/wav"}
ROUNDS, PER_ROUND = 3, {"text": 25, "audio": 4}


def texts(seed):
    """The corpus's requests, each with a rare word and a made-up one."""
    draw, words = random.Random(seed), list(ENGLISH.frequencies())[5_000:100_000]
    while True:
        tokens = draw.choice(CORPUS).text.split()
        for word in draw.choice(words), "".join(draw.choices("abdefiklmnoprstu", k=7)):
            tokens.insert(draw.randint(0, len(tokens)), word)
        yield " ".join(tokens)


def post(url, body, **headers):
    status, found = send(url, body, **headers)
    assert status == 200, found


def senders(server):
    """For each route, what it takes and a function that sends one short request."""
    fresh = texts(time.time())
    clips = cycle([spoken(row.text) for row in list(CORPUS)[::100][: PER_ROUND["audio"]]])

    def over_wyoming():
        assert converse(server.wyoming, recording_events(next(clips)))[0].type == "transcript"

    def as_file():
        post(f"{server.url}/v1/audio/transcriptions", encode(next(clips), "WAV"), **WAV)

    return {
        "/model/parse": ("text", lambda: post(f"{server.url}/model/parse", {"text": next(fresh)})),
        "/fix": ("text", lambda: post(f"{server.url}/fix", {"text": next(fresh)})),
        "/v1/audio/transcriptions": ("audio", as_file),
        "Wyoming": ("audio", over_wyoming),
    }


def milliseconds(request):
    start = time.perf_counter()
    request()
    return 1000 * (time.perf_counter() - start)


def stall(server):
    routes, filler = senders(server), texts(time.time() + 1)
    speech = np.concatenate([spoken(row.text) for row in list(CORPUS)[::40]])
    minute = encode(np.resize(speech, 60 * SAMPLE_RATE), "WAV")
    long_requests = {
        "5,000 characters": lambda: post(
            f"{server.url}/model/parse",
            {"text": " ".join(next(filler) for _ in range(200))[:5_000]},
        ),
        "60 seconds": lambda: post(f"{server.url}/model/parse", minute, **WAV),
    }
    for name, request in long_requests.items():
        print(f"{name}, alone: {milliseconds(request):.0f} ms")
    times = {(route, is_loaded): [] for route in routes for is_loaded in (False, True)}

    def time_each(is_loaded):
        for route, (kind, request) in routes.items():
            times[route, is_loaded] += [milliseconds(request) for _ in range(PER_ROUND[kind])]

    def repeat(request, stop):
        while not stop.is_set():
            request()

    for _ in range(ROUNDS):
        time_each(False)
        with ExitStack() as stack:
            for address in [server.url, server.wyoming] * 100:
                stack.enter_context(connect(address))
            stop = threading.Event()
            for request in long_requests.values():
                (thread := threading.Thread(target=repeat, args=(request, stop))).start()
                stack.callback(thread.join)
            stack.callback(stop.set)
            time.sleep(0.1)
            time_each(True)
    lines = []
    for route in routes:
        usual, loaded = (np.quantile(times[route, each], [0.5, 0.95]) for each in (False, True))
        cells = ["{:.1f}, {:.0f}".format(*each) for each in (usual, loaded)]
        lines.append([route, *cells, "{:.1f}, {:.1f}".format(*(loaded / usual))])
    print(table(["Median and 95th percentile, ms", "Usual", "Under load", "Ratio"], lines))


def memory(server, requests="20000"):
    """Of each 200 requests, 50 go to the model, 148 to `/fix`, and one to each route for audio."""
    parse, fix, *recordings = (request for _, request in senders(server).values())
    turns = cycle([*recordings, *([parse, fix, fix, fix] * 50)[:-2]])
    process = psutil.Process(server.process.pid)
    for number in range(1, int(requests) + 1):
        next(turns)()
        if number % 1_000 == 0:
            print(f"{number:,} requests: {process.memory_info().rss / 2**20:.0f} MB", flush=True)


def main(folder, trial, *arguments):
    model, repair = Path(folder, "model"), Path(folder, "repair.json")
    if not repair.exists():
        noisyfs.load_model().fit(CORPUS).save(model)
        noisyfs.Repair.from_corpus(CORPUS).save(repair)
    with running("--model", model, "--repair", repair, "--wyoming-port", "0") as server:
        {"stall": stall, "memory": memory}[trial](server, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
