import json
from enum import StrEnum
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from noisyfs import NoisyfsError
from noisyfs.corpus.tools import argument_values, read_tools, tools_catalogue
from tests.support.openai_services import tool


def read(document):
    Path("tools.json").write_text(json.dumps(document))
    return read_tools("tools.json")


def test_a_whole_request_and_functions_with_no_wrapper_are_read_too():
    tools = [tool("dim", room=["den"])]
    assert read({"model": "m", "tools": tools}) == tools
    assert read([{"type": "function"} | tools[0]["function"]]) == tools


def test_enums_are_found_in_the_schemas_that_pydantic_writes():
    class Room(StrEnum):
        LIVING = "living_room"

    class Step(BaseModel):
        rooms: list[Room] | None
        level: Literal[25, 50]
        note: Literal["soon"] | str
        then: "Step | None"

    function = {"name": "dim", "parameters": Step.model_json_schema()}
    catalogue = tools_catalogue(read([{"type": "function", "function": function}]))
    assert {
        slot: (list(catalogue.values(slot)), catalogue.is_closed(slot)) for slot in catalogue.slots
    } == {
        "rooms": (["living_room"], True),
        "level": ([25, 50], True),
        "note": (["soon"], False),
    }
    assert catalogue.resolve("rooms", "Living room") == "living_room"


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "a list of functions"),
        ({"name": "dim"}, "a list of functions"),
        ([tool("dim"), "dim"], "tool 2: write it as"),
        ([{"name": "dim", "input_schema": {}}], "tool 1: write it as"),
        ([tool("dim"), tool("dim")], "tool 2: another tool is already named dim"),
        ([{"name": "dim", "parameters": ["room"]}], "must be a JSON Schema object"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(document, cause):
    with pytest.raises(NoisyfsError, match=rf"tools\.json.*{cause}"):
        read(document)


def test_arguments_become_slots():
    arguments = {"to": {"city": "Oslo"}, "n": [0, 2.5], "iced": False, "note": " ", "when": None}
    assert list(argument_values(arguments)) == [
        ("to.city", "Oslo"),
        ("n", 0),
        ("n", 2.5),
        ("iced", "false"),
    ]
