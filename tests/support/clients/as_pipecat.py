"""Prints what Pipecat's service hears in a WAV file at 16 kHz: BASE_URL FILE."""

import asyncio
import sys
import wave

from pipecat.frames import frames
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.tests.utils import SleepFrame, run_test


async def main(url, path):
    with wave.open(path) as file:
        audio = frames.InputAudioRawFrame(file.readframes(file.getnframes()), 16_000, 1)
    turn = [frames.VADUserStartedSpeakingFrame(), audio, frames.VADUserStoppedSpeakingFrame()]
    stt = OpenAISTTService(base_url=url, api_key="none")
    sent_on, _ = await run_test(stt, frames_to_send=[*turn, SleepFrame(10)], start_timeout=30)
    print(*(each.text for each in sent_on if isinstance(each, frames.TranscriptionFrame)), sep="\n")


asyncio.run(main(*sys.argv[1:]))
