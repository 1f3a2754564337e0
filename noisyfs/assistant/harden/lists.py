"""Lets a bare list of values stand in for an assistant: each request is one value, said alone."""

from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from noisyfs.assistant.phrasing import Phrasing
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.core.records import is_json_lines
from noisyfs.core.textfiles import UnrecognisedFileError
from noisyfs.corpus.catalogue import Catalogue, read_catalogue
from noisyfs.corpus.corpus import NO_INTENT, Corpus
from noisyfs.corpus.languages import refuse_doubt
from noisyfs.language import ENGLISH, language_named
from noisyfs.language.detection import other_language

_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson")
_MOST_WORDS = 6  # in a list's usual value; longer lines are sentences that lack their labels


def values_in(path: Path, not_a_corpus: NoisyfsError) -> Catalogue:
    """Read the values of a file that is no corpus, or say what is wrong with it."""
    if not path.is_file() or path.suffix.lower() not in _LIST_SUFFIXES:
        raise not_a_corpus
    is_unknown = isinstance(not_a_corpus, UnrecognisedFileError)
    if not is_unknown and (path.suffix.lower() == ".xlsx" or not is_json_lines(path)):
        raise not_a_corpus
    try:
        listed = read_catalogue(path)
    except NoisyfsError as error:
        is_faulty_list = is_unknown and not isinstance(error, UnrecognisedFileError)
        raise (error if is_faulty_list else not_a_corpus) from None
    if median(wording.count(" ") + 1 for _, _, wording in listed.entries()) > _MOST_WORDS:
        raise not_a_corpus
    return listed


def corpus_of_values(listed: Catalogue, name: Path, language: str | None, size: int) -> Corpus:
    """A corpus that lists all the values, and has up to `size` of them as its rows."""
    drawn = Draws("values").sample(list(listed.entries()), size)
    if not language and (found := other_language([text for *_, text in drawn], ENGLISH)):
        refuse_doubt(f"{name} seems to be in {found.name}", found)
    corpus = Corpus([], listed=listed, language=language_named(language or ENGLISH))
    alone = Phrasing(corpus)
    return replace(
        corpus, utterances=[alone.fill(slot, text, value) for slot, value, text in drawn]
    )


class LookUp:
    """The NLU of an assistant with no examples: the whole text is a listed value, or is nothing."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def parse(self, text: str) -> dict[str, Any]:
        return {"intent": NO_INTENT, "slots": self._catalogue.meanings(text)[:1]}
