"""Small inputs for tests."""

import json
import subprocess
import sys
import time
from pathlib import Path

from hypothesis import strategies as st

import noisyfs
from noisyfs.core.spans import spans_of, tags_of
from noisyfs.corpus.builtin import builtin_corpora
from noisyfs.corpus.formats.markup import parse_rasa
from noisyfs.language import ENGLISH

DEMO = noisyfs.read_corpus("demo")
DEMO_TEST_ROWS = [row for row in DEMO if row.intent in builtin_corpora()["demo"]["intents"]["test"]]
COMMAND = [sys.executable, "-m", "noisyfs"]


def marked(text, intent="intent", id="", language=ENGLISH):
    return noisyfs.Utterance.from_pieces(parse_rasa(text), intent, id, language=language)


def numbered_corpus(intents, rows):
    return [
        marked(f"do thing {i} with [item {n}](slot{n % 3})", f"intent{i}")
        for i in range(intents)
        for n in range(rows)
    ]


def garbled(text):
    return text.replace(" to ", " two ").replace("a", "e", 1)


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_rows(name, rows):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def read_rows(text):
    return [json.loads(line) for line in text.splitlines()]


def tag_lists(length, labels="xyz"):
    """Any tags, legal or not."""
    tags = ["O", "O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]
    return st.lists(st.sampled_from(tags), min_size=length, max_size=length)


def legal_tags(length, labels="xyz"):
    return tag_lists(length, labels).map(lambda tags: tags_of(spans_of(tags), length))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


def kill_when(arguments, condition):
    """Start noisyfs, and kill it with no warning as soon as `condition` holds."""
    with subprocess.Popen([*COMMAND, *map(str, arguments)]) as process:
        try:
            wait_until(lambda: condition() or process.poll() is not None)
            assert process.poll() is None, "the command ended before it could be killed"
        finally:
            process.kill()
