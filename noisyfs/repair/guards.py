"""The changes that are only ever suggested, however likely the learned decision finds them."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from noisyfs.language import Language
from noisyfs.language.sounds import join
from noisyfs.language.tokens import is_unspaced
from noisyfs.repair.decision import Features
from noisyfs.repair.lexicon import Lexicon, Tokens
from noisyfs.repair.proposals import Match, Proposal
from noisyfs.repair.transcript import Transcript

_NUMBER_REACH = 2  # tokens on either side that may belong to a stretch's number
_NUMBER_PARTS = frozenset({"minus", "negative", "point"})
_LONGEST_SYMBOL = 3  # letters, as in `mcg`
_CODE = re.compile(r"[^\W\d]\d|\d[^\W\d]|\w[@./_]\w")
_ACRONYM = re.compile(r"\b[A-Z]{2,5}\b")
VOWEL_CLASSES = frozenset("iæo")
# Zipf frequencies: once in a million words, and once in 30,000. A word that is ten times as rare as
# a listed one that it sounds like, and is not common, may be a misspelling that the lists hold.
COMMON, _EVERYDAY, _MISSPELLING_GAP = 3.0, 4.5, 1.0
# A number or a negation is changed only if Whisper, with no prompt, finds the change at least a
# twentieth as likely as the text. A unit is changed only if, with the prompt, it is twenty times as
# likely. These are on the scale of those features.
_LEAST_PLAIN_GAIN, _LEAST_PROMPTED_GAIN = -math.log(20) / 5, math.log(20) / 5
# Words that are this unlikely even when prompted must fit the clip clearly better than silence.
_FAINT, _CLEAR = -8 / 5, 2 / 5
# Words that Whisper gives one chance in five, and clearly prefers even against the prompt, stay.
# Both were set on the barista recordings, with values taken off the menu.
_SURE, _REFUSED = math.log(math.log(5)), -3.2 / 5


def text_allows(features: Features) -> bool:
    """Whether the text alone could justify a change."""
    is_unheard = features["nothing goes"] or features["may be cut off"]
    return not (
        any(
            features[name]
            for name in ("replaces known", "changes meaning", "changes unit", "drops sound")
        )
        or (is_unheard and not features.get("in an alternative"))
        or _swaps_real_words(features)
        or _is_out_of_place(features)
    )


def audio_allows(features: Features) -> bool:
    """Whether a check against the recording could. Of two homophones, it can tell nothing."""
    is_faint = features["prompted score"] < _FAINT
    is_sure = features["plain log cost as heard"] < _SURE and not features["drops sound"]
    return not (
        features["replaces known"]
        or features["may be cut off"]
        or (is_faint and features["plain score"] < features["silent score"] + _CLEAR)
        or (is_sure and features["prompted gain"] < _REFUSED)
        or (features["changes meaning"] and features["plain gain"] < _LEAST_PLAIN_GAIN)
        or (features["changes unit"] and features["prompted gain"] < _LEAST_PROMPTED_GAIN)
        or (features["same phonemes"] and _is_out_of_place(features))
    )


def is_second_guess(features: Features) -> bool:
    """Whether what was heard stays likelier than a change: a listed value, or from text a unit."""
    is_other_unit = features["changes unit"] and "plain gain" not in features
    return bool(features["replaces known"] or (is_other_unit and not features["heard no word"]))


def _swaps_real_words(features: Features) -> bool:
    """Whether real words would become others, as `front light` would `front lock`."""
    heard, said = features["heard rarest"], features["said rarest"]
    is_real = heard >= COMMON or heard > max(said - _MISSPELLING_GAP, 0)
    is_backed = features["same phonemes"] or (
        features["was asked for"] and features.get("in an alternative")
    )
    is_split = features["more words heard"] or features["nothing goes"]
    return is_real and not (is_split or is_backed)


def _is_out_of_place(features: Features) -> bool:
    """Whether everyday words would become a value where nothing expects one: "what thyme is it"."""
    is_expected = features["in a slot"] > 0.5 and features["has examples"]
    signs = ("was asked for", "shares a word", "name heard as a name", "more words heard")
    return features["heard rarest"] > _EVERYDAY and not (
        is_expected or any(map(features.get, signs))
    )


def changes_meaning(heard: Transcript, proposal: Proposal, lexicon: Lexicon) -> bool:
    """Whether a change would alter a number, a negation, a code or an address."""
    language, said = heard.language, proposal.tokens
    tokens = heard.tokens[proposal.start : proposal.end]
    gone, new = set(tokens) - set(said), set(said) - set(tokens)
    wordings = [each.wording for entry in proposal.entries for each in entry.meanings.values()]
    if any(map(_CODE.search, [*gone, *new, *wordings])):
        return True
    if all(any(_is_mark(token, language) for token in side) for side in (gone, new)):
        return True
    if not heard.text.isupper() and _is_other_acronym(heard, proposal, wordings):
        return True
    # The "no" of "America no" is no negation, since "americano" still has its sound.
    phonemes = join(lexicon.sounds(said)).phonemes
    absorbed = {t for t in language.negations & gone if lexicon.sounds([t])[0].phonemes in phonemes}
    is_turned = language.is_reversed(set(said), set(tokens) - absorbed)
    return is_turned or not _keeps_numbers(tokens, said, lexicon)


def changes_unit(heard: Transcript, proposal: Proposal) -> bool:
    """Whether a change would replace a real word or a symbol that follows a number."""
    language = heard.language
    return any(
        _is_in_number(number, language)
        and word not in proposal.tokens
        and (len(word) <= _LONGEST_SYMBOL or language.zipf_frequency(word) > 0)
        for number, word in pairwise(heard.tokens[max(proposal.start - 1, 0) : proposal.end])
    )


def _is_mark(token: str, language: Language) -> bool:
    """Whether one mark is all of a token's meaning, as in `plan b`, `c++` and `$`."""
    is_letter = len(token) == 1 and not is_unspaced(token)
    return not token[-1].isdigit() and (is_letter or token[-1] in "+-#")


def _is_other_acronym(heard: Transcript, proposal: Proposal, wordings: Sequence[str]) -> bool:
    if not (theirs := set(_ACRONYM.findall(" ".join(wordings)))):
        return False
    written = heard.text[slice(*heard.place(proposal.start, proposal.end))]
    return not theirs.issuperset(_ACRONYM.findall(written))


@lru_cache(20_000)
def _is_in_number(token: str, language: Language) -> bool:
    signs = language.said_as.get("-", ())[:1]
    return token in _NUMBER_PARTS or token in signs or language.has_quantity([token])


def _keeps_numbers(heard: Tokens, said: Tokens, lexicon: Lexicon) -> bool:
    language = lexicon.language
    before, after = ([t for t in side if _is_in_number(t, language)] for side in (heard, said))
    if before == after:
        return True
    if before and after:
        return language.same_numbers(before, after)
    sound, wanted = join(lexicon.sounds(heard)), join(lexicon.sounds(said))
    if before:  # a number may be a piece of a word, as in "four ever"
        return len(before) < len(heard) and join(lexicon.sounds(before)).phonemes in wanted.phonemes
    return join(lexicon.sounds(after)).phonemes in sound.phonemes  # as "ate" is "eight"


def drops_sound(heard: Transcript, proposal: Proposal, lexicon: Lexicon) -> bool:
    """Whether something was heard before or after the new words, as in `Heizungan`."""
    tokens = heard.tokens[proposal.start : proposal.end]
    remaining = iter(tokens)
    if all(token in remaining for token in proposal.tokens):
        return True
    ours, theirs = join(lexicon.sounds(tokens)), join(lexicon.sounds(proposal.tokens))
    if len(ours.classes) <= len(theirs.classes):
        return False
    if theirs.letters in ours.letters:
        return True
    steps = Levenshtein.opcodes(ours.classes, theirs.classes)
    lost = (
        ours.classes[s.src_start : s.src_end] for s in (steps[0], steps[-1]) if s[0] == "delete"
    )
    return any(len(part) > 1 and not VOWEL_CLASSES.isdisjoint(part) for part in lost)


def may_be_cut_off(
    heard: Transcript, proposal: Proposal, lexicon: Lexicon, known: Sequence[Match]
) -> bool:
    """Whether the text stops within another value, as "a light" does within "light roast"."""
    is_whole = set(proposal.tokens).isdisjoint(heard.tokens[proposal.start : proposal.end])
    is_last = proposal.end == len(heard.tokens) > max((match.end for match in known), default=0)
    return is_whole and is_last and heard.tokens[-1] in lexicon.all_words


def cuts_number(heard: Transcript, start: int, end: int) -> bool:
    """Whether a stretch has only part of a number, as "four ounce" in "twenty four ounce"."""
    tokens, language = heard.tokens, heard.language
    before, after = tokens[max(start - _NUMBER_REACH, 0) : start], tokens[end : end + _NUMBER_REACH]
    if not any(
        _is_in_number(edge, language) and any(_is_in_number(token, language) for token in side)
        for edge, side in ((tokens[start], before), (tokens[end - 1], after))
    ):
        return False
    own = tokens[start:end]
    return not set(language.numbers_in(own)) <= set(language.numbers_in(before + own + after))


def replaces_known(proposal: Proposal, known: Sequence[Match]) -> bool:
    """Whether a change would put one value of a slot in place of another that was heard exactly.

    A longer value may take one in: "nice coffee" can be "iced coffee", but "iced latte" cannot.
    """
    return any(
        all(match.entry.sound.letters not in entry.sound.letters for entry in proposal.entries)
        and any(match.entry.meanings.keys() & entry.meanings.keys() for entry in proposal.entries)
        for match in known
        if match.overlaps(proposal)
    )
