"""A small bank's assistant, to be audited with scripted speech."""

import copy
from dataclasses import replace

import noisyfs
from noisyfs import Repair
from noisyfs.repair.rewriting import Found, Rewriting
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


DRUGS = (  # noqa: SIM905
    "hydroxyzine hydralazine clonidine quinidine prednisone prednisolone trazodone tramadol "
    "metformin metronidazole lamotrigine lamivudine bupropion buspirone cetirizine sertraline "
    "glipizide glyburide nifedipine nimodipine"
).split()
PHARMACY = [
    *(
        marked(f"{start} [{drug}](drug)", "refill")
        for drug in DRUGS
        for start in ("refill", "refill my")
    ),
    *(
        marked(f"refill the {what}", "refill")
        for what in ("usual", "blue pills", "last one", "rest")
    ),
    *(marked(f"what are your hours on {day}", "hours") for day in ("Monday", "Friday", "Sunday")),
]


def pharmacist():
    """An NLU that knows every drug."""
    return Keywords({"refill": "refill", "hours": "hours"}, {d: ("drug", d) for d in DRUGS})


class Rewriter(Repair):
    """A repair that does as it is told, so that a test does not hang on what a real one decides."""

    @classmethod
    def of(cls, changes, suggestions={}, with_audio={}, check={}):  # noqa: B006
        made = Repair.from_corpus(BANK)
        object.__setattr__(made, "__class__", cls)
        vars(made).update(script=(changes, suggestions, with_audio), check=check)
        return made

    settings = property(lambda self: {"script": self.script})

    def with_strengths(self, **strengths):
        changed = copy.copy(self)
        vars(changed).update(vars(self), strengths=replace(self.strengths, **strengths))
        return changed

    def rewrite(self, text, alternatives=(), *, audio=None, slot=None, prefer=None):
        changes, suggestions, with_audio = self.script
        changes = changes | (with_audio if audio is not None else {})
        suggested = [
            Found(name, value, value, text.index(word), text.index(word) + len(word), 0.5)
            for word, (name, value) in suggestions.items()
            if word in text
        ]
        return Rewriting(" ".join(changes.get(w, w) for w in text.split()), [], [], suggested)


def bank_repair():
    """Mends the two mishearings of `SPEECH` that are no other value."""
    return Rewriter.of({"Katie": "Katy", "Amecks": "Amex"})
