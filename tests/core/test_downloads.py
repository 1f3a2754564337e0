"""Model downloads through the Hub's real client, from a server that cuts them off."""

import hashlib
import json
import os
import random
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from noisyfs import NoisyfsError
from noisyfs.core.downloads import download
from tests.support.builders import COMMAND, write

CONTENT = random.Random(0).randbytes(300_000)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class CuttingHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{SHA256}"')
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        asked = self.headers.get("Range", "bytes=0-")[6:-1]
        start = int(asked) if self.server.has_ranges else 0
        self.server.starts += [start] * ("/resolve/" in self.path)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        self.wfile.write(CONTENT[start : self.server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), CuttingHub) as server:
        server.starts, server.cut_at, server.has_ranges = [], 100_000, True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_download_that_is_cut_off_fails_in_one_line_and_resumes(server):
    write("rows.jsonl", json.dumps({"text": "hello", "intent": "greet"}))
    place = {"HF_ENDPOINT": server.url, "HF_HOME": "hf", "HF_HUB_CACHE": "hf", "HF_TOKEN": "dummy"}

    def run():
        line = [*COMMAND, "transcribe", "rows.jsonl", "--asr-model", "someone/model"]
        return subprocess.run(line, env=os.environ | place, capture_output=True, text=True).stderr

    *_, error = lines = run().splitlines()
    assert len(lines) == 2 and "someone/model" in error and "again to resume" in error
    server.cut_at = None
    assert "config.json, line 1" in run()  # whole now, and these bytes are no JSON
    assert server.starts[:2] == [0, 100_000]
    assert next(Path("hf").glob("*/snapshots/*/config.json")).read_bytes() == CONTENT


def test_a_server_without_ranges_starts_again(server):
    arguments = server.url, Path("file"), lambda path: path.read_bytes() == CONTENT
    with pytest.raises(NoisyfsError, match="cut off"):
        download(*arguments, most_bytes=10**6)
    server.cut_at, server.has_ranges = None, False
    download(*arguments, most_bytes=10**6)
    assert Path("file").read_bytes() == CONTENT


def test_a_file_that_fails_its_check_is_not_kept(server):
    server.cut_at = None
    with pytest.raises(NoisyfsError, match="pinned hash"):
        download(server.url, Path("file"), lambda _: False, most_bytes=10**6)
    assert not [path for path in Path().iterdir() if path.stat().st_size]
