"""Runs `serve`, as a process or in a thread, and speaks to it over HTTP and Wyoming."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from functools import cache
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np

from noisyfs.language import ENGLISH
from noisyfs.speech.piper.engine import Piper


@contextmanager
def running(*options, **variables):
    """Yield the command's `url`, its `wyoming` address and its `process`. It must log no error."""
    command = [sys.executable, "-m", "noisyfs", "serve", "--port", "0", *map(str, options)]
    environment = os.environ | variables
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:

        def address():
            said = []
            while not (line := process.stderr.readline()).startswith("Listening"):
                assert line, "".join(said)
                said.append(line)
            return line.split()[-1]

        try:
            url = address().removesuffix("/model/parse").removesuffix("/v1")
            wyoming = address() if "--wyoming-port" in options else None
            yield SimpleNamespace(url=url, wyoming=wyoming, process=process)
        finally:
            process.terminate()
        assert not (logged := process.stderr.read()), logged


@contextmanager
def in_thread(pipeline, token="", repair_file=None):
    """Serve a pipeline in this process, where its parts and the limits can be replaced."""
    from noisyfs.assistant.serve.run import serve_on
    from noisyfs.assistant.serve.service import Service, WatchedFile

    service, watched = Service(pipeline, False), repair_file and WatchedFile(repair_file)
    web, wyoming = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
    runner = asyncio.Runner()
    loop = runner.get_loop()
    task = loop.create_task(serve_on(service, watched, token, web, wyoming))

    def run():
        with runner, web, wyoming, suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    asyncio.set_event_loop(None)
    places = [f"127.0.0.1:{each.getsockname()[1]}" for each in (web, wyoming)]
    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        yield SimpleNamespace(
            url=f"http://{places[0]}", wyoming=f"tcp://{places[1]}", service=service
        )
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join(30)


def send(url, body=None, **headers):
    """The status and the JSON of the answer."""
    content = json.dumps(body).encode() if isinstance(body, dict | list) else body
    try:
        with urlopen(Request(url, content, headers), timeout=120) as response:
            return response.status, json.load(response)
    except HTTPError as error:
        return error.code, json.load(error)


def connect(address):
    host, _, port = address.partition("://")[2].partition(":")
    return socket.create_connection((host, int(port)), timeout=60)


def recording_events(samples, rate=16_000, **transcribe):
    """What Home Assistant sends for one command."""
    from wyoming.asr import Transcribe
    from wyoming.audio import AudioChunk, AudioStart, AudioStop

    content = (np.clip(samples, -1, 1) * 32_767).astype("<i2").tobytes()
    chunks = [AudioChunk(rate, 2, 1, content[n : n + 2048]) for n in range(0, len(content), 2048)]
    messages = Transcribe(**transcribe), AudioStart(rate, 2, 1), *chunks, AudioStop()
    return [message.event() for message in messages]


def converse(address, *requests):
    """Send each list of events on one connection of Wyoming's own client, and give each reply."""
    from wyoming.client import AsyncClient

    async def talk():
        replies = []
        async with asyncio.timeout(120), AsyncClient.from_uri(address) as client:
            for events in requests:
                for event in events:
                    await client.write_event(event)
                replies.append(await client.read_event())
        return replies

    return asyncio.run(talk())


@cache
def spoken(text):
    piper = Piper(language=ENGLISH)
    return piper.speak(text, piper.voices[0], 1.0)
