"""Clients that idle, stall, hang up or ask for much must not hold up the others."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from wyoming.event import write_event

import noisyfs
from noisyfs.assistant.serve import limits
from noisyfs.speech.audio import encode
from tests.support.serve import connect, converse, in_thread, recording_events, send

WAV = {"Content-Type": "audio/wav"}


def clip(seconds):
    return encode(np.zeros(seconds * 16_000), "WAV")


def until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Held(noisyfs.Recogniser):
    """A recogniser and an NLU that finish nothing long until they are let go."""

    thread_safe = True
    settings = property(lambda _: {"engine": "held"})

    def __init__(self):
        self.started, self.go = [], threading.Event()

    def recognise(self, clip):
        self.started.append(seconds := len(clip.samples) // 16_000)
        assert seconds <= limits.LONG_AUDIO_SECONDS or self.go.wait(60)
        return f"{seconds} seconds"

    def parse(self, text):
        assert text != "crash"
        return {"intent": "chat"}


@pytest.fixture
def held(monkeypatch):
    monkeypatch.setattr("noisyfs.assistant.serve.service.core_count", lambda: 2)
    engine = Held()
    with in_thread(noisyfs.Pipeline(engine, nlu=engine)) as server:
        server.engine = engine
        yield server
        engine.go.set()


def assert_short_requests_are_answered(server):
    assert send(f"{server.url}/health")[0] == 200
    assert send(f"{server.url}/model/parse", {"text": "hi"})[1]["intent"]["name"] == "chat"
    assert send(f"{server.url}/v1/audio/transcriptions", clip(1), **WAV)[1]["text"] == "1 seconds"
    assert converse(server.wyoming, recording_events(np.zeros(16_000)))[0].type == "transcript"


def test_short_requests_pass_idle_connections_and_long_requests(held):
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for address in [held.url, held.wyoming] * 100:
            stack.enter_context(connect(address))
        recording = pool.submit(send, f"{held.url}/fix", clip(60), **WAV)
        until(lambda: 60 in held.engine.started)
        text = pool.submit(send, f"{held.url}/model/parse", {"text": "word " * 1_000})
        assert_short_requests_are_answered(held)
        assert not recording.done()
        held.engine.go.set()
        assert (recording.result()[1]["text"], text.result()[0]) == ("60 seconds", 200)


def test_a_client_that_sends_nothing_or_stalls_is_dropped(held, monkeypatch):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.5)
    monkeypatch.setattr(limits, "UPLOAD_SECONDS", 0.2)
    head = b"POST /fix HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
    starts = [(held.url, start) for start in (b"", head, head + b"\r\n{")]
    starts += [(held.wyoming, start) for start in (b"", b'{"type": "audio-start"}\n{')]
    clients = [connect(address) for address, _ in starts]
    for client, (_, start) in zip(clients, starts, strict=True):
        client.sendall(start)
    replies = [client.makefile("rb").read()[:12] for client in clients]
    assert replies == [b"", b"", b"HTTP/1.1 408", b"", b""]


def test_past_the_limit_the_oldest_idle_connection_makes_room(held, monkeypatch):
    monkeypatch.setattr(limits, "MOST_WAITING_CONNECTIONS", 5)
    monkeypatch.setattr(limits, "IDLE_SECONDS", 600)
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(held.url)) for _ in range(8)]
        assert clients[0].recv(1) == b""
        assert_short_requests_are_answered(held)


def test_a_recording_whose_client_has_gone_is_never_recognised(held):
    lane = held.service._long
    with ThreadPoolExecutor() as pool:
        first = pool.submit(send, f"{held.url}/fix", clip(13), **WAV)
        until(lambda: held.engine.started)
        with connect(held.url) as web, connect(held.wyoming) as wyoming:
            head = "POST /fix HTTP/1.1\r\nHost: localhost\r\nContent-Type: audio/wav\r\n"
            web.sendall(f"{head}Content-Length: {len(clip(14))}\r\n\r\n".encode() + clip(14))
            with wyoming.makefile("wb") as file:
                for event in recording_events(np.zeros(15 * 16_000)):
                    write_event(event, file)
            until(lambda: lane._callers == 3)
        until(lambda: lane._callers == 1)
        held.engine.go.set()
        assert first.result()[0] == send(f"{held.url}/fix", clip(16), **WAV)[0] == 200
    assert held.engine.started == [13, 16]


def test_a_full_lane_or_memory_turns_away_only_its_own_kind(held, monkeypatch):
    monkeypatch.setattr(limits, "MOST_WAITING_REQUESTS", 1)
    monkeypatch.setattr(limits, "MOST_UPLOADING_BYTES", len(clip(15)))
    with ThreadPoolExecutor() as pool:
        pool.submit(send, f"{held.url}/fix", clip(13), **WAV)
        until(lambda: held.engine.started)
        assert send(f"{held.url}/fix", {"text": "word " * 999})[0] == 503
        assert converse(held.wyoming, recording_events(np.zeros(48_000)))[0].type == "error"
        assert_short_requests_are_answered(held)
        held.engine.go.set()


def test_a_failure_reaches_only_the_request_that_caused_it(held):
    texts = ["hi", "crash"] * 12
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda text: send(f"{held.url}/model/parse", {"text": text}), texts)
        assert [status == 200 for status, _ in found] == [text == "hi" for text in texts]
