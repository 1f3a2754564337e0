"""Makes a round trip from the names and numbers that a user gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from itertools import takewhile
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.plugins import is_plugin, load_plugin
from noisyfs.speech.acoustics import Acoustics, Range
from noisyfs.speech.aws.client import Account
from noisyfs.speech.aws.polly import Polly
from noisyfs.speech.aws.transcribe import Transcribe
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.coqui import Coqui
from noisyfs.speech.interfaces import Recogniser, Synthesiser
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.roundtrip import RoundTrip
from noisyfs.speech.torch_recognisers import CTC, TorchWhisper
from noisyfs.speech.whisper.engine import Whisper


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class Speech:
    """The speech options of the command line, under the same names."""

    tts: str | Synthesiser = "piper"
    tts_model: str | None = None
    voices: Sequence[str] | None = None
    asr: str | Recogniser = "whisper"
    asr_model: str | None = None
    full_window: bool = False
    speech_seed: int = 0
    preset: str = "clean"
    rate: Range | None = None
    noise: str | None = None
    snr_db: Range | None = None
    reverb_s: Range | None = None
    telephone: bool | None = None
    codec: str | None = None
    # The rest say where to run and what to pay, not what is heard.
    workers: int | None = None
    device: str = "cpu"
    executor: str = "local"
    ray_address: str = "auto"
    aws_profile: str | None = None
    aws_region: str | None = None
    s3_bucket: str | None = None
    polly_price: float | None = None
    transcribe_price: float | None = None
    transcribe_minimum_s: float | None = None
    max_cost: float | None = None
    confirm: Callable[[Estimate], bool] | None = None

    def sounds_like(self, other: "Speech") -> bool:
        names = takewhile(lambda name: name != "workers", (field.name for field in fields(self)))
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def round_trip(self, synthesise: bool = True) -> RoundTrip:
        if self.executor not in ("local", "ray"):
            raise NoisyfsError(f"unknown executor {self.executor!r}: use local or ray")
        changes = _given(**{field.name: getattr(self, field.name) for field in fields(Acoustics)})
        acoustics = Acoustics.preset(self.preset, **changes)
        return RoundTrip(
            self.synthesiser() if synthesise else None,
            self.recogniser(),
            acoustics,
            self.speech_seed,
            self.workers,
            self.ray_address if self.executor == "ray" else None,
            Budget(self.max_cost, self.confirm),
        )

    @property
    def _account(self) -> Account:
        return Account(self.aws_profile, self.aws_region)

    def synthesiser(self) -> Synthesiser:
        voices = _given(
            voices=[self.voices] if isinstance(self.voices, str) else self.voices or None
        )
        if self.tts == "piper":
            if self.tts_model:
                raise NoisyfsError("a Piper voice is its own model: name it with --voices")
            return Piper(**voices)
        if self.tts == "coqui":
            return Coqui(**voices, **_given(model=self.tts_model))
        if self.tts == "polly":
            options = _given(engine=self.tts_model, usd_per_million_characters=self.polly_price)
            return Polly(**voices, **options, account=self._account)
        return _own_engine(self.tts, Synthesiser, "piper, coqui, polly")

    def recogniser(self) -> Recogniser:
        model = _given(model=self.asr_model)
        if self.asr == "whisper" and self.device == "cpu":
            return Whisper(**model, full_window=self.full_window)
        if self.asr == "whisper":
            return TorchWhisper(**model, device=self.device)
        if self.asr == "ctc":
            return CTC(**model, device=self.device)
        if self.asr == "transcribe":
            options = _given(
                language=self.asr_model,
                usd_per_minute=self.transcribe_price,
                minimum_billed_seconds=self.transcribe_minimum_s,
            )
            return Transcribe(self.s3_bucket, account=self._account, **options)
        if self.asr == "simulated":
            raise NoisyfsError("this needs real speech; --asr simulated has no voices or audio")
        return _own_engine(self.asr, Recogniser, "whisper, ctc, transcribe, simulated")


def _own_engine(named: Any, kind: type, built_in: str) -> Any:
    engine = load_plugin(named) if isinstance(named, str) and is_plugin(named) else named
    if not isinstance(engine, kind):
        raise NoisyfsError(
            f"{named!r} is not a {kind.__name__.lower()}: use {built_in}, "
            f"or module:Class for a subclass of noisyfs.{kind.__name__}"
        )
    return engine
