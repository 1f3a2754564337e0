"""The options that say how text is spoken and recognised, and where that runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from noisyfs.core.options import Options, option

if TYPE_CHECKING:
    from noisyfs.speech.budget import Estimate
    from noisyfs.speech.interfaces import Recogniser, Synthesiser

Range = float | tuple[float, float]  # one value, or the limits of a uniform draw


@dataclass(frozen=True)
class EngineOptions(Options):
    """Which synthesiser speaks, and which recogniser listens."""

    topic = "Speech engines"
    tts: "str | Synthesiser" = option("piper", "piper, espeak, coqui, polly or MODULE:CLASS.")
    tts_model: str | None = option(None, "Coqui's model or Polly's engine.")
    voices: Sequence[str] | None = option(None, "Voices to draw from.", flag="--voice")
    exact_audio: bool = option(False, "Run Piper in full precision, not in 8 bits.")
    pronunciations: "str | Path | Mapping[str, str] | None" = option(
        None, "A table of `word` and `say`, for names that are spoken wrongly.", path="always"
    )
    asr: "str | Recogniser" = option(
        "whisper",
        "whisper, ctc, transcribe, simulated, MODULE:CLASS, or the URL of an OpenAI-style API "
        "(key: NOISYFS_ASR_KEY).",
    )
    asr_model: str | None = option(
        None, "A model, Transcribe's language, or a channel's file.", path="if it exists"
    )
    full_window: bool = option(False, "Encode Whisper's whole 30-second window.")
    n_best: int | None = option(None, "Keep so many ranked hypotheses.", ge=1, le=50, shown=1)
    speech_seed: int = option(0, "Seeds voices and acoustics.")


@dataclass(frozen=True)
class RepairOptions(Options):
    """The repair that mends what the recogniser heard. The engines know nothing of it."""

    topic = "Speech engines"
    # A path or a `Repair`, which this package lies below and so cannot name.
    repair: Any = option(None, "A repair from `harden`, to mend the text with.", path="always")


@dataclass(frozen=True)
class AcousticOptions(Options):
    """What happens to the audio before it is recognised. The rest override `preset`."""

    topic = "Acoustics"
    preset: str = option("clean", "clean, hurried, room, cafe, car or phone.")
    rate: Range | None = option(None, "Speaking rate; above 1 is faster.")
    noise: str | None = option(None, "white, pink, brown, babble, or a folder of recordings.")
    snr_db: Range | None = option(None, "Signal-to-noise ratio.")
    reverb_s: Range | None = option(None, "Reverberation time.")
    telephone: bool | None = option(None, "Keep only 300 to 3,400 Hz.")
    codec: str | None = option(None, "mulaw, alaw, gsm, opus or mp3.")


@dataclass(frozen=True)
class ComputeOptions(Options):
    """Where the engines run."""

    topic = "Where to run"
    workers: int | None = option(None, "Clips in hand at once.", ge=1, shown="one per core")
    device: str = option("cpu", "cpu or cuda.")
    executor: Literal["local", "ray"] = option("local", "This machine, or a Ray cluster.")
    ray_address: str = option("auto", "The cluster's address.")


@dataclass(frozen=True)
class ServiceOptions(Options):
    """The AWS account to use, and what may be spent there."""

    topic = "Paid services"
    aws_profile: str | None = option(None, "A profile in your AWS configuration.")
    aws_region: str | None = option(None, "The region of the services and the bucket.")
    s3_bucket: str | None = option(None, "Your bucket, for Transcribe's audio and results.")
    polly_price: float | None = option(None, "Dollars per million characters.", gt=0)
    transcribe_price: float | None = option(None, "Dollars per minute.", gt=0, shown=0.024)
    transcribe_minimum_s: float | None = option(None, "Seconds billed at least.", ge=0, shown=15)
    max_cost: float | None = option(None, "Agree to spend up to so many dollars.", ge=0)


@dataclass(frozen=True)
class Speech(RepairOptions, ServiceOptions, ComputeOptions, AcousticOptions, EngineOptions):
    """The speech options of the command line, under the same names.

    `confirm` is shown the estimate before a paid service is used, and returns whether to go on.
    """

    confirm: "Callable[[Estimate], bool] | None" = None

    def sounds_like(self, other: "Speech") -> bool:
        """Whether both have the same engines and acoustics, wherever they run."""
        names = (field.name for field in (*fields(EngineOptions), *fields(AcousticOptions)))
        return all(getattr(self, n) == getattr(other, n) for n in names if n != "n_best")
