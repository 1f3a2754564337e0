"""Wyoming's own client against `serve`."""

import numpy as np
import pytest
from wyoming.audio import AudioChunk
from wyoming.event import Event
from wyoming.info import Describe, Info

import noisyfs
from noisyfs.speech.audio import resample
from tests.support.repairs import CAFE
from tests.support.serve import connect, converse, in_thread, recording_events, spoken

ORDER = "Can I get a twelve ounce cappuccino with soy milk?"


def test_it_describes_itself_as_home_assistant_expects_and_stays_on_loopback(cafe):
    info, pong = converse(cafe.wyoming, [Event("unheard-of"), Describe().event()], [Event("ping")])
    (program,) = Info.from_event(info).asr
    assert program.installed and [m.languages for m in program.models if m.installed] == [["en"]]
    assert pong.type == "pong" and cafe.wyoming.startswith("tcp://127.0.0.1:")


def test_one_connection_may_bring_several_recordings_at_any_rate(cafe):
    first, second, empty = converse(
        cafe.wyoming,
        recording_events(spoken(ORDER), language="en-US"),
        recording_events(resample(spoken(ORDER), 16_000, 22_050), 22_050),
        recording_events(np.zeros(0)),
    )
    assert first.type == "transcript" and empty.data["text"] == ""
    assert all("cappuccino with soy milk" in each.data["text"] for each in (first, second))


def test_names_and_terms_are_preferred(monkeypatch):
    preferred, hear = [], noisyfs.Pipeline.hear

    def spy(pipeline, *_, prefer, **__):
        preferred.append(prefer)
        return hear(pipeline, "hi")

    monkeypatch.setattr(noisyfs.Pipeline, "hear", spy)
    hints = {"transcript_names": ["Latte"], "transcript_terms": ["large", "dim"]}
    with in_thread(noisyfs.Pipeline(repair=CAFE)) as server:
        converse(server.wyoming, recording_events(np.zeros(99), **hints))
    assert preferred[-1] == {"drink": ["latte"], "size": ["large"]}


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (recording_events(np.zeros(99), language="de"), "hears English"),
        (recording_events(np.zeros(99), transcript_names="latte"), "must be lists"),
        (recording_events(np.zeros(70 * 8_000), 8_000), "limit is 60 seconds"),
        (recording_events(np.zeros(99), 2**40), "cannot read audio"),
        ([AudioChunk(16_000, 9, 1, b"..").event()], "needs its `rate`"),
        ([AudioChunk(rate, 2, 1, b"..").event() for rate in (8_000, 16_000)], "format changed"),
    ],
    ids=range(6),
)
def test_a_bad_request_gets_an_error_event(cafe, events, cause):
    (reply,) = converse(cafe.wyoming, events)
    assert reply.type == "error" and cause in reply.data["text"]


@pytest.mark.parametrize(
    "line",
    [b"GET / HTTP/1.1", b"[1]", b"{}", b'{"type": "ping", "data": 5}', b"[" * 9_000, b"x" * 99_000],
    ids=range(6),
)
def test_what_is_not_wyoming_is_hung_up_on(cafe, line):
    with connect(cafe.wyoming) as client:
        client.sendall(line + b"\n")
        try:
            assert client.recv(9) == b""
        except ConnectionResetError:
            assert len(line) > 2**16  # it hung up before all of that was read


def test_a_huge_event_is_refused_before_it_is_sent(cafe):
    with connect(cafe.wyoming) as client:
        client.sendall(b'{"type": "audio-chunk", "payload_length": 9999999999}\n')
        assert b"the limit is" in client.makefile("rb").read()
