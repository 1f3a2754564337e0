"""`--asr URL` and `--llm URL` against real servers, which you start on loopback.

NOISYFS_TEST_ASR and NOISYFS_TEST_LLM each hold a base URL, a space, and the model's name there:

    transformers serve --host 127.0.0.1 --port 8001 --device cpu
    NOISYFS_TEST_ASR="http://127.0.0.1:8001/v1 openai/whisper-tiny"
    llama-server -m SmolLM2-135M-Instruct.gguf --port 8003 -n 80 --jinja --chat-template-file FILE
    NOISYFS_TEST_LLM="http://127.0.0.1:8003/v1 smollm2"

SmolLM2's own chat template drops the tools, so FILE is one that writes `<tool_call>` tags.
"""

import json
import os
from pathlib import Path

import pytest

import noisyfs
from noisyfs.assistant.llm import ToolCaller
from noisyfs.models.answers import SlotValue
from noisyfs.models.chat.options import ChatOptions
from noisyfs.speech.budget import Budget
from tests.support.builders import marked
from tests.support.openai_services import tool

ROOMS = ["kitchen", "garage", "bedroom", "office"]


def named_by(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name a running server and its model")
    return os.environ[variable].split()


def test_a_real_recogniser_hears_synthetic_speech():
    url, model = named_by("NOISYFS_TEST_ASR")
    rows = [marked(f"turn on the light in the [{room}](room)", "light_on") for room in ROOMS[:2]]
    heard = noisyfs.transcribe(rows, noisyfs.Speech(asr=url, asr_model=model, workers=1))
    assert [row["values_kept"] for row in heard] == [1, 1], heard


def test_a_real_language_models_calls_are_read():
    url, model = named_by("NOISYFS_TEST_LLM")
    Path("tools.json").write_text(json.dumps([tool("light_on", room=ROOMS)]))
    calls = {room: json.dumps({"name": "light_on", "arguments": {"room": room}}) for room in ROOMS}
    examples = [f"light up the {r}\n<tool_call>\n{calls[r]}\n</tool_call>" for r in ROOMS]
    Path("prompt.txt").write_text("Answer only with a call, as here.\n\n" + "\n\n".join(examples))
    nlu = ToolCaller(ChatOptions(url, model, "tools.json", "prompt.txt"), Budget(), 600, 1)
    answers = nlu.answers([f"light up the {room}" for room in ROOMS[:3]])
    # So small a model often goes on with more calls, until it is cut off in the middle of one.
    first_calls = [(answer.intent.split(" + ")[0], answer.values[0]) for answer in answers]
    assert first_calls == [("light_on", SlotValue("room", room)) for room in ROOMS[:3]]


def test_a_real_language_model_is_scored_on_an_episode():
    url, model = named_by("NOISYFS_TEST_LLM")
    benchmark = noisyfs.build("demo", ways=2, k_support=2, k_query=2, episodes=1, seeds=[0])
    result = noisyfs.evaluate(benchmark=benchmark, llm=url, llm_model=model, concurrency=1)
    # Under the schema, every reply can be read and names one of the episode's intents.
    assert set(result.summary()["conditions"]["clean"].get("faults", {})) <= {"unplaced_values"}
