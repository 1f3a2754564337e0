"""A small bank's assistant, to be audited with scripted speech."""

import noisyfs
from tests.support.builders import marked
from tests.support.nlu import Keywords
from tests.support.speech import scripted

PAYEES, AMOUNTS = ("Siobhan", "Katy", "Niamh"), ("fifteen", "fifty", "ten")
CARDS = ("Visa", "Amex", "debit")
BANK = [
    *(
        marked(f"send [{amount}](amount) dollars to [{payee}](payee)", "send_money")
        for amount in AMOUNTS
        for payee in PAYEES
    ),
    *(
        marked(f"{start} my [{card}](card)", "freeze_card")
        for start in ("freeze", "please freeze")
        for card in CARDS
    ),
    marked('freeze my [American Express]{"entity": "card", "value": "Amex"}', "freeze_card"),
    *(marked(text, "agent") for text in ("get me an agent", "I need an agent", "an agent now")),
]
INTENTS = {"send": "send_money", "freeze": "freeze_card", "agent": "agent"}
VALUES = {
    **{name: ("payee", name) for name in PAYEES},
    **{name: ("amount", name) for name in AMOUNTS},
    **{name: ("card", name) for name in CARDS},
    "American Express": ("card", "Amex"),
}
# Each of two voices mishears some of the words.
SPEECH = scripted({"Katy": "Katie", "fifteen": "fifty"}, {"Katy": "Katie", "Amex": "Amecks"})


def bot(without=None):
    """The bank's NLU, perhaps with one keyword forgotten."""
    return Keywords({word: intent for word, intent in INTENTS.items() if word != without}, VALUES)


def audit(rows=BANK, page=None, speech=SPEECH, **options):
    """Audit in two voices and one condition; by default the bank's own NLU."""
    named = {"endpoint", "model"} & options.keys()
    defaults = {} if {"baseline", "hypotheses"} & options.keys() else {"presets": ["clean"]}
    return noisyfs.audit(
        rows, page, speech, **defaults | ({} if named else {"model": bot()}) | options
    )
