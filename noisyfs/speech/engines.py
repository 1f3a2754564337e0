"""Makes the engines and the round trip that a user's options name."""

from dataclasses import fields
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.extras import require_extra
from noisyfs.core.plugins import is_plugin, load_plugin
from noisyfs.language import ENGLISH, Language, find_language
from noisyfs.speech.acoustics import Acoustics
from noisyfs.speech.aws.client import Account
from noisyfs.speech.aws.polly import Polly
from noisyfs.speech.aws.transcribe import Transcribe
from noisyfs.speech.budget import Budget
from noisyfs.speech.coqui import Coqui
from noisyfs.speech.espeak import ESpeak
from noisyfs.speech.hosted import HostedRecogniser
from noisyfs.speech.interfaces import Recogniser, Synthesiser
from noisyfs.speech.options import Speech
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.pronunciations import Pronunciations
from noisyfs.speech.roundtrip import RoundTrip
from noisyfs.speech.torch_recognisers import CTC, TorchWhisper
from noisyfs.speech.whisper.engine import Whisper


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def acoustics_of(speech: Speech, preset: str) -> Acoustics:
    """A preset, with the acoustic options that override it."""
    changes = _given(**{field.name: getattr(speech, field.name) for field in fields(Acoustics)})
    return Acoustics.preset(preset, **changes)


def round_trip(
    speech: Speech, language: Language, budget: Budget | None = None, synthesise: bool = True
) -> RoundTrip:
    """The pipeline for these options. `budget` is one that several round trips share."""
    if speech.executor == "ray":
        require_extra("ray", "--executor ray")
    pronunciations = Pronunciations.load(speech.pronunciations, language)
    if pronunciations.has_phonemes and speech.tts != "piper":
        raise NoisyfsError("only Piper reads IPA; for another synthesiser, respell the words")
    listener = recogniser(speech, language)  # first, as a missing extra should cost no download
    return RoundTrip(
        synthesiser(speech, language) if synthesise else None,
        listener,
        language,
        acoustics_of(speech, speech.preset),
        speech.speech_seed,
        pronunciations,
        speech.workers,
        speech.ray_address if speech.executor == "ray" else None,
        budget or Budget(speech.max_cost, speech.confirm),
    )


def synthesiser(speech: Speech, language: Language) -> Synthesiser:
    """The engine that `speech.tts` names."""
    named = [speech.voices] if isinstance(speech.voices, str) else speech.voices
    voices = _given(voices=named or None)
    if speech.tts == "piper":
        if speech.tts_model:
            raise NoisyfsError("a Piper voice is its own model: name it with --voices")
        return Piper(**voices, exact=speech.exact_audio, language=language)
    if speech.tts == "espeak":
        return ESpeak(**voices, language=language)
    if speech.tts == "coqui":
        _needs_model_outside_english(speech.tts_model, language, "Coqui", "--tts-model")
        return Coqui(**voices, **_given(model=speech.tts_model))
    if speech.tts == "polly":
        options = _given(engine=speech.tts_model, usd_per_million_characters=speech.polly_price)
        account = Account(speech.aws_profile, speech.aws_region)
        return Polly(**voices, **options, account=account, language=language)
    return _own_engine(speech.tts, Synthesiser, "piper, espeak, coqui, polly")


def recogniser(speech: Speech, language: Language) -> Recogniser:
    """The engine that `speech.asr` names."""
    engine = _named_recogniser(speech, language)
    if engine.n_best < (speech.n_best or 1):
        raise NoisyfsError("--n-best needs Whisper on the CPU, or ranked lists in --hypotheses")
    return engine


def _named_recogniser(speech: Speech, language: Language) -> Recogniser:
    model = _given(model=speech.asr_model)
    if speech.asr == "whisper" and speech.device == "cpu":
        return Whisper(
            **model, full_window=speech.full_window, n_best=speech.n_best or 1, language=language
        )
    if speech.asr == "whisper":
        return TorchWhisper(**model, device=speech.device, language=language)
    if speech.asr == "ctc":
        _needs_model_outside_english(
            speech.asr_model, language, "The CTC recogniser", "--asr-model"
        )
        return CTC(**model, device=speech.device)
    if speech.asr == "transcribe":
        options = _given(
            language=_transcribe_locale(speech.asr_model, language),
            usd_per_minute=speech.transcribe_price,
            minimum_billed_seconds=speech.transcribe_minimum_s,
        )
        account = Account(speech.aws_profile, speech.aws_region)
        return Transcribe(speech.s3_bucket, account=account, **options)
    if isinstance(speech.asr, str) and "://" in speech.asr:
        return HostedRecogniser(speech.asr, speech.asr_model, language, speech.workers)
    return _own_engine(speech.asr, Recogniser, "whisper, ctc, transcribe, simulated, a URL")


def _needs_model_outside_english(
    model: str | None, language: Language, engine: str, option: str
) -> None:
    if not model and language != ENGLISH:
        raise NoisyfsError(
            f"{engine}'s default model is English: name one for {language.name} with {option}"
        )


def _transcribe_locale(given: str | None, language: Language) -> str:
    locale = given or language.transcribe
    if not locale or (find_language(locale) or language).iso != language.iso:
        raise NoisyfsError(
            f"the language is {language.name}. Give Transcribe's code for it with --asr-model, "
            "or name another with --language."
        )
    return locale


def _own_engine(named: Any, kind: type, built_in: str) -> Any:
    engine = load_plugin(named) if isinstance(named, str) and is_plugin(named) else named
    if not isinstance(engine, kind):
        raise NoisyfsError(
            f"{named!r} is not a {kind.__name__.lower()}: use {built_in}, "
            f"or module:Class for a subclass of noisyfs.{kind.__name__}"
        )
    return engine
