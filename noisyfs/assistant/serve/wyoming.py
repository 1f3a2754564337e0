"""Speech to text over Wyoming, the protocol of Home Assistant's voice pipeline."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from wyoming.asr import Transcript
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info
from wyoming.ping import Ping, Pong

from noisyfs.assistant.serve import limits
from noisyfs.assistant.serve.connections import Connections
from noisyfs.assistant.serve.fields import RequestFields
from noisyfs.assistant.serve.service import Service
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import mend_surrogates
from noisyfs.speech.audio import with_header
from noisyfs.version import __version__

_ENCODINGS = {1: "PCM_U8", 2: "PCM_16", 3: "PCM_24", 4: "PCM_32"}  # by a sample's bytes
_HANG_UP_CHECK_S = 0.05


@dataclass
class _Recording:
    """The audio of one request, as it arrives."""

    content: bytearray = field(default_factory=bytearray)
    shape: tuple[int, int, int] | None = None  # the rate, the width and the channels

    def add(self, chunk: Event) -> None:
        match chunk.data:
            case {"rate": int(rate), "width": int(width), "channels": int(channels)} if (
                rate > 0 and channels > 0 and width in _ENCODINGS
            ):
                self.shape = self.shape or (rate, width, channels)
            case _:
                raise NoisyfsError("an audio chunk needs its `rate`, `width` and `channels`")
        if self.shape != (rate, width, channels):
            raise NoisyfsError("the audio's format changed between chunks")
        self.content += chunk.payload or b""
        if len(self.content) > limits.MOST_AUDIO_SECONDS * rate * width * channels:
            raise NoisyfsError(f"the limit is {limits.MOST_AUDIO_SECONDS} seconds of audio")

    def as_file(self) -> bytes:
        rate, width, channels = self.shape or (0, 0, 0)
        return with_header(bytes(self.content), _ENCODINGS[width], rate, channels)


@dataclass
class _BoundedReader:
    """Reads one request's events. Wyoming's own reader takes their stated sizes on trust."""

    reader: asyncio.StreamReader
    count: Callable[[int], None]
    bytes_read: int = 0

    async def readline(self) -> bytes:
        return await self.reader.readline()

    async def readexactly(self, size: int) -> bytes:
        self.bytes_read += size
        if self.bytes_read > limits.MOST_AUDIO_BYTES:
            # Not a `NoisyfsError`, which that reader would swallow as a `ValueError`.
            raise limits.BusyError(f"the limit is {limits.MOST_AUDIO_BYTES:,} bytes")
        self.count(size)
        return await self.reader.readexactly(size)

    async def event(self) -> Event | None:
        """The next event; None once the client has gone, or has sent something else."""
        try:
            event = await async_read_event(self)  # type: ignore[arg-type]
        except (OSError, EOFError, AttributeError, KeyError, TypeError, RecursionError):
            return None
        return event if event and isinstance(event.data, dict) else None


class WyomingServer:
    """Answers `describe`, and each recording with its mended text."""

    def __init__(self, service: Service, connections: Connections) -> None:
        self._service, self._connections = service, connections

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Serve one connection, until its client hangs up or makes a mistake."""
        # Python 3.11 logs a traceback for each handler that is cancelled when the server stops.
        with suppress(OSError, UnicodeError, asyncio.CancelledError):
            try:
                while await self._answer_one(reader, writer):
                    pass
            except (NoisyfsError, limits.BusyError) as error:
                await async_write_event(Error(mend_surrogates(str(error))).event(), writer)
                # Closing with audio unread would reset the connection, and lose the message.
                self._connections.wait_for(writer.transport, limits.IDLE_SECONDS)
                writer.write_eof()
                while await reader.read(2**16):
                    pass
            finally:
                self._connections.release(writer.transport)
                writer.close()

    async def _answer_one(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        """Read events up to the end of a recording, and answer it. False if the client has gone."""
        settings: dict[str, Any] = {}
        recording = _Recording()
        self._connections.wait_for(writer.transport, limits.IDLE_SECONDS)
        with self._connections.uploading() as count:
            events = _BoundedReader(reader, count)
            while event := await events.event():
                self._connections.wait_for(writer.transport, limits.UPLOAD_SECONDS)
                match event.type:  # the protocol has a server pass over any other event
                    case "describe":
                        await async_write_event(self._info().event(), writer)
                    case "ping":
                        await async_write_event(Pong(Ping.from_event(event).text).event(), writer)
                    case "transcribe":
                        settings = event.data
                    case "audio-start":
                        recording = _Recording()
                    case "audio-chunk":
                        recording.add(event)
                    case "audio-stop":
                        self._connections.release(writer.transport)
                        text = await _while_connected(reader, self._text(settings, recording))
                        language = self._service.pipeline.language.iso
                        await async_write_event(Transcript(text, language=language).event(), writer)
                        return True
        return False

    async def _text(self, settings: dict[str, Any], recording: _Recording) -> str:
        """The mended text of a recording, given the data of the `transcribe` event before it."""
        if not recording.content:
            return ""
        lists = [settings.get(name) or [] for name in ("transcript_names", "transcript_terms")]
        if not all(isinstance(each, list) for each in lists):
            raise NoisyfsError("`transcript_names` and `transcript_terms` must be lists")
        given = {"keywords": [*lists[0], *lists[1]], "language": settings.get("language")}
        query = await RequestFields.read(given | {"file": recording.as_file()}).query(self._service)
        return (await self._service.answer(query)).heard.rewriting.text

    def _info(self) -> Info:
        pipeline = self._service.pipeline
        shared: dict[str, Any] = {"attribution": Attribution("noisyfs", ""), "installed": True}
        shared |= {"description": "Speech to text, with names mended", "version": __version__}
        model = AsrModel(pipeline.recogniser.label, languages=[pipeline.language.iso], **shared)
        return Info(asr=[AsrProgram("noisyfs", models=[model], **shared)])


async def _while_connected(reader: asyncio.StreamReader, answering: Awaitable[str]) -> str:
    """Give up on an answer once its client has hung up."""
    answer = asyncio.ensure_future(answering)
    try:
        while not (await asyncio.wait([answer], timeout=_HANG_UP_CHECK_S))[0]:
            if reader.at_eof() or reader.exception():
                raise ConnectionAbortedError
        return answer.result()
    finally:
        answer.cancel()
