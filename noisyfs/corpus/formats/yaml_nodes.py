"""Reads YAML as nodes, which know their lines and keep `no` or `08` as the text that was typed."""

from pathlib import Path

import yaml

from noisyfs.core.errors import NoisyfsError, first_line
from noisyfs.core.textfiles import MAX_DEPTH, place, read_text

MAX_ALIASED_CHARACTERS = 10_000_000


def sections(path: Path, key: str) -> list[yaml.Node]:
    """What stands under a top-level key, in each of the file's documents."""
    content = read_text(path)
    try:
        _check_limits(content, path)
        documents = list(yaml.compose_all(content, Loader=yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise NoisyfsError(f"{place(path, line)}: not valid YAML ({error.problem})") from None
    except yaml.YAMLError as error:
        raise NoisyfsError(f"{path}: not valid YAML ({first_line(error)})") from None
    return [node for document in documents for name, node in pairs(document) if name.lower() == key]


def _check_limits(content: str, path: Path) -> None:
    """Refuse YAML that is nested too deeply, or whose aliases expand too far, before loading it."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    size = aliased = 0
    for event in yaml.parse(content, Loader=yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            aliased += sizes.get(event.anchor, 0)
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        if len(opened) > MAX_DEPTH:
            raise NoisyfsError(f"{node_place(event, path)}: nested deeper than {MAX_DEPTH} levels")
        if aliased > MAX_ALIASED_CHARACTERS:
            raise NoisyfsError(
                f"{node_place(event, path)}: aliases expand past the limit of "
                f"{MAX_ALIASED_CHARACTERS:,} characters"
            )


def node_place(node: yaml.Node | yaml.Event, path: Path, offset: int = 0) -> str:
    return place(path, (node.start_mark.line if node.start_mark else 0) + 1 + offset)


def pairs(node: yaml.Node | None) -> list[tuple[str, yaml.Node]]:
    """A mapping's keys and values, repeats included; none for anything else."""
    found = node.value if isinstance(node, yaml.MappingNode) else []
    return [(key.value, item) for key, item in found if isinstance(key.value, str)]


def fields(node: yaml.Node | None) -> dict[str, yaml.Node]:
    """A mapping's values, by their keys in lower case."""
    return {key.lower(): item for key, item in pairs(node)}


def items(node: yaml.Node | None, path: Path) -> list[yaml.Node]:
    """A list's items; none if it is absent or empty."""
    if node is None or node.tag.endswith(":null"):
        return []
    if node.value and not isinstance(node, yaml.SequenceNode):
        raise NoisyfsError(f"{node_place(node, path)}: expected a list")
    return list(node.value)


def scalar(node: yaml.Node | None) -> str:
    """A single value's text; "" for anything else."""
    return node.value.strip() if isinstance(node, yaml.ScalarNode) else ""
