"""A small assistant to repair. Its examples are model-written."""

from itertools import cycle

from noisyfs.corpus.catalogue import Catalogue
from noisyfs.repair.file import Repair
from tests.support.builders import marked

MENU = {
    "size": ["small", "large", "eight ounce", "twelve ounce", "sixteen ounce"],
    "roast": ["light roast", "dark roast"],
    "drink": ["coffee", "iced coffee", "latte", "espresso", "cappuccino", "americano"],
    "milk": ["soy milk", "whole milk", "skim milk", "a bit of cream"],
}
_ORDERS = [
    "can I get a {size} {drink}",
    "make me a {roast} {drink} with {milk}",
    "I'd like a {size} {roast} {drink}",
    "brew a {drink} with {milk}",
    "can I have a {drink}",
]


def catalogue_of(values, closed=None):
    catalogue = Catalogue()
    for slot, listed in values.items():
        catalogue.describe(slot, closed)
        for value in listed:
            catalogue.add(slot, value)
    return catalogue


def filled(templates, values, intent="order", times=12):
    turns = {slot: cycle(listed) for slot, listed in values.items()}
    return [
        marked(template.format(**{s: f"[{next(v)}]({s})" for s, v in turns.items()}), intent)
        for template in templates
        for _ in range(times)
    ]


def repair_of(templates, values, closed=True):
    return Repair.from_corpus(filled(templates, values), catalogue_of(values, closed))


CAFE_ROWS = filled(_ORDERS, MENU)
CAFE = repair_of(_ORDERS, MENU)
