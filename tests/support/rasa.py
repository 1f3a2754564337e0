"""Trains and serves real Rasa on loopback. NOISYFS_RASA names its executable."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

RASA = os.environ.get("NOISYFS_RASA")
needs_rasa = pytest.mark.skipif(not RASA, reason="NOISYFS_RASA does not name Rasa's executable")

# Trains in seconds, and learns its examples by heart.
QUICK = [
    {"name": "WhitespaceTokenizer"},
    {"name": "CountVectorsFeaturizer"},
    {"name": "LogisticRegressionClassifier"},
    {"name": "CRFEntityExtractor", "L1_c": 0.0, "L2_c": 0.01},
    {"name": "EntitySynonymMapper"},
]
# Rasa's default pipeline, less its response selector and fallback.
DIET = [
    *({"name": name} for name in ("WhitespaceTokenizer", "RegexFeaturizer")),
    *({"name": name} for name in ("LexicalSyntacticFeaturizer", "CountVectorsFeaturizer")),
    {"name": "CountVectorsFeaturizer", "analyzer": "char_wb", "min_ngram": 1, "max_ngram": 4},
    {"name": "DIETClassifier", "epochs": 100, "constrain_similarities": True},
    {"name": "EntitySynonymMapper"},
]
_ENVIRONMENT = {"RASA_TELEMETRY_ENABLED": "false", "PYTHONPATH": ""}


def train(data, folder, pipeline=QUICK):
    """Train an NLU model on a file or a folder of them, and return the model's path."""
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    config = {
        "recipe": "default.v1",
        "assistant_id": "test",
        "language": "en",
        "pipeline": pipeline,
    }
    (folder / "config.yml").write_text(json.dumps(config))
    command = [RASA, "train", "nlu", "--nlu", Path(data).resolve(), "--fixed-model-name", "nlu"]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | _ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "conflicting synonym" not in done.stderr, done.stderr
    return folder / "models/nlu.tar.gz"


def _is_up(url):
    try:
        return bool(parse(url, "hello"))
    except OSError:
        return False


@contextmanager
def running(model, seconds=600):
    """Yield the URL of the model's `/model/parse`, once it answers."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [RASA, "run", "--enable-api", "-m", model, "-i", "127.0.0.1", "-p", str(port)]
    url, log = f"http://127.0.0.1:{port}/model/parse", model.with_name("server.log")
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, cwd=model.parent, env=os.environ | _ENVIRONMENT, stdout=output, stderr=output
        ) as server,
    ):
        try:
            deadline = time.monotonic() + seconds
            while not _is_up(url):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def parse(url, text):
    """Rasa's answer to a text."""
    with urllib.request.urlopen(url, json.dumps({"text": text}).encode(), timeout=60) as response:
        return json.load(response)
