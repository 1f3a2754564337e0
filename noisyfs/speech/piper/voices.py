"""Finds Piper's voices: a model's files, and each speaker of a model that has several."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.core.textfiles import read_json
from noisyfs.core.weights import hub_file
from noisyfs.language import Language

_REPOSITORY = "rhasspy/piper-voices"
_WITH_SPEAKER = re.compile(r"(.+\.onnx|[^:/\\]+):(.+)")


@dataclass(frozen=True)
class VoiceModel:
    """A model by its name or path, fixed to the content of its two files."""

    source: str
    sha256: str
    config_sha256: str

    @classmethod
    def find(cls, source: str) -> "VoiceModel":
        model, config = voice_files(source)
        return cls(source, file_hash(model), content_hash(read_json(config)))


@dataclass(frozen=True)
class Voice:
    """One speaker of a model."""

    model: VoiceModel
    speaker_id: int | None = None  # None where the model has only one


def default_voices(language: Language) -> list[str]:
    """The voices that are known to run, to speak this language and to be free for any use."""
    table = tomllib.loads(Path(__file__).with_name("default_voices.toml").read_text("utf-8"))
    if language.iso not in table:
        raise NoisyfsError(
            f"no Piper voice for {language.name} is known to run here and to be free for any use. "
            f"Read the cards in {_REPOSITORY} and name some with --voices, or use --tts espeak."
        )
    return list(table[language.iso])


def voice_files(source: str) -> tuple[Path, Path]:
    """A voice's model and its configuration."""
    if source.endswith(".onnx"):
        files = Path(source), Path(f"{source}.json")
        if not all(file.is_file() for file in files):
            raise NoisyfsError(f"a Piper voice needs both {files[0]} and {files[1]}")
        return files
    match = re.fullmatch(r"(([a-z]+)_[A-Z]+)-([\w]+)-(\w+)", source)
    if not match:
        raise NoisyfsError(
            f"{source!r} is not a Piper voice: give a name like en_US-john-medium or an .onnx file"
        )
    locale, language, speaker, quality = match.groups()
    name = f"{language}/{locale}/{speaker}/{quality}/{source}.onnx"
    try:
        return hub_file(_REPOSITORY, name), hub_file(_REPOSITORY, f"{name}.json")
    except NoisyfsError as error:
        raise NoisyfsError(f"{error} `--tts espeak` needs no download.") from None


def find_voices(named: tuple[str, ...]) -> dict[str, Voice]:
    """The voices by name. `MODEL` stands for all its speakers, and `MODEL:SPEAKER` for one."""
    models: dict[str, VoiceModel] = {}
    voices: dict[str, Voice] = {}
    for written in named:
        match = None if written.endswith(".onnx") else _WITH_SPEAKER.fullmatch(written)
        source, chosen = match.groups() if match else (written, None)
        model = models[source] = models.get(source) or VoiceModel.find(source)
        stem, speakers = Path(source).name.removesuffix(".onnx"), _speakers(source)
        if chosen and chosen not in speakers:
            choice = f"It has {listing(speakers)}." if speakers else "It has only one."
            raise NoisyfsError(f"the voice {stem} has no speaker {chosen}. {choice}")
        found = {
            f"{stem}:{s}": Voice(model, speakers[s]) for s in ([chosen] if chosen else speakers)
        }
        for name, voice in (found or {stem: Voice(model)}).items():
            if voices.setdefault(name, voice) != voice:
                raise NoisyfsError(f"two voices are called {name}: rename one of the files")
    return voices


def _speakers(source: str) -> dict[str, int]:
    """The ids of a model's speakers by name; none where it has only one."""
    path = voice_files(source)[1]
    config = read_json(path)
    count = config.get("num_speakers") if isinstance(config, dict) else None
    if not isinstance(count, int) or not {"audio", "espeak", "phoneme_id_map"} <= config.keys():
        raise NoisyfsError(f"{path} is not the configuration of a Piper voice")
    if count < 2:
        return {}
    return config.get("speaker_id_map") or {str(number): number for number in range(count)}
