"""A language model's tools as labels: a tool is an intent, and its arguments are slots."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.textfiles import mend_surrogates, read_json
from noisyfs.corpus.catalogue import Catalogue, Value

Tool = dict[str, Any]  # an entry of a chat request's `tools`
NESTING = "."  # joins the names of an object and of its property: `address.city`
_MOST_REFERENCES = 6  # one inside another; schemas that refer to each other multiply at each step


def read_tools(path: str | Path) -> list[Tool]:
    """Read a request's `tools` list, or a whole request, in the form that chat completions take."""
    if not Path(path).is_file():
        raise NoisyfsError(f"{path}: no such file. --tools names a JSON file.")
    document = read_json(Path(path))
    listed = document.get("tools") if isinstance(document, dict) else document
    if not isinstance(listed, list) or not listed:
        raise NoisyfsError(f"{path}: it must hold the request's `tools`, a list of functions")
    tools: dict[str, Tool] = {}
    for number, entry in enumerate(listed, 1):
        with located(f"{path}, tool {number}"):
            tool = _checked(entry)
            if tools.setdefault(tool_name(tool), tool) is not tool:
                raise NoisyfsError(f"another tool is already named {tool_name(tool)}")
    return list(tools.values())


def _checked(entry: Any) -> Tool:
    match entry:
        case {"type": "function", "function": {"name": str(name)} as function} if name:
            tool = dict(entry)
        case {"name": str(name), **rest} if name and "input_schema" not in rest:
            # The Responses and Realtime APIs write the function without its wrapper.
            function = {key: value for key, value in entry.items() if key != "type"}
            tool = {"type": "function", "function": function}
        case _:
            raise NoisyfsError(
                'write it as {"type": "function", "function": {"name": ..., "parameters": ...}}'
            )
    if not isinstance(function.get("parameters") or {}, dict):
        raise NoisyfsError(f"the `parameters` of {name} must be a JSON Schema object")
    return tool


def tool_name(tool: Tool) -> str:
    return tool["function"]["name"]


def tools_catalogue(tools: list[Tool]) -> Catalogue:
    """A slot for each argument, with its enum as its values. `living_room` is "living room"."""
    catalogue = Catalogue()
    for slot, enum in (leaf for tool in tools for leaf in _arguments(tool)):
        for value in enum or ():
            catalogue.add(slot, value, [" ".join(str(value).replace("_", " ").split())])
        catalogue.describe(slot, closed=enum is not None)
    return catalogue


def _arguments(tool: Tool) -> Iterator[tuple[str, list[Value] | None]]:
    root = tool["function"].get("parameters") or {}
    return ((slot, enum) for slot, enum in _leaves(root, root, "", ()) if slot)


def _leaves(
    schema: Any, root: Any, slot: str, followed: tuple[str, ...]
) -> Iterator[tuple[str, list[Value] | None]]:
    """Each plain argument under a schema, with its enum. Pydantic writes `$ref` and `anyOf`."""
    match schema:
        case {"$ref": str(pointer)}:
            if pointer not in followed and len(followed) < _MOST_REFERENCES:
                yield from _leaves(_target(root, pointer), root, slot, (*followed, pointer))
        case {"enum": list(values)}:
            yield slot, [value for value in values if _is_said(value)]
        case {"const": value}:
            yield slot, [value] * _is_said(value)
        case {"anyOf": list(parts)} | {"oneOf": list(parts)} | {"allOf": list(parts)}:
            for part in parts:
                yield from _leaves(part, root, slot, followed)
        case {"properties": dict(properties)}:
            for name, part in properties.items():
                yield from _leaves(part, root, _nested(slot, name), followed)
        case {"items": items}:
            yield from _leaves(items, root, slot, followed)
        case {"type": "null"}:
            pass
        case _:
            yield slot, None


def _target(root: Any, pointer: str) -> Any:
    for key in pointer.split("/")[1:]:
        root = root.get(key) if isinstance(root, dict) else None
    return root


def _is_said(value: Any) -> bool:
    return type(value) in (str, int, float) and any(map(str.isalnum, str(value)))


def _nested(outer: str, name: str) -> str:
    return mend_surrogates(f"{outer}{NESTING}{name}" if outer else name)


def argument_values(arguments: Any, slot: str = "") -> Iterator[tuple[str, Value]]:
    """The slots that a call's arguments fill. A list repeats its slot; null and "" fill none."""
    if isinstance(arguments, Mapping):
        for name, value in arguments.items():
            yield from argument_values(value, _nested(slot, name))
    elif isinstance(arguments, list):
        for value in arguments:
            yield from argument_values(value, slot)
    elif type(arguments) in (int, float) and arguments - arguments == 0:  # neither NaN nor infinite
        yield slot, arguments
    elif isinstance(arguments, bool | float):
        yield slot, str(arguments).lower()
    elif arguments and arguments.strip():
        yield slot, mend_surrogates(arguments)
