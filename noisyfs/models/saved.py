"""A saved model: one safetensors file, so that a save is all or nothing."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save
from typing_extensions import TypedDict

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import PARTIAL_SUFFIX, write_file
from noisyfs.core.versioned import FileFormat

MODEL_FILE = "model.safetensors"


class Header(TypedDict):
    """The JSON in the file's metadata."""

    settings: dict[str, Any]
    facts: dict[str, Any]  # how the model was trained


_FORMAT = FileFormat(None, "a noisyfs model", Header)


def write_model(
    folder: Path, settings: dict[str, Any], facts: dict[str, Any], state: Mapping[str, Any]
) -> None:
    """Save a model. `state` holds arrays, and anything else under a name that ends in `.json`."""
    check_may_save(folder)
    header = {**_FORMAT.header, "settings": settings, "facts": facts}
    arrays = {
        name: np.frombuffer(json.dumps(value).encode(), np.uint8)
        if name.endswith(".json")
        else np.ascontiguousarray(value)
        for name, value in state.items()
    }
    write_file(folder / MODEL_FILE, save(arrays, {"noisyfs": json.dumps(header)}))


def read_state(folder: Path) -> dict[str, Any]:
    return {
        name: json.loads(array.tobytes()) if name.endswith(".json") else array
        for name, array in load_file(folder / MODEL_FILE).items()
    }


def read_header(folder: Path) -> Header:
    path = folder / MODEL_FILE
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["noisyfs"])
    except (SafetensorError, KeyError) as error:
        raise NoisyfsError(f"{path} is damaged, or is not a noisyfs model ({error})") from None
    return _FORMAT.parse(header, path)


def check_may_save(folder: Path) -> None:
    if (folder / MODEL_FILE).exists():
        read_header(folder)
    elif folder.exists() and (
        not folder.is_dir() or any(path.suffix != PARTIAL_SUFFIX for path in folder.iterdir())
    ):
        raise NoisyfsError(f"{folder} exists and is not a saved model, so it was left alone")
