"""The error channel's speed, beside that of the speech that it stands in for.

python -m benchmarks.channel speed
python -m benchmarks.channel default    # learn a new shipped channel, which changes hashes
"""

import argparse
import os
import tempfile
import time

import noisyfs
from noisyfs.channel.model import DEFAULT_FILE
from noisyfs.core.hashing import Draws
from noisyfs.language import ENGLISH
from noisyfs.models.recommended.practice import practice_corpus
from noisyfs.speech.engines import round_trip

SPOKEN, SIMULATED = 100, 3_000


def default():
    """In one voice, which leaves the other default voice unseen for measurements."""
    rows = [row for group in practice_corpus().values() for r in group.values() for row in r[:32]]
    heard = noisyfs.transcribe(rows, noisyfs.Speech(voices=["en_US-john-medium"]))
    noisyfs.learn_channel((row["reference"], row["hypothesis"]) for row in heard).save(
        DEFAULT_FILE, overwrite=True
    )


def speed():
    """Models and word lists are loaded first on both sides; no text has been seen by either."""
    texts = sorted({row.text for row in noisyfs.read_corpus("snips")})
    texts = Draws("speed").sample(texts, SPOKEN + SIMULATED)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NOISYFS_CACHE_DIR"] = cache
        trip, channel = round_trip(noisyfs.Speech(), ENGLISH), noisyfs.Channel.load()
        trip.hear([trip.request("warming up")])
        channel.hear("warming zorblat quuxes", strength=30)
        start = time.perf_counter()
        trip.hear([trip.request(text) for text in texts[:SPOKEN]])
        real, start = SPOKEN / (time.perf_counter() - start), time.perf_counter()
        for text in texts[SPOKEN:]:
            channel.hear(text)
        simulated = SIMULATED / (time.perf_counter() - start)
    print(f"Speech on all cores: {real:.2f}/s. The channel on one: {simulated:,.0f}/s.")
    print(f"The channel is {simulated / real:,.0f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "default"])
    {"speed": speed, "default": default}[parser.parse_args().what]()
