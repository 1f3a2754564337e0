"""Learns the repair's decision on what was spelled, and prints its cross-validated figures.

It learns from half of EVI's callers, and from generated requests that are full of neighbours:
unlisted names, codes and addresses that differ from a listed one by a character. The lists and
phrasings are model-written. `python -m benchmarks.learn_spelling --store` writes the weights.
"""

import random
import string
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import click
import numpy as np

from benchmarks import callers
from benchmarks.domains.fitting import Example, fit, store
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.language import ENGLISH
from noisyfs.language.spelling import alphabet_of, spelling_of
from noisyfs.repair.lexicon import Lexicon
from noisyfs.repair.spelled import spelled_options, weighed

# Chosen by the cross-validation that this script prints.
LEAST_SAID, MOST_HARM, UNITS, DECAY = 0.7, 0.1, 12, 5.0
ALPHABET = alphabet_of(ENGLISH)
CODE_WORDS = """alpha:apple bravo:Bob charlie:cat delta:David echo:egg foxtrot:Freddie golf:George
hotel:Harry india:ink juliet:John kilo:king lima:London mike:mother november:Norman oscar:orange
papa:Peter quebec:queen romeo:Roger sierra:sugar tango:Tommy uniform:umbrella victor:violin
whiskey:William x-ray:xylophone yankee:yellow zulu:zebra"""
NATO, OWN_WORDS = ({p[0]: p.split(":")[n] for p in CODE_WORDS.split()} for n in (0, 1))
RARE_NAMES = """Okonkwo Adeyemi Szymanski Nguyen Przybylski Venkatesan Mbeki Tsvetkov Haraldsen
Quigley Abara Dlamini Ferreira Gunawardena Ivaskiv Jaramillo Kowalczyk Lindqvist Mwangi Nakamura
Oyelaran Papadakis Rasmussen Siddiqui Thackeray Uchenna Vasquez Wojcik Xiong Yilmaz Zielinski Ng Li
Oh"""
SHORT_NAMES = "Al Jo Ed Li Ng Oh Bo Ann Dan Joe Lee Kim Sam Tom Eve Ian Max Zoe"
BRANDS = """Data GPT; Smart TV; Pay UK; BBC One; AC DC; Sky HD; USB hub; Cloud SQL; Open CV;
NHS app; Chat BPM; LED strip; HDMI switch; Radio WXP; Team GB; heater 2; heater 3; zone 12; line 4;
KLM; UPS"""
CARRIERS = """{}; {}; it's {}; yes it is {} thanks; Can you look up {} for me?; try {} please;
I need a copy for {} today; The one under {}.; um {} I think"""
NO_SPELLING = """I want 2 or 3 of them; set it to 5 for 10 minutes; is plan B a good one;
give me an A or a B; we are 4 and he is 7; move it to 9 a m; I got a C in 2 of them;
a table for 2 at 8; OK I see you at 6; take the A to B route; it is on the TV in room 4;
I have 1 or 2 ideas; call Mike at the hotel in November; send 30 to Oscar and 40 to Victor;
the U S and the U K; play golf in India; I'm on the M 4 for an hour; no I do not have my ID;
that was 2 to 1; order 3 large and 2 small; a 4 by 4 is fine; my PIN is not 1 2 3 4;
look at example dot com; I saw it at the shop dot co dot uk; vitamin D and B 12; size S or M or L"""


class Request(NamedTuple):
    kind: str
    lexicon: Lexicon
    text: str
    alternatives: list[str]
    slot: str | None
    prefer: dict[str, list[str]]
    value: str | None  # what was meant
    is_heard_rightly: bool
    group: str  # for cross-validation
    weight: float = 1.0


def _items(listed):
    return [item.strip() for item in listed.split(";")]


def _lexicon(values):
    return Lexicon(Catalogue.from_values(values), {}, ENGLISH)


def _caller_requests():
    """Yield each turn with its value listed and unlisted; and again, with other hints."""
    whole, chance = _lexicon(callers.listed_values()), random.Random(0)
    share = callers.UNLISTED_SHARE
    for turn in callers.turns(is_tuning=True):
        if turn.task == "Names":
            continue
        best, *others = chance.sample([turn.text, *turn.alternatives], 1 + len(turn.alternatives))
        prefer = callers.preferred(turn, chance.random() < 0.7)
        hints = chance.choice([(None, {}), (turn.slot, prefer), (turn.slot, {})])
        versions = [
            (turn.task, turn.text, turn.alternatives, turn.slot, {}),
            ("Callers, otherwise", best, others[: chance.choice([0, 4, 20])], *hints),
        ]
        lexicons = _with_and_without(whole, turn.slot, turn.value)
        for (kind, text, *rest), (state, lexicon) in product(versions, lexicons.items()):
            is_right = spelling_of(text) == spelling_of(turn.value)
            weight = 1.5 * (1 - share if state == "listed" else share)
            if state == "unlisted":
                rest[-1] = rest[-1] and callers.preferred(turn, holds_value=False)
            yield Request(
                f"{kind}, {state}", lexicon, text, *rest, turn.value, is_right, turn.speaker, weight
            )


@cache
def _with_and_without(lexicon, slot, value):
    return {
        "listed": lexicon.with_values({slot: [value]}),
        "unlisted": lexicon.without({slot: [value]}),
    }


def _lists(chance):
    """Yield a kind of value, and a list of them."""
    people = [name.split() for name in callers.listed_values()["name"]]
    surnames = (
        sorted({parts[-1] for parts in people if parts[-1].isalpha()}) + RARE_NAMES.split() * 4
    )

    def drawn(pattern):
        pools = {"A": string.ascii_uppercase, "9": string.digits}
        pools["X"] = pools["A"] + pools["9"]
        return "".join(chance.choice(pools.get(char, char)) for char in pattern)

    for size in (1, 3, 10, 30, 300):
        yield "surname", chance.sample(surnames, size)
        yield (
            "surname",
            chance.sample(sorted({parts[0] for parts in people if parts[0].isalpha()}), size),
        )
        yield "surname", chance.sample(RARE_NAMES.split(), min(size, 20))
        yield "person", [" ".join(parts) for parts in chance.sample(people, size)]
        for pattern in ("AA999", "AXXX9X", "A9 9AA", "9999999", "09999 999999", "A99"):
            yield "code", [drawn(pattern) for _ in range(size)]
        hosts = ["example.com", "example.org", "mail.example.co.uk"]
        names = [
            chance.choice([a, f"{a}.{b}", a + drawn("99")]) for a, *_, b in people[:: 7000 // size]
        ]
        yield (
            "email",
            [
                f"{spelling}@{chance.choice(hosts)}".lower()
                for spelling in names
                if "'" not in spelling
            ],
        )
        yield "surname", chance.sample(SHORT_NAMES.split(), min(size, 12))
        yield (
            "dose",
            [drawn(chance.choice(["99 MG", "999 ML", "vitamin A", "size AA"])) for _ in range(4)],
        )
        yield "brand", chance.sample(_items(BRANDS), min(size, 15))


def _neighbour(value, kind, chance):
    first, space, last = value.rpartition(" ")
    if kind in ("surname", "person"):
        others = ENGLISH.respellings(last.lower()) + [
            last.lower() + ending for ending in ("e", "s", "a")
        ]
        real = [other for other in others if ENGLISH.zipf_frequency(other) > 2]
        return first + space + chance.choice(real or others).capitalize()
    places = [n for n, char in enumerate(value.partition("@")[0]) if char.isalnum()]
    n = chance.choice([n for n in places if kind != "dose" or not value[n].islower()])
    pool = string.digits if value[n].isdigit() else string.ascii_lowercase
    other = chance.choice(pool.replace(value[n].lower(), ""))
    return value[:n] + (other.upper() if value[n].isupper() else other) + value[n + 1 :]


def _misheard(characters, chance):
    n = chance.randrange(len(characters))
    alike = ALPHABET.alike.get(characters[n], "")
    wrong = chance.choice(
        [*(chance.choice(alike) for _ in range(4) if alike), "", characters[n] * 2]
    )
    return characters[:n] + wrong + characters[n + 1 :]


def _spelled(characters, chance):
    """Write some letters and digits in one of the ways that callers and recognisers do."""
    style = chance.choice(
        ["dashes", "dashes", "spaces", "spaces", "nato", "for", "words", "groups"]
    )
    if style in ("dashes", "spaces"):
        return ("-" if style == "dashes" else " ").join(characters.upper())
    if style == "groups":
        return "".join(char + " " * (chance.random() < 0.5) for char in characters.upper()).strip()
    words = []
    for n, char in enumerate(characters):
        homophones = [phrase[0] for phrase, meant in ALPHABET.heard_as.items() if meant == [char]]
        if n and char == characters[n - 1] and words[-1] == char:
            words[-1] = f"double {char}"
        elif char.isdigit():
            words.append(chance.choice([char, ENGLISH.readings(char)[0], *homophones[:1]]))
        elif style == "nato":
            words.append(NATO[char])
        elif style == "for" and chance.random() < 0.5:
            link = chance.choice(["for", "as in"])
            words.append(f"{char} {link} {OWN_WORDS[char]}")
        else:
            words.append(chance.choice([char, char, char, *homophones[:1]]))
    return " ".join(words)


def _said(value, kind, heard_as, is_misheard, chance):
    """Say a value. `heard_as` is what the recogniser makes of it as a word."""

    def spelled(text):
        characters = spelling_of(text)
        return _spelled(_misheard(characters, chance) if is_misheard else characters, chance)

    if kind == "email":
        name, _, host = value.partition("@")
        if name.isalpha() and chance.random() < 0.3:
            name = spelled(name)
        elif is_misheard:
            name = chance.choice([_misheard(name, chance), *ENGLISH.respellings(name)[:3]])
        return f"{name} at {host}".replace(".", chance.choice([" dot ", " dot ", "."]))
    if kind == "dose":
        return " ".join(spelled(word) if word.isupper() else word for word in value.split())
    if kind == "brand":
        words = (
            spelled(w) if w.isupper() else f"#{w}" if w.isdigit() else w for w in value.split()
        )
        return " ".join(words)
    if kind in ("surname", "person") and chance.random() < 0.5:
        link = chance.choice([", ", ", that's ", " spelled ", " "])
        return heard_as + link + spelled(chance.choice([value, value.split()[-1]]))
    return spelled(value)


def _generated_requests(each=45):
    chance = random.Random(0)
    lists = list(_lists(chance))
    for number, (kind, values) in enumerate(lists):
        lexicon = _lexicon(dict(chance.sample(lists, chance.choice([0, 2, 4]))) | {kind: values})
        strangers = [value for other, own in lists if other == kind for value in own]
        for _ in range(each):
            listed, draw = chance.choice(values), chance.random()
            neighbour = _neighbour(listed, kind, chance)
            value = (
                listed if draw < 0.65 else neighbour if draw < 0.88 else chance.choice(strangers)
            )
            heard_as = chance.choice([value, listed if value == neighbour else value, neighbour])
            is_misheard = (
                chance.random() < (0.4 if kind == "email" else 0.12) and len(spelling_of(value)) > 3
            )
            said = _said(value, kind, heard_as if draw < 0.88 else value, is_misheard, chance)
            text, slot = chance.choice(_items(CARRIERS)).format(said), chance.choice([kind, None])
            prefer = {kind: [listed]} if chance.random() < 0.15 else {}
            label = "Generated, " + ("listed" if value in values else "unlisted")
            label += ", misheard" if is_misheard else ", heard rightly"
            yield Request(
                label, lexicon, text, [], slot, prefer, value, not is_misheard, str(number)
            )
        for text in chance.sample(_items(NO_SPELLING), 10):
            slot = chance.choice([kind, None, None])
            yield Request("No spelling", lexicon, text, [], slot, {}, None, True, str(number))


def _stretches(request):
    prefer = request.lexicon.preferred(request.prefer)
    return list(spelled_options(*request[1:5], prefer))


def _example(request, options):
    said = [option.value == request.value for option in options]
    said = [is_said and said.index(True) == n for n, is_said in enumerate(said)]
    harm = [request.is_heard_rightly and not option.features.get("new") for option in options]
    return Example(
        [o.features for o in options], np.ones((len(options),) * 2), said, harm, request.weight
    )


def _learn(pairs):
    examples = [_example(request, options) for request, stretches in pairs for options in stretches]
    return replace(fit(examples, UNITS, DECAY), least_said=LEAST_SAID, most_harm=MOST_HARM)


def _labelled():
    return [(r, _stretches(r)) for r in (*_caller_requests(), *_generated_requests())]


def learn_spelled():
    """Give the decision that `weights.json` holds as `spelled`."""
    return _learn(_labelled())


def cross_validated(pairs, folds=3):
    """Give each request with its answers, by a decision that saw none of its group."""
    numbers = {group: n % folds for n, group in enumerate(sorted({r.group for r, _ in pairs}))}
    rules = [_learn([p for p in pairs if numbers[p[0].group] != fold]) for fold in range(folds)]
    return [
        (
            request,
            [each for options in own for each in weighed(options, rules[numbers[request.group]])],
        )
        for request, own in pairs
    ]


def print_figures(answered):
    print("| Requests | Count | Right | In the first three | Wrong and listed | Wrong and new |")
    print("|---" * 6 + "|")
    for kind in sorted({request.kind for request, _ in answered}):
        rows = []
        for request, found in (pair for pair in answered if pair[0].kind == kind):
            safe = [each for each in found if each.is_safe]
            wrong = [each for each in safe if each.value != request.value]
            old = [
                each for each in wrong if each.value in request.lexicon.catalogue.values(each.slot)
            ]
            ranked = [each.value for each in found[:3]]
            rows.append([len(safe) > len(wrong), request.value in ranked, bool(old), wrong != old])
        shares = " | ".join(f"{100 * share:.1f}" for share in np.mean(rows, axis=0))
        print(f"| {kind} | {len(rows)} | {shares} |")
    print("\n| Probability | Proposals | Mean | Right |\n" + "|---" * 4 + "|")
    pairs = np.array(
        [(e.probability, e.value == r.value, r.weight) for r, found in answered for e in found]
    )
    for low, high in ((0, 0.1), (0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1)):
        inside = pairs[(low < pairs[:, 0]) & (pairs[:, 0] <= high)]
        said, right, _ = np.average(inside, axis=0, weights=inside[:, 2])
        print(f"| {low} to {high} | {len(inside)} | {said:.2f} | {right:.2f} |")


@click.command(help=__doc__)
@click.option("--store", "stores", is_flag=True)
def main(stores):
    pairs = _labelled()
    print_figures(cross_validated(pairs))
    if stores:
        store("spelled", _learn(pairs))


if __name__ == "__main__":
    main()
