"""The ways in which a typed word goes wrong."""

import math
import re
from collections.abc import Callable

from noisyfs.core.hashing import Draws

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
# Each row of a keyboard is set half a key to the right of the one above.
_PLACES = {key: (y, x + y / 2) for y, row in enumerate(_KEY_ROWS) for x, key in enumerate(row)}
_NEIGHBOURS = {
    key: [other for other, there in _PLACES.items() if 0 < math.dist(here, there) < 1.2]
    for key, here in _PLACES.items()
}
# Model-written. An underscore joins the words of a phrase.
_SHORT_FORMS = """
    about:abt and:n|& apartment:apt appointment:appt are:r around:arnd avenue:ave be:b
    because:bc|cuz before:b4 between:btwn birthday:bday boulevard:blvd could:cld evening:eve
    favorite:fav favourite:fav for:4 forecast:fcst from:frm good:gd great:gr8 have:hv hour:hr
    hours:hrs information:info international:intl later:l8r love:luv message:msg minute:min
    minutes:mins morning:morn next:nxt night:nite number:num okay:ok people:ppl picture:pic
    please:pls|plz probably:prob really:rly reservation:res restaurant:resto road:rd saint:st
    second:sec seconds:secs see:c should:shd something:smth street:st temperature:temp text:txt
    thanks:thx that:dat the:da|th this:dis though:tho through:thru ticket:tix tickets:tix to:2
    today:2day together:2gether tomorrow:tmrw|2moro tonight:2nite too:2 versus:vs week:wk
    weekend:wknd what:wat when:wen where:whr why:y with:w without:w/o would:wld year:yr you:u
    your:ur monday:mon tuesday:tues wednesday:wed thursday:thurs friday:fri saturday:sat sunday:sun
    january:jan february:feb march:mar april:apr august:aug september:sept october:oct november:nov
    december:dec one:1 two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10
    as_soon_as_possible:asap by_the_way:btw going_to:gonna want_to:wanna give_me:gimme let_me:lemme
    let_me_know:lmk right_now:rn thank_you:ty new_york:ny los_angeles:la san_francisco:sf
    united_states:us round_trip:rt
"""
ABBREVIATIONS = {
    tuple(words.split("_")): forms.split("|")
    for words, forms in re.findall(r"(\w+):(\S+)", _SHORT_FORMS)
}
_SHORTEST_TO_SQUEEZE = 5


def typo(word: str, draws: Draws) -> str:
    """Mistype a word: a neighbouring key, or a letter dropped, doubled or swapped."""
    if len(word) < 2 or not word.isalpha():  # a slip in a number would change what was asked
        return word
    at = 1 + draws.below(len(word) - 1)
    before, letter, after = word[:at], word[at], word[at + 1 :]
    slips = [
        before + draws.choice(_NEIGHBOURS.get(letter, letter)) + after,
        before + after,
        before + 2 * letter + after,
        before[:-1] + letter + before[-1] + after,
    ]
    return draws.choice([slip for slip in slips if slip != word])


def abbreviation(word: str, draws: Draws) -> str:
    """Shorten a word to a usual short form, or else drop the inner vowels of a long one."""
    if forms := ABBREVIATIONS.get((word,)):
        return draws.choice(forms)
    if len(word) < _SHORTEST_TO_SQUEEZE or not word.isalpha():
        return word
    return word[0] + re.sub("[aeiou]", "", word[1:-1]) + word[-1]


SLIPS: dict[str, Callable[[str, Draws], str]] = {
    "typo": typo,
    "abbreviation": abbreviation,
    "case": lambda word, _: word.upper(),
}
