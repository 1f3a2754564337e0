"""`POST /model/parse`, as Rasa answers it, and as Rasa expects an NLU server to."""

import json
import re
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from noisyfs.assistant.serve.fields import TextFields
from noisyfs.assistant.serve.service import Service
from noisyfs.core.textfiles import mend_surrogates, parse_json
from noisyfs.corpus.utterance import ROLE_SEPARATOR

FALLBACK = "nlu_fallback"
# What a button sends in place of words: /inform@0.9{"city": "Oslo"}
_PAYLOAD = re.compile(
    r"/(?P<intent>\w[\w./-]*)\s*(?:@(?P<confidence>\d*\.?\d+))?\s*(?P<slots>\{.*)?", re.S
)


async def parse(service: Service, given: dict[str, Any]) -> Response:
    """Find the intent and the entities of a text or a recording."""
    if service.pipeline.nlu is None:
        raise HTTPException(409, "no model is loaded: start serve with --model, or use /fix")
    fields = TextFields.read(given)
    if payload := _PAYLOAD.fullmatch(mend_surrogates(fields.text or "").strip()):
        return JSONResponse(_from_payload(payload))
    served = await service.answer(await fields.query(service, wants_intent=True))
    return JSONResponse(_from_row(served.parsed))


def _from_row(row: dict[str, Any]) -> dict[str, Any]:
    """Put what `Pipeline.parse` gives in Rasa's form."""
    confidence = 1.0 if row["confidence"] is None else row["confidence"]
    ranking = [(row["intent"], confidence)] if row["intent"] else []
    if not row["in_scope"]:
        ranking.insert(0, (FALLBACK, 1 - confidence if ranking else 1.0))
    others = {key: row[key] for key in ("text", "repaired", "in_scope") if key in row}
    return others | _intents(ranking) | {"entities": list(map(_entity, row["slots"]))}


def _entity(slot: dict[str, Any]) -> dict[str, Any]:
    entity, _, role = slot["slot"].partition(ROLE_SEPARATOR)
    return {
        "entity": entity,
        **({"role": role} if role else {}),
        "value": slot["value"] if slot["resolved"] is None else slot["resolved"],
        **{key: slot[key] for key in ("start", "end", "resolved", "candidates")},
        "extractor": "noisyfs",
    }


def _from_payload(payload: re.Match[str]) -> dict[str, Any]:
    """As in Rasa, entities that are not valid JSON are left out, and the intent still counts."""
    try:
        slots = parse_json(payload["slots"] or "{}", "the payload")
        json.dumps(slots, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        slots = {}
    start, end = payload.span("slots")
    entities = [
        {"entity": entity, "value": value, "start": start, "end": end, "extractor": "noisyfs"}
        for entity, values in slots.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    intents = _intents([(payload["intent"], min(float(payload["confidence"] or 1), 1.0))])
    return {"text": payload.string, "in_scope": True, **intents, "entities": entities}


def _intents(ranking: list[tuple[str, float]]) -> dict[str, Any]:
    """Rasa knows `faq/hours` as the intent `faq`, and takes the rest from `response_selector`."""
    listed = [{"name": name.partition("/")[0] or name, "confidence": p} for name, p in ranking]
    found: dict[str, Any] = {"intent": dict(listed[0]), "intent_ranking": listed}
    (full_name, confidence), name = ranking[0], listed[0]["name"]
    if name != full_name:
        chosen = {"intent_response_key": full_name, "confidence": confidence}
        response = chosen | {"utter_action": f"utter_{full_name}"}
        found["intent"]["full_retrieval_intent_name"] = full_name
        selection = {"response": response, "ranking": [chosen]}
        found["response_selector"] = {"all_retrieval_intents": [name], name: selection}
    return found
