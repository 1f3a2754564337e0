"""A saved model: one safetensors file, so that a save is all or nothing."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NotRequired

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from typing_extensions import TypedDict

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import PARTIAL_SUFFIX
from noisyfs.core.outputs import WRITTEN_LIST, Output
from noisyfs.core.versioned import Document, FileFormat
from noisyfs.language import Language, stored_language
from noisyfs.models.settings import from_first_format

MODEL_FILE = "model.safetensors"
REPAIR = "repair.json"  # in the state: the catalogue, and the phrasing that its values are found by
EMBEDDINGS = "embeddings"  # in the state: the examples' vectors, which are most of the file


class Header(TypedDict):
    """The JSON in the file's metadata."""

    settings: dict[str, Any]
    facts: dict[str, Any]  # how the model was trained
    tokeniser_version: int  # of the tokens that it learned from, and so of those it must be given
    language: NotRequired[str]  # English, if it is absent


def new_header(settings: dict[str, Any], facts: dict[str, Any], language: Language) -> Header:
    version = language.tokeniser_version
    return Header(settings=settings, facts=facts, tokeniser_version=version, language=language.code)


def language_of(header: Header) -> Language:
    """Give a saved model's language, with the tokeniser that it learned from."""
    return stored_language(header.get("language", "en"), header["tokeniser_version"])


def _from_first_format(header: Document) -> Document:
    return header | {"settings": from_first_format(header["settings"]), "tokeniser_version": 1}


_FORMAT = FileFormat(None, "a noisyfs model", Header, {1: _from_first_format})


def write_model(folder: Path, header: Header, state: Mapping[str, Any], overwrite: bool) -> None:
    """Save a model. `state` holds arrays, and anything else under a name that ends in `.json`."""
    output = model_output(folder, overwrite)
    arrays = {
        name: np.frombuffer(json.dumps(value).encode(), np.uint8)
        if name.endswith(".json")
        else np.ascontiguousarray(value)
        for name, value in state.items()
    }
    output.write(save(arrays, {"noisyfs": json.dumps({**_FORMAT.header, **header})}))


def read_state(folder: Path) -> dict[str, Any]:
    """Load a saved model's arrays and JSON parts, by name. `EMBEDDINGS` stays on disk."""
    file = safe_open(folder / MODEL_FILE, framework="numpy")

    def read(name: str) -> Any:
        if name == EMBEDDINGS:
            return file.get_slice(name)
        array = file.get_tensor(name)
        return json.loads(array.tobytes()) if name.endswith(".json") else array

    return {name: read(name) for name in file.keys()}  # noqa: SIM118 (not a dict)


def read_header(folder: Path) -> Header:
    """Read what kind of model a folder holds, without loading it."""
    path = folder / MODEL_FILE
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["noisyfs"])
    except (SafetensorError, KeyError):
        raise NoisyfsError(f"{path} is damaged, or is not a noisyfs model") from None
    return _FORMAT.parse(header, path)


def model_output(folder: Path, overwrite: bool = False, inputs: Iterable[object] = ()) -> Output:
    """Check that a model can be saved in this folder, before the work of fitting it."""
    path = folder / MODEL_FILE
    if folder.exists() and not folder.is_dir():
        raise NoisyfsError(f"{folder} is a file, so it was left alone; a model needs a folder")
    if path.exists() and not overwrite:
        read_header(folder)  # nobody edits this format by hand, so any model of ours may go
    elif not overwrite and any(
        other.suffix != PARTIAL_SUFFIX and other.name != WRITTEN_LIST for other in folder.glob("*")
    ):
        raise NoisyfsError(
            f"{folder} exists and is not a saved model, so it was left alone. "
            "Choose another --out, or save into it with --overwrite."
        )
    return Output(path, overwrite=True, inputs=inputs)
