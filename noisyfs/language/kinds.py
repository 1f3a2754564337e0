"""Model-written lists that tell whether a slot or a word names a person."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from noisyfs.language.base import Language


_PERSON_SLOT = re.compile(
    r"person|people|contact|recipient|receiver|sender|payee|payer|beneficiary|friend|caller|callee"
    r"|customer|employee|patient|doctor|passenger|guest|attendee|member|owner|assignee|colleague"
    r"|artist|author|actor|singer|musician|director|athlete|player|surname"
    r"|(?:first|last|given|family|full|user|nick)name|^(?:name|who|whom|user)$"
)
_LISTED_NAMES = """
    aaron adam ahmed aisha alan alex ali alice allen amanda amy ana andrew angela ann anna anne
    anthony ashley barbara ben bob brian bryan caitlin carl carlos carol catherine charles chen
    chloe chris claire clare dan daniel dave david deborah diana diego elena elizabeth emily emma
    eric erik erin fatima frank gary geoff george greg hannah harry helen henry ian isabel ivan jack
    jacob james jane jason jeff jennifer jessica jim joe john jon jose joseph josh juan julia julie
    karen karl kate katherine kathy katie katy kelly kevin kim kyle laura lee leigh li linda lisa
    liz lucy luis marc maria mark mary matt matthew megan michael michelle mike mohammed muhammad
    nancy neil nick nicole olga olivia omar pat patrick paul pedro peter philip priya rachel raj
    rebecca richard robert ryan sam sara sarah scott sean shaun shawn siobhan sofia sophia sophie
    stephen steve steven sue susan thomas tim tom tony wei william yuki zoe
"""
_GIVEN_NAMES = frozenset(_LISTED_NAMES.split())


def holds_people(
    language: "Language", slot_name: str, values: Sequence[Sequence[str]] = ()
) -> bool:
    """Whether a slot names people, going by its name or type, or by its values' first tokens."""
    name = re.sub(r"[^a-z]", "", slot_name.lower())
    named = sum(tokens[0] in _GIVEN_NAMES for tokens in values if tokens)
    is_named = any(part in slot_name.lower() for part in language.person_slots)
    return is_named or bool(_PERSON_SLOT.search(name)) or 4 * named > len(values)


def is_given_name(word: str) -> bool:
    """Whether a token is one of the commonest given names."""
    return word in _GIVEN_NAMES
