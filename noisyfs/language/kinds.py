"""Model-written lists that tell whether a word is grammar, a time or a person."""

import re
from collections.abc import Sequence


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A request means the same when one of these is misheard as another. Question words, negations and
# "my" or "your" are not among them.
FUNCTION_WORDS = _word_set("""
    a an the some any this that these those it its there here i me we us you 'd 'll 'm 're 's 've am
    is are was were be been do does did have has had can could will would shall should may might get
    got let like want wanna need give make go just really so well now then too also very and or but
    if whether as than of to in at for by from with into about please thanks thank hey hi oh ok okay
    um uh ah
""")
TIME_WORDS = _word_set("""
    monday tuesday wednesday thursday friday saturday sunday weekday weekend january february march
    april may june july august september october november december today tomorrow yesterday tonight
    now noon midday midnight morning afternoon evening night dawn dusk o'clock am pm a.m p.m time
    second seconds minute minutes hour hours day days week weeks fortnight month months year years
    hourly daily weekly monthly yearly next last ago
""")
_PERSON_SLOT = re.compile(
    r"person|people|contact|recipient|receiver|sender|payee|payer|beneficiary|friend|caller|callee"
    r"|customer|employee|patient|doctor|passenger|guest|attendee|member|owner|assignee|colleague"
    r"|artist|author|actor|singer|musician|director|athlete|player|surname"
    r"|(?:first|last|given|family|full|user|nick)name|^(?:name|who|whom|user)$"
)
_GIVEN_NAMES = _word_set("""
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
""")


def holds_people(slot_name: str, values: Sequence[Sequence[str]] = ()) -> bool:
    """Whether a slot names people, going by its name or type, or by its values' first tokens."""
    name = re.sub(r"[^a-z]", "", slot_name.lower())
    named = sum(tokens[0] in _GIVEN_NAMES for tokens in values if tokens)
    return bool(_PERSON_SLOT.search(name)) or 4 * named > len(values)


def is_given_name(word: str) -> bool:
    """Whether a token is one of the commonest given names."""
    return word in _GIVEN_NAMES
