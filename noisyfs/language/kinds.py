"""A model-written list that tells whether a word is a person's name."""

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


def is_given_name(word: str) -> bool:
    """Whether a token is one of the commonest given names."""
    return word in _GIVEN_NAMES
