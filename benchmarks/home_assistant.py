"""Times `serve` beside wyoming-faster-whisper, and counts the commands that hassil understands.

    python -m benchmarks.home_assistant PYTHON CHECKPOINT [EVERY]

PYTHON has wyoming-faster-whisper, and CHECKPOINT is `base.en` converted for it, in 8 bits. Each
clip goes to the servers in turn, and is timed from `audio-stop` to the transcript. EVERY takes only
each nth clip. The home and the synthetic commands are model-written; the recordings are those of
`speech/commands` in NOISYFS_DATA_DIR.
"""

import csv
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from wyoming.event import read_event, write_event

import noisyfs
from benchmarks.outside import DATA
from noisyfs.core.cores import core_count
from noisyfs.core.markdown import table
from noisyfs.language import ENGLISH
from noisyfs.speech.audio import as_samples
from noisyfs.speech.piper.engine import Piper
from tests.support.serve import connect, recording_events, running

HOME = {
    "area": "Kitchen, Office, Living Room, Mudroom, Sunroom, Lanai, Scullery, Foyer, Nook",
    "light": "Bed Light, Standing Light, Nanoleaf, Govee Strip, Sconces, Niamh's Lamp, Hue Go",
    "switch": "Keurig, Sous Vide, Dehumidifier, Indoor Camera, Towel Rail",
    "fan": "Dyson, Vornado, Upstairs Fan",
    "media_player": "TV, Sonos Arc, Roku, Chromecast",
    "climate": "EcoBee",
    "lock": "Front Door",
    "cover": "Garage Door, Velux",
    "sensor": "Outdoor Humidity",
    "scene": "Mood Lighting, Hygge",
    "script": "Party Time",
    "weather": "New York",
}
SAID = {
    "turn on the {}": "Nanoleaf, Govee Strip, Sconces, Keurig, Dyson, Towel Rail, Indoor Camera",
    "turn off the {}": "Hue Go, Sous Vide, Dehumidifier, Vornado, Upstairs Fan, Roku, Keurig",
    "turn off {}": "Niamh's Lamp",
    "turn on the lights in the {}": "Mudroom, Sunroom, Lanai, Scullery, Foyer, Nook",
    "pause the {}": "Sonos Arc, Chromecast",
    "open the {}": "Velux",
    "activate {}": "Hygge",
}
# Devices that this home lacks. Acting on any of these commands is a mistake.
ABSENT = {"turn off the {}": "outdoor camera, downstairs fan, red light, humidifier, landing light"}


def clips():
    """Each clip's group, its words and its samples."""
    folder = DATA / "speech/commands/en"
    for row in map(json.loads, (folder / "index.jsonl").read_text().splitlines()):
        yield "recorded", row["reference"], as_samples(folder / row["audio"])
    piper = Piper(language=ENGLISH)
    for group, commands in (("synthetic", SAID), ("absent", ABSENT)):
        texts = [
            form.format(name) for form, names in commands.items() for name in names.split(", ")
        ]
        for voice in piper.voices:
            for text in texts:  # Home Assistant ends a command after 0.7 s of silence
                yield group, text, np.pad(piper.speak(text, voice, 1.0), (3_200, 11_200))


@contextmanager
def peer(python, checkpoint, folder, *options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    command = [python, "-m", "wyoming_faster_whisper", "--model", checkpoint, "--uri", address]
    command += ["--data-dir", folder, "--language", "en", "--local-files-only"]
    command += ["--cpu-threads", str(core_count()), *options]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not _is_listening(address):
                assert process.poll() is None, "wyoming-faster-whisper did not start"
                time.sleep(0.1)
            yield address
        finally:
            process.kill()


def _is_listening(address):
    try:
        connect(address).close()
    except OSError:
        return False
    return True


def transcribe(address, samples):
    """The transcript, and the milliseconds from the end of the audio."""
    *events, stop = recording_events(samples, language="en")
    with connect(address) as client, client.makefile("rwb") as file:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for event in events:
            write_event(event, file)
        time.sleep(0.02)  # so that the audio has been taken in, as when it comes in real time
        start = time.perf_counter()
        write_event(stop, file)
        return read_event(file).data["text"], 1000 * (time.perf_counter() - start)


def main(python, checkpoint, every="1"):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        names = [(slot, name) for slot, listed in HOME.items() for name in listed.split(", ")]
        with (folder / "home.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("slot", "value"), *names])
        corpus = noisyfs.read_corpus("home-assistant", catalogue=folder / "home.csv")
        noisyfs.Repair.from_corpus(corpus).save(folder / "home.json")
        ours = stack.enter_context(running("--repair", folder / "home.json", "--wyoming-port", "0"))
        prompt = "--initial-prompt", ", ".join(name for _, name in names)
        servers = {
            "noisyfs": ours.wyoming,
            "wyoming-faster-whisper": stack.enter_context(peer(python, checkpoint, folder)),
            "the same, prompted with the names": stack.enter_context(
                peer(python, checkpoint, folder, *prompt)
            ),
        }

        def meaning(text):
            found = corpus.matcher.parse(text.strip())
            slots = sorted((each["slot"], str(each["value"]).lower()) for each in found["slots"])
            return found["intent"] and (found["intent"], slots)

        chosen = [c for c in clips() if bool(meaning(c[1])) != (c[0] == "absent")][:: int(every)]
        times, counts = defaultdict(list), defaultdict(Counter)
        for number, (group, said, samples) in enumerate([chosen[0], *chosen]):
            for name, address in servers.items():
                text, ms = transcribe(address, samples)
                if number:  # the first is for warming up
                    times[name].append(ms)
                    counts[name][group] += meaning(text) == meaning(said)
                    counts[name]["wrong"] += meaning(text) not in (None, meaning(said))
                    print(f"{name[:8]}\t{ms:.0f}\t{said}\t{text}", file=sys.stderr)
    sizes = Counter(group for group, _, _ in chosen)
    header = ["", "Median, ms", "90th percentile", f"Understood, of {sizes['recorded']} recorded"]
    header += [f"Of {sizes['synthetic']} synthetic", f"Another action, of {len(chosen)}"]
    lines = [
        [name, *(f"{ms:.0f}" for ms in np.quantile(times[name], [0.5, 0.9]))]
        + [str(counts[name][key]) for key in ("recorded", "synthetic", "wrong")]
        for name in servers
    ]
    print(table(header, lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
