"""Settles a corpus's language: the user's word, or else the file's, checked against its text."""

from dataclasses import replace

from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.corpus import Corpus, collect, own_id
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import ENGLISH, Language, find_language, language_named
from noisyfs.language.detection import other_language


def with_language(corpus: Corpus, given: str | None, name: object) -> Corpus:
    """The corpus with its `language` and any `doubt`, and with that language's tokens."""
    if given:
        return replace(retokenised(corpus, language_named(given)), doubt="")
    declared = find_language(corpus.declared)
    sample = corpus[:: len(corpus) // 1_000 + 1]
    # Slots are left out, since names say little of a language.
    texts = [" ".join(text for text, slot in row.pieces if not slot) for row in sample]
    found, doubt = other_language(texts, declared or ENGLISH), ""
    if found:
        claim = f"says that it is in {declared.name}, but " if declared else ""
        doubt = f"{name} {claim}seems to be in {found.name}"
    return replace(retokenised(corpus, found or declared or ENGLISH), doubt=doubt)


def refuse_doubt(doubt: str, language: str) -> None:
    """Stop before speech is run in a language that was only guessed."""
    if doubt:
        raise NoisyfsError(f"{doubt}. Give --language {language}, or the one that it is in.")


def retokenised(corpus: Corpus, language: Language) -> Corpus:
    """The corpus as this language's tokeniser reads it."""
    if all(row.language is language for row in corpus):
        return replace(corpus, language=language)
    rows = (
        (
            row.id,
            Utterance.from_pieces(
                row.pieces, row.intent, own_id(row), row.source, language=language
            ),
        )
        for row in corpus
        if language.text_key(row.text)
    )
    return replace(corpus, utterances=collect([("", rows)]).utterances, language=language)
