"""Prints the intent and the response that Rasa takes from an NLU server: URL TOKEN TEXT..."""

import asyncio
import sys

from rasa.core.actions.action import ActionRetrieveResponse
from rasa.core.channels import UserMessage
from rasa.core.http_interpreter import RasaNLUHttpInterpreter
from rasa.shared.core.events import UserUttered
from rasa.shared.core.trackers import DialogueStateTracker
from rasa.utils.endpoints import EndpointConfig


async def main(url, token, *texts):
    interpreter = RasaNLUHttpInterpreter(EndpointConfig(url, token=token))
    for text in texts:
        found = await interpreter.parse(UserMessage(text))
        event = UserUttered(text, found["intent"], found["entities"], found)
        tracker = DialogueStateTracker.from_events("caller", [event])
        response = ActionRetrieveResponse("utter_faq").get_full_retrieval_name(tracker)
        print(event.intent_name, response, *tracker.get_latest_entity_values("city"))
    await interpreter.session.close()


asyncio.run(main(*sys.argv[1:]))
