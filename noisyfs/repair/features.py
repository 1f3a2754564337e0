"""Describes a proposed change in numbers, from the text alone, for the learned decision."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from noisyfs.language import Language
from noisyfs.language.sounds import UNKNOWN_WORDS, Sound, join
from noisyfs.repair.grammar import Grammar, everyday_log_probability
from noisyfs.repair.guards import COMMON, VOWEL_CLASSES
from noisyfs.repair.lattice import Lattice
from noisyfs.repair.lexicon import Lexicon, Tokens
from noisyfs.repair.proposals import Match, Proposal, contains
from noisyfs.repair.transcript import Transcript

_FULL_LIST_WORDS = 100_000  # wordfreq's lists have under 70,000 words, or over 300,000
_RARE_BUT_REAL = 2.5  # the Zipf frequency at which its short lists end
_SHORTEST_PART = 5  # letters, of a compound such as `microlitres`
_NO_VOWELS = str.maketrans(dict.fromkeys(VOWEL_CLASSES))


@lru_cache(20_000)
def zipf(word: str, language: Language) -> float:
    """How common a word is. It is 0 only where a list that is long enough says that it is none."""
    if word in UNKNOWN_WORDS:
        return 0.0
    if not word.isalpha():
        return max(language.zipf_frequency(word), _RARE_BUT_REAL)
    if known := language.zipf_frequency(word):
        return known
    halves = (
        (word[:cut], word[cut:]) for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
    )
    is_compound = any(min(map(language.zipf_frequency, pair)) > COMMON for pair in halves)
    return _RARE_BUT_REAL * (is_compound or not _has_full_list(language))


@cache
def _has_full_list(language: Language) -> bool:
    return len(language.frequencies()) > _FULL_LIST_WORDS


def of_sound(ours: Sound, theirs: Sound, changed: float) -> dict[str, float]:
    """How what was heard differs from the new words. `changed` is the size of the words that do."""
    letters, phonemes, classes = map(Levenshtein.distance, ours, theirs)
    consonants = [sound.classes.translate(_NO_VOWELS) for sound in (ours, theirs)]
    growth = len(theirs.classes) - len(ours.classes)
    vowels = growth - len(consonants[1]) + len(consonants[0])
    opening = Prefix.similarity(ours.classes, theirs.classes)
    ending = Postfix.similarity(ours.classes, theirs.classes)
    return {
        "letter edits": letters / (changed + 1),
        "phoneme edits": phonemes / (changed + 1),
        "class edits": classes / (changed + 1),
        "consonant edits": Levenshtein.distance(*consonants) / (changed + 1),
        "log edits": math.log1p(ours.distance(theirs)),
        "unlikeness": ours.unlikeness(theirs),
        "same phonemes": not phonemes,
        "same classes": not classes,
        "one letter apart": letters <= 1,
        "log size": math.log1p(theirs.size),
        "log size changed": math.log1p(changed),
        "sounds gained": max(growth, 0) / (changed + 1),
        "sounds lost": max(-growth, 0) / (changed + 1),
        "other syllables": min(abs(vowels), 2),
        "same first sound": ours.phonemes[:1] == theirs.phonemes[:1],
        "same opening": min(opening, 4) / 4,
        "same ending": min(ending, 4) / 4,
    }


def of_words(heard: Transcript, gone: Sequence[str], new: Sequence[str]) -> dict[str, float]:
    """What kind of words go and come. A recogniser seldom writes a rare word that was not said."""
    before, after = ([zipf(t, heard.language) for t in side] or [7.0] for side in (gone, new))
    return {
        "heard no word": not min(before),
        "heard rare word": max(3 - min(before), 0),
        "heard rarest": min(before),
        "heard commonest": max(before),
        "said no word": not min(after),
        "said rarest": min(after),
        "said is commoner": min(max(min(after) - min(before), 0), 2),
        "more words heard": min(max(len(gone) - len(new), 0), 2),
        "fewer words heard": min(max(len(new) - len(gone), 0), 2),
        "words said": min(len(new), 3),
        "nothing goes": not gone,
        "word for word": len(gone) == len(new),
    }


def of_alternatives(
    heard: Transcript, stretch: Tokens, said: Tokens, lexicon: Lexicon
) -> dict[str, float]:
    """What the recogniser's other hypotheses say."""
    if not (others := heard.other_tokens):
        return {}
    ranks = [rank for rank, other in enumerate(others, 1) if contains(other, said)]
    words = {token for other in others for token in other}
    new = [token for token in said if token not in stretch]
    wanted = join(lexicon.sounds(said)).classes
    return {
        "alternatives": math.log1p(len(others)),
        "in an alternative": bool(ranks),
        "rank of that alternative": 1 / ranks[0] if ranks else 0,
        "words in alternatives": sum(token in words for token in new) / max(len(new), 1),
        "sound in an alternative": any(
            wanted in join(lexicon.sounds(o)).classes for o in others[:4]
        ),
        "alternatives agree": sum(contains(other, stretch) for other in others) / len(others),
    }


def of_capitals(
    heard: Transcript, proposal: Proposal, wording: str, gone: Sequence[str]
) -> dict[str, float]:
    """A recogniser writes a name that it knows with a capital, and also a word that it does not."""
    written = [heard.written[n] for n in range(*proposal[:2]) if n and heard.tokens[n] in gone]
    if not written or heard.text.islower() or heard.text.isupper():
        return {}
    is_name, seems_name = wording[:1].isupper(), all(word[:1].isupper() for word in written)
    return {
        "name heard as words": is_name and not seems_name,
        "name heard as a name": is_name and seems_name,
        "words heard as a name": seems_name and not is_name,
    }


def _only_in(tokens: Tokens, others: Tokens, language: Language) -> list[str]:
    """The tokens that the other side lacks, however it writes them: `dr` is `doctor`."""
    theirs = {reading for token in others for reading in language.readings(token)}
    return [token for token in tokens if theirs.isdisjoint(language.readings(token))]


def _sounds(heard: Tokens, said: Tokens, lexicon: Lexicon) -> tuple[Sound, Sound]:
    """How both sides sound, each in the reading that is nearest to the other."""
    language = lexicon.language
    if all(len(language.readings(token)) == 1 for token in heard + said):
        return join(lexicon.sounds(heard)), join(lexicon.sounds(said))
    theirs, ours = language.sounds_of(said, heard)
    return join(ours), join(theirs)


def text_features(
    lexicon: Lexicon,
    grammar: Grammar,
    heard: Transcript,
    lattice: Lattice,
    known: Sequence[Match],
    proposal: Proposal,
    slot: int,
) -> dict[str, float]:
    """Describe one proposal, whose first value is taken for the grammar's `slot`."""
    (start, end, said, entries, _), entity = proposal, grammar.entities[slot]
    stretch = heard.tokens[start:end]
    gone, new = _only_in(stretch, said, heard.language), _only_in(said, stretch, heard.language)
    ours, theirs = _sounds(stretch, said, lexicon)
    if start and heard.tokens[start - 1] == "a" and stretch[0][0] == "n" != said[0][0]:
        ours = Sound(*(part[1:] for part in ours))  # "a nice" sounds just like "an iced"
    changed = max(join(lexicon.sounds(side)).size for side in (gone, new))
    everyday = sum(everyday_log_probability(token, heard.language) for token in stretch)
    touched = [match.entry for match in known if match.overlaps(proposal)]
    return {
        **of_sound(ours, theirs, changed),
        **of_words(heard, gone, new),
        **of_capitals(heard, proposal, entries[0].meanings[entity].wording, gone),
        **of_alternatives(heard, stretch, said, lexicon),
        "shares a word": len(new) < len(said),
        "carrier words go": min(sum(token in grammar.carrier_words for token in gone), 2),
        "listed words go": not lexicon.all_words.isdisjoint(gone),
        "a known value goes": any(e.sound.letters not in theirs.letters for e in touched),
        "a known value grows": any(e.sound.letters in theirs.letters for e in touched),
        "value's prior": entries[0].meanings[entity].log_probability,
        "fit to phrasing": min(max(lattice.context(start, end)[slot] + everyday, -12), 4),
        "strange words in slot": grammar.strange_shares[slot],
        "on topic": lattice.on_topic,
        "in a slot": lattice.on_topic * min(lattice.in_slot[start:end]),
        "has examples": bool(grammar.carrier_words),
        "was asked for": heard.slot is not None,
        "share of text": len(stretch) / len(heard.tokens),
    }
