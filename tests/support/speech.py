"""Speech engines that follow a script."""

import numpy as np

import noisyfs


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
