"""Speech engines that follow a script."""

import json
from functools import cache
from pathlib import Path

import numpy as np

import noisyfs
from noisyfs.language import ENGLISH

SENTENCE = "Please set an alarm for tomorrow morning."


@cache
def spoken(text, rate=1.0):
    """The samples of a text in Piper's first default voice."""
    from noisyfs.speech.piper.engine import Piper

    piper = Piper(language=ENGLISH)
    return piper.speak(text, piper.voices[0], rate)


class Silence(noisyfs.Synthesiser):
    settings = property(lambda _: {"engine": "silence"})

    def __init__(self, voices=("default",)):
        self.voices = voices

    def speak(self, text, voice, rate):
        return np.zeros(1600 * (1 + self.voices.index(voice)))


class Scripted(noisyfs.Recogniser):
    """Each script maps words to what they are heard as. The nth voice follows the nth."""

    def __init__(self, *scripts):
        self.scripts = scripts

    @property
    def settings(self):
        return {"engine": "scripted", "scripts": self.scripts}

    def recognise(self, clip):
        script = self.scripts[(len(clip.samples) // 1600 - 1) % len(self.scripts)]
        return " ".join(script.get(word, word) for word in clip.draft.split())


def scripted(*scripts):
    voices = tuple(f"voice{n}" for n in range(len(scripts)))
    return noisyfs.Speech(tts=Silence(voices), asr=Scripted(*scripts))


def local_voice(name="en_US-john-medium", saved_as=None, **changes):
    """A Piper voice as files in this folder, with changes to its configuration."""
    from noisyfs.speech.piper.voices import voice_files

    model, config = voice_files(name)
    path = Path(f"{saved_as or name}.onnx")
    if not path.exists():
        path.symlink_to(model)
    Path(f"{path}.json").write_text(json.dumps(json.loads(config.read_bytes()) | changes))
    return str(path)
