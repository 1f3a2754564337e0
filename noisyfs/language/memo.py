"""Bounded caches that belong to one language."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# Entries in a cache. SNIPS's 12,000 distinct words fit, and a server's memory soon levels off.
WORDS, PHRASES = 2**14, 2**12


class Memo(Generic[Arguments, Returned]):
    """A method whose latest `size` results are kept, apart for each object that has it."""

    def __init__(self, size: int, method: Callable[Concatenate[Any, Arguments], Returned]) -> None:
        self._size, self._method = size, method

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> Callable[Arguments, Returned]:
        if instance is None:
            return cast(Callable[Arguments, Returned], self)
        # Later calls find the cache on the object itself, with no step in Python.
        cached = lru_cache(self._size)(partial(self._method, instance))
        return vars(instance).setdefault(self._name, cached)
