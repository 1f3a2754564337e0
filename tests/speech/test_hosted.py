"""`--asr URL`, against a stand-in that also throttles, hangs and answers nonsense."""

import time
from pathlib import Path

import pytest
from werkzeug import Response

import noisyfs
from noisyfs import NoisyfsError
from noisyfs.speech.audio import as_samples
from tests.support.builders import marked
from tests.support.openai_services import as_if_remote, service
from tests.support.speech import Silence

ROWS = [
    marked(f"call [{name}](contact)", "call") for name in ("Ana", "Bo", "Cy", "Di", "Ed", "Flo")
]
KEY = "sk-s3cret-0123456789"


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch, empty_cache):
    monkeypatch.setattr("noisyfs.core.http.client._FIRST_WAIT_S", 0.0001)
    monkeypatch.delenv("NOISYFS_ASR_KEY", raising=False)
    empty_cache()


def hear(url, rows=ROWS, **options):
    speech = noisyfs.Speech(tts=Silence(), asr=url, **{"asr_model": "m"} | options)
    return noisyfs.transcribe(rows, speech)


def test_clips_go_a_few_at_a_time_through_throttling_and_only_once():
    def answer(_):
        time.sleep(0.02)
        is_throttled = len(server.requests) < 4
        return (
            Response("", 429, {"Retry-After": "0.01"}) if is_throttled else {"text": " call Bo\n"}
        )

    with service(answer) as server:
        first = hear(server.url, workers=2)
        sent = len(server.requests)
        assert hear(server.url) == first and len(server.requests) == sent
        hear(server.url, ROWS[:1], asr_model="another")
    assert server.most_at_once == 2 and len(server.requests) == sent + 1
    assert "call Bo" in first[0].values()
    request = server.requests[0]
    assert len(as_samples(request.pop("file"))) >= 3_200
    assert request.pop("authorization") is None
    assert request == {"language": "en", "model": "m", "response_format": "json"}


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (lambda: time.sleep(0.5), r"no answer in 0\.2 s"),
        (lambda: Response("", 503), "tried 4 times"),
        (lambda: Response("", 401), "NOISYFS_ASR_KEY"),
        (lambda: Response("", 413), "6 of 6 clips failed"),
        (lambda: Response("call Bo"), "not JSON"),
        (lambda: {"error": "failed to read audio"}, "no `text`.*failed to read audio"),
        (lambda: {"text": None}, "no `text`"),
    ],
)
def test_a_failure_is_an_error_and_is_not_cached_as_silence(monkeypatch, response, cause):
    with service(lambda _: response()) as server:
        with monkeypatch.context() as patch, pytest.raises(NoisyfsError, match=cause):
            patch.setattr("noisyfs.speech.hosted._TIMEOUT_S", 0.2 if "no answer" in cause else 30)
            hear(server.url)
        server.answer = lambda _: {"text": "call Bo"}
        assert all("call Bo" in row.values() for row in hear(server.url))


def test_off_loopback_it_asks_first_keeps_the_result_and_stores_no_key(
    monkeypatch, cli, empty_cache, caplog
):
    folder = empty_cache()
    monkeypatch.setenv("NOISYFS_ASR_KEY", KEY)
    noisyfs.write_corpus(ROWS, "calls.jsonl")
    with service(lambda _: {"text": "call Bo"}) as server:
        url = as_if_remote(server, monkeypatch)
        line = f"transcribe calls.jsonl --tts tests.support.speech:Silence --asr {url}"
        assert "6 requests to https://provider.example/v1/audio" in cli(line, "--dry-run").output
        assert "Use --yes" in cli(line, "--max-cost", 50, code=1).stderr and not server.requests
        output = cli(line, "--yes", "--out", "heard.jsonl").output
        cli("cache --clear")
        cli(line)
    assert [request["authorization"] for request in server.requests] == [f"Bearer {KEY}"] * 6
    written = [path.read_bytes() for path in (*folder.glob("*.sqlite"), Path("heard.jsonl"))]
    assert b"s3cret" not in b"".join(written) + (output + caplog.text).encode()
