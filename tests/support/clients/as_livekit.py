"""Prints what LiveKit's plugin hears in a WAV file, for each model name: BASE_URL FILE."""

import asyncio
import sys
import wave

from livekit import rtc
from livekit.plugins import openai


async def main(url, path):
    with wave.open(path) as file:
        count = file.getnframes()
        frame = rtc.AudioFrame(file.readframes(count), file.getframerate(), 1, count)
    for more in ({}, {"model": "whisper-1"}, {"model": "gpt-transcribe", "keywords": ["latte"]}):
        stt = openai.STT(base_url=url, api_key="none", **more)
        print((await stt.recognize(frame)).alternatives[0].text)


asyncio.run(main(*sys.argv[1:]))
