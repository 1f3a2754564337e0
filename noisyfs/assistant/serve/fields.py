"""Reads an HTTP request's fields, whether they come as JSON, as a form or beside a recording."""

import re
from collections.abc import AsyncGenerator, Iterable
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from python_multipart.multipart import parse_options_header
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from noisyfs.assistant.serve import limits
from noisyfs.assistant.serve.service import Query, Service
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.textfiles import mend_surrogates, parse_json, quoted
from noisyfs.corpus.utterance import MAX_CHARACTERS
from noisyfs.speech.audio import TELEPHONE_RATE, TELEPHONE_SUFFIXES, with_header

_FORM = "multipart/form-data"
_TELEPHONE_TYPES = {
    **dict.fromkeys(("audio/basic", "audio/pcmu", "audio/mulaw", "audio/x-mulaw"), "ULAW"),
    **dict.fromkeys(("audio/pcma", "audio/alaw", "audio/x-alaw"), "ALAW"),
}
_FILE_SIGNATURES = (b"RIFF", b".snd")  # `audio/basic` is also the type of an AU file
_LISTS = ("alternatives", "keywords", "languages")
# Clients send these to say who is asking. No answer could depend on them.
_IGNORED = {"token", "message_id", "sender_id", "metadata", "id", "user", "model", "api-version"}


class FieldError(NoisyfsError):
    """One field of a request is wrong."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"`{field}`: {problem}")
        self.field = field


class RequestFields(BaseModel):
    """What any route takes. An unknown field is refused, since it may be meant to count."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    file: Annotated[bytes, Field(strict=True)] | None = None
    slot: str | None = None
    prefer: dict[str, list[str | int | float]] = {}
    prompt: Annotated[str, Field(max_length=MAX_CHARACTERS)] = ""
    keywords: Annotated[list[str], Field(max_length=limits.MOST_KEYWORDS)] = []
    language: str = ""
    languages: list[str] = []

    @classmethod
    def read(cls, given: dict[str, Any]) -> Self:
        wanted = {k: value for k, value in given.items() if k not in _IGNORED and value is not None}
        try:
            return cls.model_validate(wanted)
        except ValidationError as error:
            first = error.errors()[0]
        name = mend_surrogates(str(first["loc"][0]))[:60] if first["loc"] else "?"
        if first["type"] == "extra_forbidden":
            raise FieldError(name, f"no such field. Use {listing(sorted(cls.model_fields), 20)}.")
        raise FieldError(name, first["msg"].removeprefix("Value error, "))

    async def query(self, service: Service, **more: Any) -> Query:
        service.check_language([code for code in (self.language, *self.languages) if code])
        samples = None if self.file is None else await service.decode(self.file)
        hints: dict[str, Any] = {"prompt": self.prompt, "keywords": self.keywords}
        return Query(samples=samples, slot=self.slot or None, prefer=self.prefer, **hints, **more)


class TextFields(RequestFields):
    """A text, a recording, or a text with the recording that it was heard in."""

    text: str | None = None
    alternatives: Annotated[list[str], Field(max_length=limits.MOST_ALTERNATIVES)] = []

    async def query(self, service: Service, **more: Any) -> Query:
        if self.text is None and self.file is None:
            raise NoisyfsError('send {"text": "..."}, or a recording as audio/wav')
        return await super().query(service, text=self.text, alternatives=self.alternatives, **more)


class _FormParser(MultiPartParser):
    spool_max_size = limits.MOST_AUDIO_BYTES  # so that a recording never reaches the disk
    is_whole = False  # Starlette would leave out the parts of a form that was cut short

    def on_end(self) -> None:
        self.is_whole = True


def _media_type(header: str | None) -> tuple[str, dict[bytes, bytes]]:
    kind, parameters = parse_options_header(header)
    return kind.decode("latin-1").lower(), parameters


def carries_audio(request: Request) -> bool:
    kind, _ = _media_type(request.headers.get("content-type"))
    return kind == _FORM or kind.startswith("audio/")


async def read_fields(request: Request, body: AsyncGenerator[bytes, None]) -> dict[str, Any]:
    """Gather the fields of the query string and of the body. Any recording is `file`."""
    content_type = request.headers.get("content-type")
    fields = _from_pairs(request.query_params.multi_items())
    if _media_type(content_type)[0] == _FORM:
        return fields | await _read_form(request, body)
    content = b"".join([chunk async for chunk in body])
    if carries_audio(request):
        return fields | {"file": _recording(content, content_type, "")}
    if not isinstance(document := parse_json(content, "the request"), dict):
        raise NoisyfsError('send {"text": "..."}, or a recording as audio/wav')
    return fields | document


async def _read_form(request: Request, body: AsyncGenerator[bytes, None]) -> dict[str, Any]:
    parser = _FormParser(request.headers, body, max_files=1, max_fields=limits.MOST_KEYWORDS)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise NoisyfsError(f"the form cannot be read: {error.message}") from None
    try:
        if not parser.is_whole:
            raise NoisyfsError("the form is cut short")
        texts = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
        if sum(len(value) for _, value in texts) > limits.MOST_TEXT_BYTES:
            raise HTTPException(413, f"the limit is {limits.MOST_TEXT_BYTES:,} bytes of text")
        fields = _from_pairs(texts)
        for name, file in form.multi_items():
            if isinstance(file, UploadFile):
                recording = _recording(await file.read(), file.content_type, file.filename or "")
                fields["file" if name == "audio" else name] = recording
        return fields
    finally:
        await form.close()


def _from_pairs(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Read lists and objects as OpenAI's clients write them: `keywords[]` and `prefer[drug][]`."""
    fields: dict[str, Any] = {}
    lists: dict[str, list[str]] = {}
    prefer: dict[str, list[str]] = {}
    for key, value in pairs:
        name = key.removesuffix("[]")
        if slot := re.fullmatch(r"prefer\[(.+)\]", name):
            prefer.setdefault(slot[1], []).append(value)
        elif key == "prefer" or (key in _LISTS and value.startswith('["')):
            fields[name] = parse_json(value, f"the field {quoted(name)}")
        elif name != key or name in _LISTS:
            lists.setdefault(name, []).append(value)
        else:
            fields[name] = value
    return fields | lists | ({"prefer": prefer} if prefer else {})


def _recording(content: bytes, content_type: str | None, filename: str) -> bytes:
    """Give bare telephone audio the header that it lacks. Only its type or name can tell it."""
    kind, parameters = _media_type(content_type)
    suffix = PurePath(filename).suffix.lower()
    encoding = _TELEPHONE_TYPES.get(kind) or TELEPHONE_SUFFIXES.get(suffix)
    if not encoding or content.startswith(_FILE_SIGNATURES):
        return content
    stated = parameters.get(b"rate", b"8000"), parameters.get(b"channels", b"1")
    if stated != (b"8000", b"1"):
        raise NoisyfsError("telephone audio with no header must be 8 kHz and mono; or send WAV")
    longest = (limits.MOST_AUDIO_SECONDS + 1) * TELEPHONE_RATE  # enough to be refused as too long
    return with_header(content[:longest], encoding, TELEPHONE_RATE)
