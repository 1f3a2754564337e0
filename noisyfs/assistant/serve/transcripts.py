"""The routes that answer with mended text: OpenAI's `/v1/audio/transcriptions`, and `/fix`."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field
from starlette.responses import JSONResponse, PlainTextResponse, Response

from noisyfs.assistant.serve.fields import FieldError, RequestFields, TextFields
from noisyfs.assistant.serve.service import Query, Service
from noisyfs.assistant.slots import Heard
from noisyfs.repair.rewriting import Found

# Parts of OpenAI's protocol that are refused, where ignoring them would mislead.
_NO_TIMES = "noisyfs gives no timestamps"
_NOT_OFFERED = {
    "timestamp_granularities": _NO_TIMES,
    "include": "noisyfs gives no log-probabilities; `found` and `suggestions` have probabilities",
    "known_speaker_names": "noisyfs does not tell speakers apart",
}


class _TranscriptionFields(RequestFields):
    response_format: Literal["json", "text", "verbose_json"] = "json"
    stream: bool = False
    temperature: Annotated[float, Field(ge=0, le=1)] = 0  # the likeliest text is given at any
    chunking_strategy: Literal["auto"] = "auto"


async def transcribe(service: Service, given: dict[str, Any]) -> Response:
    """Recognise a recording and mend its text."""
    for name in _NOT_OFFERED.keys() & given.keys():
        raise FieldError(name, _NOT_OFFERED[name])
    if given.get("response_format") in ("srt", "vtt", "diarized_json"):
        raise FieldError("response_format", f"{_NO_TIMES}. Use json, text or verbose_json.")
    fields = _TranscriptionFields.read(given)
    if fields.file is None:
        raise FieldError("file", "send the recording as a file of a multipart form")
    query = await fields.query(service)
    transcript = _transcript(service, query, (await service.answer(query)).heard)
    if fields.stream:
        return _as_events(transcript)
    if fields.response_format == "text":
        return PlainTextResponse(f"{transcript['text']}\n")
    if fields.response_format == "verbose_json":
        language = service.pipeline.language.name.lower()
        transcript |= {"task": "transcribe", "language": language, "duration": query.seconds}
    return JSONResponse(transcript)


async def fix(service: Service, given: dict[str, Any]) -> Response:
    """Mend another recogniser's text, and check the changes against its recording if it is sent."""
    query = await TextFields.read(given).query(service)
    return JSONResponse(_transcript(service, query, (await service.answer(query)).heard))


def _transcript(service: Service, query: Query, heard: Heard) -> dict[str, Any]:
    def described(found: Found) -> dict[str, Any]:
        words, probability = heard.text[found.start : found.end], round(found.probability, 4)
        return found._asdict() | {"heard": words, "probability": probability}

    repair = service.pipeline.repair
    unknown = [word for word in query.keywords if not (repair and repair.catalogue.meanings(word))]
    return {
        "text": heard.rewriting.text,
        "heard": heard.text,
        "found": list(map(described, heard.rewriting.found)),
        "suggestions": list(map(described, heard.rewriting.suggested)),
        **({"unknown_keywords": unknown} if unknown else {}),
    }


def _as_events(transcript: dict[str, Any]) -> Response:
    """The text comes as one piece, since the repair needs all of it before any is safe to send."""
    events = [
        {"type": "transcript.text.delta", "delta": transcript["text"]},
        {"type": "transcript.text.done", **transcript},
    ]
    content = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Response(content, media_type="text/event-stream")
