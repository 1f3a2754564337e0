"""Real voice frameworks as clients of `serve`. Each needs an environment of its own."""

import os
import subprocess
from pathlib import Path

import pytest

import noisyfs
import tests.support.serve as served
from noisyfs.speech.audio import encode
from tests.support.nlu import Keywords
from tests.support.rasa import RASA, needs_rasa

CLIENTS = Path(served.__file__).with_name("clients")


def lines_from(python, client, *arguments):
    quiet = {"PYTHONPATH": "", "RASA_TELEMETRY_ENABLED": "false", "OTEL_SDK_DISABLED": "true"}
    command = [python, CLIENTS / f"as_{client}.py", *arguments]
    done = subprocess.run(command, env=os.environ | quiet, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize(("client", "requests"), [("livekit", 3), ("pipecat", 1)])
def test_a_voice_framework_takes_serve_as_its_recogniser(request, client, requests):
    variable = f"NOISYFS_{client.upper()}_PYTHON"
    if not (python := os.environ.get(variable)):
        pytest.skip(f"{variable} does not name a Python that has {client} with its OpenAI plugin")
    Path("order.wav").write_bytes(encode(served.spoken("A large latte with soy milk."), "WAV"))
    heard = lines_from(python, client, f"{request.getfixturevalue('cafe').url}/v1", "order.wav")
    assert ["latte with soy milk" in text for text in heard] == [True] * requests, heard


@needs_rasa
def test_rasa_takes_serve_as_its_nlu_server():
    python, texts = Path(RASA).with_name("python"), ["are you open", '/fly{"city": "Oslo"}']
    pipeline = noisyfs.Pipeline(nlu=Keywords({"open": "faq/hours"}))
    with served.in_thread(pipeline, token="dummy-token") as server:
        found = lines_from(python, "rasa", server.url, "dummy-token", *texts)
    assert found == ["faq utter_faq/hours", "fly None Oslo"]
