"""`Language`, the object that is handed to whatever splits, sounds out or compares words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from noisyfs.language import aloud, equivalence, meaning, sounds, vocabulary, wer
from noisyfs.language.memo import PHRASES, WORDS, Memo
from noisyfs.language.profile import Profile
from noisyfs.language.tokens import TOKENISER_VERSION, Tokeniser
from noisyfs.language.tokens_v1 import FirstTokeniser


@dataclass(frozen=True, eq=False, repr=False)
class Language(Profile):
    """A language's tokeniser, readings, values and sounds, with their caches.

    Get one from `language_named`. Most methods are functions of the modules that they name, which
    take the language first. They follow its entry in `languages.toml`; `English` replaces some.
    """

    tokeniser_version: int = TOKENISER_VERSION  # another only from `stored_language`

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a code alone, without the caches."""
        from noisyfs.language.registry import stored_language

        return stored_language, (self.code, self.tokeniser_version)

    # Tokens. The first two are the tokeniser's own methods, which saves a call on a hot path.

    @cached_property
    def _tokeniser(self) -> Tokeniser:
        rules = FirstTokeniser if self.tokeniser_version == 1 else Tokeniser
        return rules(self.elisions, self.quotes_whole)

    @cached_property
    def tokenise(self) -> Callable[[str], list[str]]:
        """Split a text into lower-case tokens, keeping every mark that is part of a value."""
        return self._tokeniser.tokenise

    @cached_property
    def text_key(self) -> Callable[[str], str]:
        """The key that tells texts apart, whatever their case, spacing and punctuation."""
        return self._tokeniser.text_key

    def join_tokens(self, tokens: Sequence[str]) -> str:
        """Write tokens as a person would, in a text that splits into the same tokens."""
        return self._tokeniser.join(tokens)

    def value_range(
        self, text: str, tokens: Sequence[str], start: int, end: int
    ) -> tuple[int, int]:
        """The character range in `text` of the value `tokens[start:end]`, as it is written."""
        return self._tokeniser.value_range(text, tokens, start, end)

    # Reading aloud

    in_own_script = aloud.in_own_script
    comparable = aloud.comparable
    number_words = Memo(PHRASES, aloud.number_words)
    number_pattern = Memo(1, aloud.number_pattern)
    is_plain_word = aloud.is_plain_word
    readings = Memo(WORDS, aloud.readings)
    spoken_order = aloud.spoken_order
    spell_out = aloud.spell_out
    speakable = aloud.speakable

    def spoken(self, text: str) -> str:
        """What to give a synthesiser: `speakable`, but for the texts whose sense that changes."""
        return self.speakable(text.replace("℃", "°"))

    # Values and meaning

    same_value = equivalence.same_value
    kept_values = equivalence.kept_values
    said_alike = Memo(PHRASES, equivalence.said_alike)
    spelled_alike = Memo(PHRASES, equivalence.spelled_alike)
    decimals_in = equivalence.decimals_in
    has_quantity = meaning.has_quantity
    numbers_in = meaning.numbers_in
    same_numbers = meaning.same_numbers
    numbers_said_alike = meaning.numbers_said_alike
    is_unit = meaning.is_unit
    inner_edges = meaning.inner_edges
    is_reversed = meaning.is_reversed

    @cached_property
    def opposite_groups(self) -> list[set[str]]:
        return [set(group.split("|")) for group in self.opposites]

    # Sounds

    sound_of = sounds.sound_of
    sounds_of = sounds.sounds_of
    sounds_in_bulk = sounds.sounds_in_bulk
    sound_classes = sounds.sound_classes
    sound_from = sounds.sound_from
    pronounce = Memo(WORDS, sounds.pronounce)

    # Words

    frequencies = Memo(1, vocabulary.frequencies)
    zipf_frequency = vocabulary.zipf_frequency
    common_words = vocabulary.common_words
    lexicon = Memo(1, vocabulary.lexicon)
    sound_alikes = Memo(WORDS, vocabulary.sound_alikes)
    respellings = vocabulary.respellings

    # Error rates

    normalise = Memo(PHRASES, wer.normalise)
    error_counts = wer.error_counts
    normalised_wer = wer.normalised_wer
