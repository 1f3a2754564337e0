"""Keeps the slow part of an audit's analysis, so that a repeated audit only asks the NLU."""

import json
import zlib
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.core.store import Store
from noisyfs.language import Language

_LIBRARIES = ("jiwer", "num2words", "piper-tts", "whisper-normalizer", "wordfreq")


def remembered(inputs: object, language: Language, compute: Callable[[], Any]) -> Any:
    """What `compute` gives for these inputs, as JSON gives it back: with lists for tuples."""
    store, key = Store("audits"), content_hash(_code_hash(), language.code, inputs)
    if (content := store.get(key)) is None:
        store.put(key, content := zlib.compress(json.dumps(compute()).encode(), 1))
    return json.loads(zlib.decompress(content))


@cache
def _code_hash() -> str:
    """Changes with any line of noisyfs, so that no result outlives the code that made it."""
    package = Path(__file__).parents[2]
    sources = sorted(p for kind in ("py", "toml", "json") for p in package.rglob(f"*.{kind}"))
    return content_hash(list(map(file_hash, sources)), list(map(version, _LIBRARIES)))
